// Package filter chooses the events to print: by an expression over their JSON
// fields, by its short forms, and by time.
package filter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	words "kafkatap/internal/text"
)

// Options are conditions that must all hold. Any item of a list will do.
type Options struct {
	Expression string
	// Topics holds names and ids.
	Topics, Groups, ClientIDs []string
	APIKeys                   []int16
	Since, Until              Moment
}

// Filter is not safe for concurrent use.
type Filter struct {
	options    Options
	expression *expression
	topics     *topics
	subjects   []*subject
	names      eventNames
	// explaining holds the ids of the findings whose impacts concern the subjects.
	explaining   map[string]bool
	started      bool
	since, until time.Time
	// failures counts the events on which the expression could not be run.
	failures     int64
	firstFailure error
}

// New compiles a Filter. An error is a mistake in the expression.
func New(options Options) (f *Filter, err error) {
	f = &Filter{options: options, explaining: map[string]bool{}}
	if len(options.Topics) > 0 {
		f.topics = newTopics(options.Topics)
		f.subjects = append(f.subjects, newSubject(byTopic, f.topics.wanted))
	}
	if len(options.Groups) > 0 {
		f.subjects = append(f.subjects, newSubject(byGroup, setOf(options.Groups)))
	}
	if len(options.ClientIDs) > 0 {
		f.subjects = append(f.subjects, newSubject(byClient, setOf(options.ClientIDs)))
	}
	if options.Expression != "" {
		f.expression, err = compile(options.Expression)
	}
	return f, err
}

// Names reports whether the expression names any of these fields.
func (f *Filter) Names(fields ...string) bool {
	return f.expression != nil && slices.ContainsFunc(fields, func(name string) bool { return f.expression.fields[name] })
}

// See must be given every event, before Match and whatever its level.
func (f *Filter) See(e *event.Event) {
	if !f.started && !e.Time.IsZero() {
		f.started = true
		if f.options.Since != nil {
			f.since = f.options.Since(e.Time)
		}
		if f.options.Until != nil {
			f.until = f.options.Until(e.Time)
		}
	}
	if f.topics != nil {
		f.topics.learn(e)
	}
	if len(f.subjects) > 0 && showsUse(e) {
		f.names.read(e)
		if isDescription(e) {
			f.names[byClient] = slices.DeleteFunc(f.names[byClient], func(id string) bool { return id == e.ClientID })
		}
		for _, s := range f.subjects {
			s.learn(&f.names)
		}
	}
	if len(f.subjects) > 0 && e.Kind == event.Impact && len(f.explaining) < maxRelated && f.Concerns(e) {
		f.explaining[e.FindingID] = true
	}
}

// Concerns reports whether an event is about the topics, groups and clients
// that were asked for, or about those that the traffic has tied to them.
func (f *Filter) Concerns(e *event.Event) bool {
	if len(f.subjects) == 0 {
		return true
	}
	f.names.read(e)
	return !slices.ContainsFunc(f.subjects, func(s *subject) bool { return !s.concerns(&f.names, e.Hurt) })
}

// Period returns the zero time for an open end. It is known from the first event on.
func (f *Filter) Period() (since, until time.Time) { return f.since, f.until }

// String puts the subjects and the period into words.
func (f *Filter) String() string {
	var parts []string
	name := func(noun string, names []string) {
		if len(names) > 0 {
			parts = append(parts, noun+" "+strings.Join(names, " or "))
		}
	}
	name("topic", f.options.Topics)
	name("group", f.options.Groups)
	name("client", f.options.ClientIDs)
	if !f.since.IsZero() {
		parts = append(parts, "from "+f.since.UTC().Format(time.DateTime))
	}
	if !f.until.IsZero() {
		parts = append(parts, "until "+f.until.UTC().Format(time.DateTime))
	}
	return strings.Join(parts, ", ")
}

// Match reports whether an event is to be printed.
func (f *Filter) Match(e *event.Event) bool {
	o := &f.options
	switch {
	case o.Since != nil && e.Time.Before(f.since), o.Until != nil && e.Time.After(f.until),
		len(o.APIKeys) > 0 && !slices.ContainsFunc(o.APIKeys, e.APIKey.Is),
		!f.hasSubjects(e):
		return false
	case f.expression == nil:
		return true
	}
	matches, err := f.expression.match(e)
	if err != nil {
		f.failures++
		if f.failures == 1 {
			f.firstFailure = err
		}
	}
	return matches
}

// hasSubjects lets through the harm done to a subject, whomever it names. Any
// other event must name the subject itself.
func (f *Filter) hasSubjects(e *event.Event) bool {
	o := &f.options
	switch {
	case e.Kind == event.Impact:
		return f.Concerns(e)
	case e.Kind == event.Finding:
		return f.Concerns(e) || e.FindingID != "" && f.explaining[e.FindingID]
	case len(o.Groups) > 0 && (e.Group == "" || !slices.Contains(o.Groups, e.Group)), len(o.ClientIDs) > 0 && !f.hasClient(e):
		return false
	}
	return f.topics == nil || f.topics.match(e)
}

func (f *Filter) hasClient(e *event.Event) bool {
	return slices.ContainsFunc(f.options.ClientIDs, func(id string) bool {
		return e.ClientID == id || slices.ContainsFunc(e.Members, func(m event.Member) bool { return m.ClientID == id })
	})
}

// Notes tells of the events that could not be judged.
func (f *Filter) Notes() (notes []string) {
	if f.failures > 0 {
		notes = append(notes, fmt.Sprintf("the filter failed on %s, which it left out; the first time: %v", words.Counted(f.failures, "event"), f.firstFailure))
	}
	if f.topics != nil && f.topics.skipped > 0 {
		notes = append(notes, fmt.Sprintf("--topic skipped %s about topic ids whose names were not known, such as %s; give --topic the id, or read the capture with --metadata",
			words.Counted(f.topics.skipped, "event"), f.topics.example))
	}
	return notes
}
