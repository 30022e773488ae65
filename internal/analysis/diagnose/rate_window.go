package diagnose

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

// rateWindow counts something that is wasteful only if it is done often. Healthy
// clients do each of these things a few dozen times as they start.
type rateWindow struct {
	since, last state.Instant
	count       int64
	// units is what the occurrences were worth, such as records, and bytes their size.
	units, bytes int64
	// finding is set once a window has been found wasteful.
	finding *waste
}

// waste is the finding on such windows, which clients of one name share.
type waste struct {
	finding
	units   int64
	windows []*rateWindow
	words   func(*waste) (msg, advice string)
}

// add counts an occurrence, and reports whether it makes least of them within
// limit. The caller then looks at them, and calls confirm or restart.
func (r *rateWindow) add(at state.Instant, least int64, limit time.Duration) bool {
	if at-r.since > limit || at < r.since {
		r.restart()
	}
	r.count++
	if r.count == 1 {
		r.since = at
	}
	r.last = at
	return r.count >= least
}

func (r *rateWindow) restart() {
	r.count = 0
	r.units = 0
	r.bytes = 0
}

// confirmRetries is confirm for what a client in trouble is right to repeat.
func (x *base) confirmRetries(r *rateWindow, e *event.Event, c *state.Conn, words func(*waste) (msg, advice string)) {
	if x.ledger.TroubledSince(c.Client, x.At-state.DetectionTime) {
		r.restart()
		return
	}
	x.confirm(r, e, c, words)
}

// confirm adds a window to its client's finding.
func (x *base) confirm(r *rateWindow, e *event.Event, c *state.Conn, words func(*waste) (msg, advice string)) {
	w := r.finding
	if w == nil || w.closed {
		w = open[waste](x, c.Client.Family.Name(), e)
		if w.words == nil && len(e.Topics) == 1 {
			w.about.Topic = e.Topics[0]
		}
		w.words = words
		w.leaveOutBroker()
		r.finding = w
		if len(w.windows) < maxParts {
			w.windows = append(w.windows, r)
		}
	}
	w.cite(state.PlaceOf(e))
	w.clients.add(c.Client.Name())
	w.absorb(r)
	w.raise()
}

func (w *waste) absorb(r *rateWindow) {
	w.span(r.since, r.last)
	w.count += r.count
	w.units += r.units
	r.restart()
}

func (w *waste) review() {
	if !w.d.waited(w.last, w.kind.quiet) {
		return
	}
	// What followed the last full window belongs to it too, if it went on at the same pace.
	pace := (w.last - w.first) / time.Duration(max(w.count, 1))
	for _, r := range w.windows {
		if r.count > 0 && r.since-w.last < max(time.Second, 10*pace) {
			w.absorb(r)
		}
	}
	w.finding.review()
}

func (w *waste) describe() (msg, advice string) { return w.words(w) }
