package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// names is the first few distinct names of a list that may be long.
type names struct {
	list []string
	more bool
}

const maxNames = 3

func (n *names) add(name string) {
	switch {
	case name == "" || slices.Contains(n.list, name):
	case len(n.list) < maxNames:
		n.list = append(n.list, name)
	default:
		n.more = true
	}
}

func (n names) with(other names) names {
	joined := names{list: slices.Clone(n.list), more: n.more || other.more}
	for _, name := range other.list {
		joined.add(name)
	}
	return joined
}

// identified names the brokers that were listed by their address before their id was known.
func (n names) identified(c *state.Cluster) names {
	known := names{more: n.more}
	for _, name := range n.list {
		at := slices.IndexFunc(c.Advertised, func(a event.Advertised) bool { return a.Address == name })
		if at >= 0 {
			name = brokerName(c.Advertised[at].BrokerID)
		}
		known.add(name)
	}
	return known
}

func (n names) empty() bool { return len(n.list) == 0 }

func (n names) String() string {
	if n.more {
		return strings.Join(n.list, ", ") + " and others"
	}
	return enumerate(n.list...)
}

// verb returns the form that agrees with the list.
func (n names) verb(one, several string) string { return choose(len(n.list) > 1, several, one) }

func appendNew(list []string, name string) []string {
	if slices.Contains(list, name) {
		return list
	}
	return append(list, name)
}

func withoutEmpty(parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

func joinLast(word string, parts []string) string {
	parts = withoutEmpty(parts)
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " " + word + " " + parts[len(parts)-1]
}

// enumerate gives "a, b and c" of those that are not empty.
func enumerate(parts ...string) string { return joinLast("and", parts) }

// either gives "a, b or c" of those that are not empty.
func either(parts ...string) string { return joinLast("or", parts) }

// sentences joins those that are not empty, and ends each with a full stop.
func sentences(parts ...string) string {
	parts = withoutEmpty(parts)
	for i, part := range parts {
		parts[i] = strings.TrimSuffix(part, ".") + "."
	}
	return strings.Join(parts, " ")
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func when(condition bool, words string) string { return choose(condition, words, "") }

func clientName(e *event.Event) string { return identity.ClientAt(e.Client, e.ClientID).Name() }

func brokerName(id int32) string { return "broker " + strconv.Itoa(int(id)) }

// brokerNames gives "broker 1", or "brokers 1 and 2".
func brokerNames(ids []int32) string {
	var numbers names
	for _, id := range ids {
		numbers.add(strconv.Itoa(int(id)))
	}
	return numbers.verb("broker ", "brokers ") + numbers.String()
}

// brokerWithAddress begins a sentence.
func brokerWithAddress(b *state.Broker) string {
	if !b.ID.Known {
		return "The broker at " + b.Address
	}
	return capital(b.Name()) + when(b.Address != "", " ("+b.Address+")")
}

// capital begins a sentence with one of our own words. A name keeps its case.
func capital(words string) string {
	if rest, ok := strings.CutPrefix(words, "broker"); ok && (strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "s ")) {
		return "Broker" + rest
	}
	return words
}

func times(n int64) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return text.Counted(n, "time")
}

// often gives "once", or "5 times in 2 s".
func (f *finding) often() string {
	return times(f.count) + when(f.noted.last > f.noted.first, " in "+text.Duration(f.noted.last-f.noted.first))
}

// brokerSaid quotes the broker's own explanation, if it gave one.
func (f *finding) brokerSaid() string {
	return when(f.problem.ErrorMessage != "", "The broker said: "+f.problem.ErrorMessage)
}

// errorWithMeaning gives an error's name, and what Kafka says that it means.
func errorWithMeaning(code int16) string {
	known := kerr.TypedErrorForCode(code)
	if known == nil || known.Code != code {
		return kafka.ErrorName(code)
	}
	return fmt.Sprintf("%s (%q)", kafka.ErrorName(code), strings.TrimSuffix(known.Description, "."))
}

// requestsOf gives "Fetch requests", or "requests".
func requestsOf(s *progress.Sign) string {
	return when(s.API.Known, kafka.APIName(s.API.Value)+" ") + "requests"
}

func callName(e *event.Event) string { return fmt.Sprintf("%s v%d", e.API, e.APIVersion.Value) }

func failedHow(reason string, attempts int64) string {
	switch reason {
	case event.ReasonRefused:
		return choose(attempts == 1, "was refused", "were refused")
	case event.ReasonTimeout:
		return "timed out"
	case event.ReasonDNS:
		return "failed because the name does not resolve"
	case event.ReasonTLS:
		return "failed in the TLS handshake"
	}
	return "failed"
}

func failedDials(dials state.Dials) string {
	return when(dials.Count > 0, text.Counted(dials.Count, "attempt")+" to connect "+failedHow(dials.Reason, dials.Count))
}

// rate is per second.
func rate(n int64, elapsed time.Duration) float64 {
	return float64(n) / max(elapsed, time.Millisecond).Seconds()
}
