// Package explore serves the explorer: a local page that leads from findings to
// exchanges, and from their fields to their bytes.
package explore

import (
	"sync/atomic"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/explore/store"
	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

// DefaultWindowBytes holds about half a million small exchanges.
const DefaultWindowBytes = 256 << 20

// Options configure an Explorer.
type Options struct {
	// WindowBytes is 0 for files, of which all is kept. For live traffic it
	// bounds the temporary files.
	WindowBytes int64
	// Records keeps the keys and values of records in the frames.
	Records bool
	Report  report.Options
	// Command and Paths are the command line that prints the same events.
	Command, Paths []string
}

// Explorer is the event.Consumer that keeps what the page shows. It must be closed.
type Explorer struct {
	recorder
	options   Options
	collector *report.Collector

	paused atomic.Bool
	// skipped counts the events of the current pause.
	skipped atomic.Int64
	// done of total bytes of input have been read.
	done, total atomic.Int64
	// describe is nil until the input has been read.
	describe atomic.Pointer[func(*report.Summary)]
}

// New makes the temporary files.
func New(options Options) (*Explorer, error) {
	events, err := store.New(store.Options{WindowBytes: options.WindowBytes, Records: options.Records})
	if err != nil {
		return nil, err
	}
	return &Explorer{recorder: recorder{store: events}, options: options, collector: report.New(options.Report)}, nil
}

// Event implements event.Consumer.
func (x *Explorer) Event(e *event.Event) {
	x.collector.Event(e)
	frames := x.see(e)
	if x.paused.Load() {
		x.skipped.Add(1)
		return
	}
	if x.skipped.Load() > 0 {
		x.markPause(e.Time)
	}
	x.keep(e, frames)
}

// Tick implements event.Consumer.
func (x *Explorer) Tick(now time.Time) { x.collector.Tick(now) }

func (x *Explorer) markPause(end time.Time) {
	gap := event.Event{Time: end, Kind: event.Gap, Level: event.Warn, Count: event.Some(x.skipped.Swap(0))}
	gap.Cause = event.CauseLimit
	gap.Msg = "the explorer was paused, and did not keep " + text.Counted(gap.Count.Value, "event")
	x.store.Add(&gap, nil)
}

// Progress says how much of the input has been read. total is 0 if it is not known.
func (x *Explorer) Progress(done, total int64) {
	x.done.Store(done)
	x.total.Store(total)
}

// Finish says that the input has been read. describe adds to a report's summary
// what no event says.
func (x *Explorer) Finish(describe func(*report.Summary)) { x.describe.Store(&describe) }

// Err is why events are no longer kept, or nil.
func (x *Explorer) Err() error { return x.store.Extent().Err }

// reportOf returns a report, which must be released once it has been sent.
func (x *Explorer) reportOf(collector *report.Collector) (r *report.Report, release func()) {
	r, release = collector.SnapshotWithinBudget()
	if describe := x.describe.Load(); describe != nil {
		(*describe)(&r.Summary)
	}
	return r, release
}

func (x *Explorer) isLive() bool { return x.options.WindowBytes > 0 }

// Close removes the temporary files.
func (x *Explorer) Close() { x.store.Close() }
