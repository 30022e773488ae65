package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap/internal/output/report"
)

// readBaseline returns the report to compare with: a saved one, or one of a capture or of saved events.
func (f *reportFlags) readBaseline(cmd *cobra.Command) (*report.Report, error) {
	from, err := f.open(cmd, []string{f.baseline})
	if err != nil {
		return nil, err
	}
	saved, err := from.inputs.SavedReport()
	if err != nil {
		return nil, err
	}
	if saved != nil {
		return f.parseBaseline(saved)
	}
	// The period is the new input's: the baseline was made at another time.
	subjects := filterFlags{options: f.filters.options}
	r, err := f.collect(from, &subjects, nil)
	if err != nil {
		return nil, err
	}
	return r, from.finish()
}

func (f *reportFlags) parseBaseline(saved json.RawMessage) (*report.Report, error) {
	r, err := report.ParseJSON(saved)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", f.baseline, err)
	}
	if f.filters.hasCondition() && r.Summary.Scope == "" {
		return nil, usageErrorf("a saved report cannot be narrowed: save it with the same --topic, --group or --client-id, or give --baseline its capture")
	}
	r.Summary.Inputs = []string{f.baseline}
	return r, nil
}
