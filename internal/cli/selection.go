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
	return s.Match(e)
}

func (s *selection) sayNotes(stderr io.Writer) {
	for _, note := range s.Notes() {
		say(stderr, note)
	}
}
