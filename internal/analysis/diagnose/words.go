package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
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

func (n names) String() string {
	if n.more {
		return strings.Join(n.list, ", ") + " and others"
	}
	return enumerate(n.list)
}

// verb returns the form that agrees with the list.
func (n names) verb(one, several string) string { return choose(len(n.list) > 1, several, one) }

// enumerate gives "a, b and c".
func enumerate(list []string) string {
	if len(list) < 2 {
		return strings.Join(list, "")
	}
	return strings.Join(list[:len(list)-1], ", ") + " and " + list[len(list)-1]
}

// sentences joins those that are not empty, and ends each with a full stop.
func sentences(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	for i, part := range parts {
		parts[i] = strings.TrimSuffix(part, ".") + "."
	}
	return strings.Join(parts, " ")
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func when(condition bool, text string) string { return choose(condition, text, "") }

// clientName is the client id, or else the host: a port changes with each attempt.
func clientName(e *event.Event) string {
	if e.ClientID == "" {
		return cmp.Or(netaddr.Host(e.Client), "a client")
	}
	return e.ClientName()
}

func brokerName(id int32) string { return "broker " + strconv.Itoa(int(id)) }

func capital(text string) string {
	if rest, ok := strings.CutPrefix(text, "broker "); ok {
		return "Broker " + rest
	}
	return text
}

func times(n int64) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}

// often gives "once", or "5 times in 2 s".
func (f *finding) often() string {
	return times(f.count) + when(f.count > 1 && f.last > f.first, " in "+text.Duration(f.last-f.first))
}

// brokerSaid quotes the broker's own explanation, if it gave one.
func (f *finding) brokerSaid() string {
	return when(f.problem.ErrorMessage != "", "The broker said: "+f.problem.ErrorMessage)
}
