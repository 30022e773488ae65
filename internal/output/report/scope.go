package report

import (
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// Scope narrows a report to a subject and a period. A Collector with a Scope
// must have had all its events before Snapshot.
type Scope interface {
	// See is given every event.
	See(e *event.Event)
	// Concerns reports whether an event is about the subject, or hurts it.
	Concerns(e *event.Event) bool
	// Period returns the zero time for an open end.
	Period() (since, until time.Time)
	// String puts the Scope into words.
	String() string
}

// relevance says how much of an event goes into a report.
type relevance int

const (
	// tooLate is after the period.
	tooLate relevance = iota
	// tooEarly and elsewhere still tell the state of brokers, topics and groups.
	tooEarly
	elsewhere
	relevant
)

func (c *Collector) relevanceOf(e *event.Event) relevance {
	if c.scope == nil {
		return relevant
	}
	since, until := c.scope.Period()
	switch {
	case !until.IsZero() && e.Time.After(until):
		return tooLate
	case e.Time.Before(since):
		return tooEarly
	case !c.scope.Concerns(e) && !mayHideAnyone(e):
		return elsewhere
	}
	return relevant
}

// mayHideAnyone is true for traffic whose subject cannot be known.
func mayHideAnyone(e *event.Event) bool {
	return e.Kind == event.Gap || e.Kind == event.Undecoded || e.Kind == event.TLS || e.Encrypted || e.Kind == event.EncryptedExchange ||
		e.Outcome == event.OutcomeRequestMissed
}

// narrow leaves out the rows that are about others.
func (b *builder) narrow(scope Scope) {
	b.Summary.Scope = scope.String()
	b.narrowDiagnosis(scope)
	about := func(subject event.Subject) bool { return scope.Concerns(&event.Event{Subject: subject}) }
	b.Topics = slices.DeleteFunc(b.Topics, func(t *Topic) bool { return !about(event.Subject{Topic: t.Topic, TopicID: t.TopicID}) })
	b.Groups = slices.DeleteFunc(b.Groups, func(g *Group) bool { return !about(event.Subject{Group: g.Group}) })
	b.Clients = slices.DeleteFunc(b.Clients, func(c *Client) bool {
		return c.Count == 0 && b.Summary.Exchanges > 0 || !scope.Concerns(&event.Event{Origin: event.Origin{ClientID: c.ClientID}})
	})
	b.Transactions = slices.DeleteFunc(b.Transactions, func(t *Transaction) bool { return !scope.Concerns(t.asEvent()) })
	b.Sessions = slices.DeleteFunc(b.Sessions, func(s *Session) bool { return s.Role != event.RoleBroker && !about(event.Subject{Group: s.Group}) })
	// One exchange may also carry the records of other topics.
	b.Summary.Moved = Moved{}
	for _, topic := range b.Topics {
		b.Summary.merge(topic.Moved)
	}
	// A connection opens before anything shows what it is for.
	b.Summary.Connections = b.Summary.Encrypted
	for _, client := range b.Clients {
		b.Summary.Connections += client.Connections
	}
}

// narrowDiagnosis keeps what hurt the subject in the period, with its causes.
func (b *builder) narrowDiagnosis(scope Scope) {
	since, until := scope.Period()
	wanted := func(e *event.Event) bool { return overlaps(e, since, until) && scope.Concerns(e) }
	impacts := len(b.Impacts)
	findings := len(b.Findings)
	b.Impacts = slices.DeleteFunc(b.Impacts, func(e *event.Event) bool { return !wanted(e) })

	explains := explaining(b.Findings, b.Impacts)
	causes := causesOf(b.Findings)
	kept := map[*event.Event]bool{}
	for _, f := range b.Findings {
		if !explains[f] && !wanted(f) {
			continue
		}
		for cause := f; cause != nil && !kept[cause]; cause = causes[cause] {
			kept[cause] = true
		}
	}
	b.Findings = slices.DeleteFunc(b.Findings, func(f *event.Event) bool { return !kept[f] })

	var others []string
	if n := impacts - len(b.Impacts); n > 0 {
		others = append(others, text.Counted(n, "impact"))
	}
	if n := findings - len(b.Findings); n > 0 {
		others = append(others, text.Counted(n, "finding"))
	}
	if others != nil {
		b.note("Left out, as being about others or other times: %s.", strings.Join(others, " and "))
	}
}

// overlaps reports whether a finding or an impact lasted into a period.
func overlaps(e *event.Event, since, until time.Time) bool {
	first := e.First
	last := e.Last
	if first.IsZero() {
		first = e.Time
	}
	if last.IsZero() {
		last = e.Time
	}
	reachesStart := e.Status == event.StatusOngoing || !last.Before(since)
	return reachesStart && (until.IsZero() || !first.After(until))
}
