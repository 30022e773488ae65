package report

import (
	"slices"

	"kafkatap/decode/event"
)

// failure is a connection's latest exchange with errors. It is counted as an
// error at once. Only the events that follow it say which of its errors are the
// protocol's normal course, and those are then taken back.
type failure struct {
	correlationID event.Opt[int32]
	client, api   *Calls
	errors        []errorTally
	routine       bool
}

type errorTally struct {
	name string
	// count is the name's row of the API's errors.
	count            *int64
	routine, serious bool
}

func (t errorTally) isRoutine() bool { return t.routine && !t.serious }

func (c *Collector) countErrors(e *event.Event, s *shortcut) {
	f := &failure{correlationID: e.CorrelationID, client: &s.client.value.calls, api: &s.api.value.calls}
	for _, name := range e.Errors {
		count := &c.apiErrors.get(apiErrorKey{clip(e.API), clip(name)}, c.now).value
		*count++
		f.errors = append(f.errors, errorTally{name: name, count: count})
	}
	s.failure = f
}

// classifyError takes the event that tells of one of an exchange's errors.
func (c *Collector) classifyError(e *event.Event) {
	s := &c.shortcuts[e.Conn%shortcutCount]
	f := s.failure
	if f == nil || s.conn != e.Conn || s.tap != e.Tap || f.correlationID != e.CorrelationID {
		return
	}
	i := slices.IndexFunc(f.errors, func(t errorTally) bool { return t.name == e.Error })
	if i < 0 {
		return
	}
	t := &f.errors[i]
	wasRoutine := t.isRoutine()
	if e.Routine || e.Level == event.Debug {
		t.routine = true
	} else {
		t.serious = true
	}
	*t.count -= change(wasRoutine, t.isRoutine())

	allRoutine := !slices.ContainsFunc(f.errors, func(t errorTally) bool { return !t.isRoutine() })
	moved := change(f.routine, allRoutine)
	f.routine = allRoutine
	for _, calls := range []*Calls{f.client, f.api} {
		calls.Errors -= moved
		calls.RoutineErrors += moved
	}
}

// change is 1 if a condition became true, and -1 if it became false.
func change(before, after bool) int64 {
	switch {
	case before == after:
		return 0
	case after:
		return 1
	}
	return -1
}
