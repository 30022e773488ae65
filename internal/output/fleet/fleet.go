// Package fleet joins what several taps say of one incident.
package fleet

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

// DefaultSkew allows for clocks that are not synchronised, and for taps that
// notice an incident some seconds apart.
const DefaultSkew = 30 * time.Second

// Fleet describes the taps whose findings are joined.
type Fleet struct {
	// Skew is how far two taps' times for the same thing may differ.
	Skew time.Duration
	// LastHeard is the time of each tap's last event. What a tap calls ongoing
	// is known to last until then.
	LastHeard map[string]time.Time
	// SeveralUnnamed is true if events without a tap's name may come from several taps.
	SeveralUnnamed bool
}

// Join returns one finding for each incident, and one impact for each harm. It
// changes the events that it is given.
func (f Fleet) Join(findings, impacts []*event.Event) (joinedFindings, joinedImpacts []*event.Event) {
	incidents := f.group(findings)
	of := map[reference]*incident{}
	for _, i := range incidents {
		i.chooseLead()
		for _, member := range i.members {
			of[reference{member.Tap, member.FindingID}] = i
		}
	}
	for _, impact := range impacts {
		if i := of[reference{impact.Tap, impact.FindingID}]; i != nil {
			impact.FindingID = i.lead.FindingID
		}
	}
	joinedImpacts = f.joinImpacts(impacts)
	explained := map[string][]*event.Event{}
	for _, impact := range joinedImpacts {
		explained[impact.FindingID] = append(explained[impact.FindingID], impact)
	}
	joined := map[*event.Event]*event.Event{}
	for _, i := range incidents {
		joined[i.lead] = i.summary(explained[i.lead.FindingID])
		joined[i.lead].CausedBy = i.cause(of)
	}
	for _, finding := range findings {
		if summary := joined[finding]; summary != nil {
			joinedFindings = append(joinedFindings, summary)
		}
	}
	return joinedFindings, joinedImpacts
}

// reference is how one tap calls a finding.
type reference struct{ tap, id string }

// span is a period, by one tap's clock or by several.
type span struct{ first, last time.Time }

func (f Fleet) spanOf(e *event.Event) span {
	s := span{cmp.Or(e.First, e.Time), cmp.Or(e.Last, e.Time)}
	if e.Status == event.StatusOngoing {
		s = s.with(span{s.first, e.Time}).with(span{s.first, f.LastHeard[e.Tap]})
	}
	return s
}

func (s span) with(other span) span {
	if other.first.Before(s.first) {
		s.first = other.first
	}
	if other.last.After(s.last) {
		s.last = other.last
	}
	return s
}

func (s span) overlaps(other span, skew time.Duration) bool {
	return s.first.Sub(other.last) <= skew && other.first.Sub(s.last) <= skew
}

// distance is how far apart two spans begin.
func (s span) distance(other span) time.Duration { return s.first.Sub(other.first).Abs() }

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
