package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/text"
)

// keepWithinBudget forgets what is old when memory is short. The tracker says so.
func (d *diagnoser) keepWithinBudget() {
	before, due := d.follower.Cutoff()
	if due {
		budget.Forgot(d.Shed(state.InstantOf(before)))
		d.ledger.Shed()
	}
}

func ongoingOf(k *kind) string { return "ongoing findings of " + string(k.name) }

// reportLeftOutFindings gives the counts, which are known only at the end.
func (d *diagnoser) reportLeftOutFindings() {
	for _, k := range kinds {
		if count := d.leftOutCount[k]; count > 0 {
			d.reportLimit(ongoingOf(k), fmt.Sprintf("more than %d %s; at least %s left out: raise --max-findings",
				d.Limits.Findings.Most, ongoingOf(k), text.Counted(count, "other")+choose(count == 1, " is", " are")))
		}
	}
}

func (d *diagnoser) reportLimit(what, reason string) {
	e := event.Event{Time: state.TimeOf(d.Now), Level: event.Warn, Kind: event.Gap}
	e.Tap = d.Tap
	e.Cause = event.CauseLimit
	e.LeftOut = what
	e.Reason = reason
	d.out.Event(&e)
}
