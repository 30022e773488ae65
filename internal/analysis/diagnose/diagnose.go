// Package diagnose says who is hurt, and why.
//
// The progress ledger finds the impacts. Each detector, one to a file, is then
// offered their evidence and may name the cause. An impact that none explains
// gets a general finding, so harm is never passed over. Detectors of waste and
// risk need no impact, and follow the events on their own.
//
// It works on events alone and reads no clock, so the same events always give
// the same findings.
package diagnose

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/bounded/budget"
)

// Time is allowed to decide every reviewInterval. A review looks at each impact, so
// with thousands of them it comes less often, and a second of traffic has a bounded cost.
const (
	reviewInterval        = 250 * time.Millisecond
	timePerImpact         = 500 * time.Microsecond
	longestReviewInterval = 2 * time.Second
)

// Options configure the diagnosis.
type Options struct {
	// Disabled are the kinds of finding whose detectors are switched off.
	Disabled []event.FindingKind
	// Snapshot is for the answers to kafkatap's own questions to a cluster. There
	// is then no client to follow, and no time to wait for a state to persist.
	Snapshot bool
	// These bound the tables. MaxFindings is for the ongoing ones of each kind.
	MaxPartitions, MaxGroups, MaxClients, MaxFindings int
}

// diagnoser follows the events of one source.
type diagnoser struct {
	*state.State
	out      event.Consumer
	ledger   *progress.Ledger
	snapshot bool
	detectors
	openFindings
	impacts []*impact
	// impactEvent is reused for each impact that is sent.
	impactEvent event.Event

	follower budget.Follower
	reviewed state.Instant
	// ending is true in the last review, when waiting would show no more.
	ending bool
}

// New returns a consumer that passes every event on to out, with impacts and
// findings among them. Each is sent when it is established, and again under the
// same id when it is over or, if it has changed, at the end.
func New(out event.Consumer, options Options) event.Consumer {
	d := &diagnoser{out: out, snapshot: options.Snapshot, openFindings: newOpenFindings()}
	d.State = state.New(state.NewLimits(options.MaxPartitions, options.MaxGroups, options.MaxClients, options.MaxFindings), d.reportLimit)
	d.ledger = progress.New(d.State, d.follow)
	d.startDetectors(options)
	return d
}

// Event implements event.Consumer.
func (d *diagnoser) Event(e *event.Event) {
	if e.Kind == event.Finding || e.Kind == event.Impact {
		d.out.Event(e)
		return
	}
	at := state.InstantOf(e.Time)
	if at > d.Now {
		// Saved events come without ticks.
		d.Advance(at)
		if at-d.reviewed > 4*d.reviewAfter() {
			d.review()
		}
	}
	d.out.Event(e)
	c := d.Update(e)
	if !d.snapshot {
		d.ledger.Observe(e, c)
	}
	for _, observer := range d.observersOf(e) {
		observer.observe(e, c)
	}
}

// Tick implements event.Consumer.
func (d *diagnoser) Tick(now time.Time) {
	d.Advance(state.InstantOf(now))
	if (d.Now - d.reviewed).Abs() >= d.reviewAfter() {
		d.review()
	}
	d.keepWithinBudget()
	d.out.Tick(now)
}

// End implements event.Consumer.
func (d *diagnoser) End() {
	d.ending = true
	d.review()
	d.reportLeftOutFindings()
	d.out.End()
}

func (d *diagnoser) reviewAfter() time.Duration {
	return min(max(time.Duration(len(d.impacts))*timePerImpact, reviewInterval), longestReviewInterval)
}

func (d *diagnoser) review() {
	d.reviewed = d.Now
	d.Review()
	d.ledger.Review(d.ending)
	for _, detector := range d.running {
		detector.review()
	}
	d.explainImpacts()
	d.reviewFindings()
	d.sendImpacts()
}

// waited reports whether a wait that began at since is over.
func (d *diagnoser) waited(since state.Instant, timeout time.Duration) bool {
	return d.ending || d.Now-since >= timeout
}
