package cli

import (
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/journey"
	"kafkatap/internal/output/filter"
)

// tracing is what --trace adds to a selection.
type tracing struct {
	// steps chooses among the finished traces.
	steps  *filter.Filter
	tracer *journey.Tracer
}

// trace compiles the selection for --trace. An expression that names steps can
// only be run on finished traces. Any other chooses the records to follow.
func (f *eventFlags) trace() error {
	ofRecords := f.filters
	ofTraces := filterFlags{options: filter.Options{Expression: f.filters.options.Expression}}
	traces, err := ofTraces.compile()
	if err != nil {
		return err
	}
	if traces.Names("steps") {
		ofRecords.options.Expression = ""
	} else {
		traces.Filter = new(filter.Filter)
	}
	f.selection, err = ofRecords.compile()
	if err != nil {
		return err
	}
	f.selection.only = f.only
	f.selection.tracing = &tracing{steps: traces.Filter}
	return nil
}

func (t *tracing) start(records *filter.Filter, out event.Consumer) event.Consumer {
	t.tracer = journey.NewTracer(records.Match, out.Event)
	return t.tracer
}

func (t *tracing) notes() []string { return append(t.steps.Notes(), t.tracer.Notes()...) }
