package cli

import (
	"io"

	"kafkatap/decode/event"
	"kafkatap/internal/output/filter"
)

// selection evaluates each event once, for every output.
type selection struct {
	*filter.Filter
	// hidesBodies is true when bodies are there only for the filter to see.
	hidesBodies bool
	// only, if set, must accept an event first.
	only    func(*event.Event) bool
	last    *event.Event
	verdict bool
	// decoder is nil without schemas.
	decoder event.Consumer
	// tracing is nil without --trace.
	tracing *tracing
}

// namesAnywhere is Names for an expression that may be run on traces.
func (s *selection) namesAnywhere(fields ...string) bool {
	return s.Names(fields...) || s.tracing != nil && s.tracing.steps.Names(fields...)
}

// outputs returns the stages that end with the printer.
func (s *selection) outputs(printer event.Consumer) event.Tee {
	var stages event.Tee
	if s.decoder != nil {
		stages = append(stages, s.decoder)
	}
	stages = append(stages, event.Func(s.evaluate))
	if s.tracing != nil {
		stages = append(stages, s.tracing.start(s.Filter, printer))
	}
	return append(stages, printer)
}

// evaluate must come before the outputs.
func (s *selection) evaluate(e *event.Event) {
	s.See(e)
	s.last = e
	s.verdict = (s.only == nil || s.only(e)) && s.Match(e)
	if s.hidesBodies {
		e.Request = event.Body{}
		e.Response = event.Body{}
	}
}

func (s *selection) accepts(e *event.Event) bool {
	if e == s.last {
		return s.verdict
	}
	if s.tracing != nil && e.Kind == event.Trace {
		return s.tracing.steps.Match(e)
	}
	return s.Match(e)
}

func (s *selection) sayNotes(stderr io.Writer) {
	notes := s.Notes()
	if s.tracing != nil {
		notes = append(notes, s.tracing.notes()...)
	}
	for _, note := range notes {
		say(stderr, note)
	}
}
