package explore

import (
	"net/http"
	"sync"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/journey"
	"kafkatap/internal/output/filter"
)

// maxJourneys are followed for one selection.
const maxJourneys = 100

// tracing is the journeys of a selection of records, while they are being followed.
type tracing struct {
	mu        sync.Mutex
	selection selection
	// replay is nil when nothing is being followed.
	replay  *replay
	tracer  *journey.Tracer
	filters []*filter.Filter
	found   journeys
}

// journeys has only a Share while the page must ask again.
type journeys struct {
	Share float64 `json:"share"`
	// Traces are those of `records --trace`. More is true if others match too.
	Traces []*event.Event `json:"traces,omitzero"`
	More   bool           `json:"more,omitzero"`
	Notes  []string       `json:"notes,omitzero"`
}

func (s *Server) journeys(r *http.Request) (found journeys, err error) {
	chosen, err := selectionOf(r)
	if err != nil {
		return found, err
	}
	t := &s.tracing
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.replay == nil || t.selection != chosen {
		err = t.start(s.explorer, chosen)
	}
	if err == nil {
		found.Share, err = t.replay.advance()
	}
	if found.Share < 1 {
		return found, err
	}
	found = t.found
	found.Share = 1
	found.Notes = t.tracer.Notes()
	for _, f := range t.filters {
		found.Notes = append(found.Notes, f.Notes()...)
	}
	t.replay = nil
	t.tracer = nil
	return found, nil
}

// start treats an expression as `records --trace` does: one that names steps is
// run on the finished traces, and any other on the records.
func (t *tracing) start(x *Explorer, chosen selection) error {
	ofRecords, err := filter.New(chosen.filterOptions())
	if err != nil {
		return mistake{err}
	}
	ofTraces := new(filter.Filter)
	namesSteps := ofRecords.Names("steps")
	if namesSteps {
		ofTraces = ofRecords
		ofRecords = new(filter.Filter)
	}
	followed := 0
	follows := func(record *event.Event) bool {
		ofRecords.See(record)
		if followed > 2*maxJourneys && !namesSteps || !ofRecords.Match(record) {
			return false
		}
		followed++
		return true
	}
	t.selection = chosen
	t.filters = []*filter.Filter{ofRecords, ofTraces}
	t.found = journeys{}
	t.tracer = journey.NewTracer(follows, func(trace *event.Event) {
		ofTraces.See(trace)
		if ofTraces.Match(trace) {
			t.found.add(trace)
		}
	})
	t.replay, err = newReplay(x, "", t.tracer)
	return err
}

func (j *journeys) add(trace *event.Event) {
	if len(j.Traces) == maxJourneys {
		j.More = true
		return
	}
	trace.Msg = trace.Message()
	showAsText(&trace.DecodedKey, &trace.Key, &trace.KeyEncoding)
	showAsText(&trace.DecodedValue, &trace.Value, &trace.ValueEncoding)
	j.Traces = append(j.Traces, trace)
}

// showAsText puts decoded data in the place of its bytes. As JSON, its large
// integers would be rounded by the browser.
func showAsText(decoded *event.Body, shown *event.Opt[string], encoding *event.Encoding) {
	if decoded.IsZero() {
		return
	}
	*shown = event.Some(decoded.String())
	*encoding = ""
	*decoded = event.Body{}
}
