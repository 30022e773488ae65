package diagnose

import (
	"time"

	"kafkatap/decode/event"
)

// habit counts something that is wasteful only if it is done often. Healthy
// clients do each of these things a few dozen times as they start.
type habit struct {
	since, last instant
	count       int64
	// units is what the deeds were worth, such as records, and bytes their size.
	units, bytes int64
	// finding is set once it has been judged a habit.
	finding *waste
}

// waste is the finding on a habit, which clients of one name share.
type waste struct {
	finding
	units  int64
	habits []*habit
	words  func(*waste) (msg, advice string)
}

// tally counts a deed, and reports whether it makes least of them within limit.
// The caller then judges them, and calls confirm or restart.
func (h *habit) tally(at instant, least int64, limit time.Duration) bool {
	if at-h.since > limit || at < h.since {
		h.restart()
	}
	h.count++
	if h.count == 1 {
		h.since = at
	}
	h.last = at
	return h.count >= least
}

func (h *habit) restart() {
	h.count = 0
	h.units = 0
	h.bytes = 0
}

// confirm adds what was tallied to the finding.
func (d *diagnoser) confirm(h *habit, k *kind, e *event.Event, c *conn, words func(*waste) (msg, advice string)) {
	w := h.finding
	if w == nil || w.closed {
		w = open[waste](d, k, c.cluster, c.client.family, e)
		if w.words == nil && len(e.Topics) == 1 {
			w.about.Topic = e.Topics[0]
		}
		w.words = words
		w.origin.Broker = ""
		w.origin.BrokerID = event.Opt[int32]{}
		h.finding = w
		if len(w.habits) < maxOngoing {
			w.habits = append(w.habits, h)
		}
	}
	w.cite(placeOf(e))
	w.clients.add(clientName(e))
	w.absorb(h)
	d.raise(w)
}

func (w *waste) absorb(h *habit) {
	w.first = min(w.first, h.since)
	w.last = max(w.last, h.last)
	w.count += h.count
	w.units += h.units
	h.restart()
}

func (w *waste) review(d *diagnoser) {
	if !d.waited(w.last, w.kind.quiet) {
		return
	}
	// The deeds that followed the last full tally belong to it too.
	for _, h := range w.habits {
		if h.count > 0 && h.since-w.last < time.Second {
			w.absorb(h)
		}
	}
	w.finding.review(d)
}

func (w *waste) describe() (msg, advice string) { return w.words(w) }

// calm reports whether clients have had no reason lately to retry.
func (d *diagnoser) calm(c *cluster) bool {
	const settling = 5 * time.Second
	return d.at-c.disturbed >= settling
}
