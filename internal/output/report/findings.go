package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kafkatap/decode/event"
)

// diagnosisKey names a finding or an impact.
type diagnosisKey struct{ tap, id string }

// newDiagnosisTable returns a table that keeps what is grave, and then what is ongoing.
func newDiagnosisTable(limit int) table[diagnosisKey, *event.Event] {
	t := newTable[diagnosisKey, *event.Event](limit)
	t.keeps = "gravest"
	t.worth = func(e *event.Event) int {
		worth := 2 * int(e.Level)
		if e.Status == event.StatusOngoing {
			worth++
		}
		return worth
	}
	return t
}

func (c *Collector) finding(e *event.Event) {
	c.findings.get(findingKey(e), e.Time.UnixMilli()).value = c.keep(e)
}

// keep copies a finding or an impact.
func (c *Collector) keep(e *event.Event) *event.Event {
	c.taps.get(clip(e.Tap), c.now)
	kept := e.Clone()
	kept.Line = ""
	kept.Msg = e.Message()
	kept.Time = e.Time.UTC()
	kept.First = e.First.UTC()
	kept.Last = e.Last.UTC()
	return kept
}

func (b *builder) buildFindings() {
	all := make([]*event.Event, len(b.findings))
	for i, r := range b.findings {
		all[i] = b.completed(r.value)
	}
	all = b.joinTaps(withoutReplaced(all, b.Impacts))
	slices.SortStableFunc(all, func(x, y *event.Event) int {
		var byOrigin int
		if b.Summary.Source == Saved {
			byOrigin = cmp.Or(cmp.Compare(x.ClusterID, y.ClusterID), cmp.Compare(soleTap(x), soleTap(y)))
		}
		return cmp.Or(byOrigin, cmp.Compare(y.Level, x.Level), x.First.Compare(y.First))
	})
	b.Findings = inReadingOrder(all)
}

// withoutReplaced drops the findings that were withdrawn, and points whatever
// named one at its replacement.
func withoutReplaced(findings, impacts []*event.Event) []*event.Event {
	replacements := map[diagnosisKey]string{}
	for _, f := range findings {
		if f.ReplacedBy != "" {
			replacements[findingKey(f)] = f.ReplacedBy
		}
	}
	current := func(tap, id string) string {
		// Saved findings might replace each other in a circle.
		for range len(replacements) {
			next, replaced := replacements[diagnosisKey{tap, id}]
			if !replaced {
				break
			}
			id = next
		}
		return id
	}
	for _, impact := range impacts {
		impact.FindingID = current(impact.Tap, impact.FindingID)
	}
	findings = slices.DeleteFunc(findings, func(f *event.Event) bool { return f.ReplacedBy != "" })
	for _, f := range findings {
		f.CausedBy = current(f.Tap, f.CausedBy)
		if f.CausedBy == f.FindingID {
			f.CausedBy = ""
		}
	}
	return findings
}

// inReadingOrder moves each finding to just after its cause.
func inReadingOrder(all []*event.Event) []*event.Event {
	causes := causesOf(all)
	consequences := map[*event.Event][]*event.Event{}
	for _, f := range all {
		consequences[causes[f]] = append(consequences[causes[f]], f)
	}
	ordered := make([]*event.Event, 0, len(all))
	placed := map[*event.Event]bool{}
	var place func(list []*event.Event)
	place = func(list []*event.Event) {
		for _, f := range list {
			if !placed[f] {
				ordered = append(ordered, f)
				placed[f] = true
				place(consequences[f])
			}
		}
	}
	place(consequences[nil])
	// Saved findings might name each other in a circle.
	place(all)
	return ordered
}

// causesOf finds what each caused_by names.
func causesOf(all []*event.Event) map[*event.Event]*event.Event {
	index := indexOf(all)
	causes := map[*event.Event]*event.Event{}
	for _, f := range all {
		causes[f] = index.find(f, f.CausedBy)
	}
	return causes
}

// completed returns a finding or an impact with the names that were learnt after it.
func (b *builder) completed(finding *event.Event) *event.Event {
	f := *finding
	f.Topic = cmp.Or(f.Topic, b.topicNames[f.TopicID])
	f.Msg = b.nameTopics(f.Msg)
	f.Advice = b.nameTopics(f.Advice)
	f.Topics = slices.Clone(f.Topics)
	for i, topic := range f.Topics {
		f.Topics[i] = cmp.Or(b.topicNames[topic], topic)
	}
	broker := b.identify(site{f.Tap, f.Broker, brokerKey{f.ClusterID, f.BrokerID}})
	if name := fmt.Sprintf("broker %d", broker.id.Value); broker.id != f.BrokerID && !strings.Contains(strings.ToLower(f.Msg), name) {
		// The address stays, since its port may be the point.
		if before, after, found := strings.Cut(f.Msg, f.Broker); found && (after == "" || after[0] < '0' || after[0] > '9') {
			f.Msg = before + f.Broker + " (" + name + ")" + after
		}
	}
	f.ClusterID = broker.cluster
	f.BrokerID = broker.id
	return &f
}

// wordWithID matches a word that is long enough to start with a topic id.
var wordWithID = regexp.MustCompile(`[\w-]{22,}`)

func (b *builder) nameTopics(text string) string {
	const idLength = 22
	return wordWithID.ReplaceAllStringFunc(text, func(word string) string {
		// The id may be followed by a partition.
		if name, rest := b.topicNames[word[:idLength]], word[idLength:]; name != "" && (rest == "" || rest[0] == '-') {
			return name + rest
		}
		return word
	})
}

// HasFinding reports whether any finding is at a level or above.
func (r *Report) HasFinding(level event.Level) bool {
	return slices.ContainsFunc(r.Findings, func(f *event.Event) bool { return f.Level >= level })
}
