package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[emptyFetchSpin](kind{
	name: "empty_fetch_spin", level: event.Warn, quiet: time.Minute,
	when: "300 fetches in a row on one connection return nothing, within 2 s.",
	apis: []int16{kafka.Fetch},
})

// emptyFetches within spinWindow is more than a wait of 10 ms allows, which is
// the least that people choose on purpose.
const (
	emptyFetches = 300
	spinWindow   = 2 * time.Second
)

type emptyFetchSpin struct{ base }

type spin struct {
	window   rateWindow
	maxWait  time.Duration
	minBytes int32
	// inOutage is true if it began while a broker was away or leaders were moving.
	inOutage bool
}

var spinOf = state.NewSlot[*state.Conn, spin]()

func (x *emptyFetchSpin) observe(e *event.Event, c *state.Conn) {
	if e.ReplicaID.Known || !e.LatencyMillis.Known {
		return
	}
	s := spinOf.Of(c)
	if len(e.Errors) > 0 || e.Records.Value > 0 || e.ThrottleMillis.Value > 0 {
		s.window.restart()
		return
	}
	s.maxWait = state.Millis(e.MaxWaitMillis)
	s.minBytes = e.MinBytes.Value
	if s.window.add(x.At, emptyFetches, spinWindow) {
		s.inOutage = s.inOutage || s.window.finding == nil && (!x.Calm(c.Cluster) || len(c.Cluster.Absences) > 0)
		x.confirm(&s.window, e, c, s.describe)
	}
}

func (s *spin) describe(w *waste) (msg, advice string) {
	what := fmt.Sprintf("%s sent %d fetches in %s (%.0f per second) that returned at once with nothing", w.clients, w.count, text.Duration(w.last-w.first), rate(w.count, w.last-w.first))
	switch {
	case s.minBytes <= 0:
		return sentences(what, "They ask for no bytes at all, so their wait of "+text.Duration(s.maxWait)+" does not apply"), "Set " + w.library().name(fetchMinBytes) + " to 1 or more."
	case s.maxWait < spinWindow/emptyFetches:
		return sentences(what, "They allow a wait of only "+text.Duration(s.maxWait)),
			"Raise " + w.library().name(fetchWait) + " to 500 ms. A fetch still returns as soon as there is a record."
	}
	what += ", though they allowed a wait of " + text.Duration(s.maxWait)
	if s.inOutage {
		return sentences(what, "It began when a broker left or a leader moved"),
			"A new leader can answer like this while its partition has too few replicas in sync. Bring those back, and the client needs no change."
	}
	return sentences(what),
		"Apache Kafka holds an empty fetch for that long, so look at the proxy or Kafka-compatible server that answers. Until it is fixed, pause in the application after an empty poll."
}
