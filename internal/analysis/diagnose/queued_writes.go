package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[queuedWrites](kind{
	name: "queued_writes", level: event.Info, quiet: time.Minute,
	when: "20 writes in a row take 250 ms each, and spend most of that behind the client's own earlier requests.",
	apis: []int16{kafka.Produce},
})

const (
	queuedRequests = 20
	queueWindow    = 30 * time.Second
	// leastQueueSpan is more than the draining of one burst takes.
	leastQueueSpan = 2 * time.Second
)

type queuedWrites struct{ base }

// queue sums a connection's queued writes, with their latency and the broker's part of it.
type queue struct {
	window           rateWindow
	latency, service time.Duration
	count            int64
}

var queueOf = state.NewSlot[*state.Conn, queue]()

func (x *queuedWrites) observe(e *event.Event, c *state.Conn) {
	latency := x.At - c.Sent
	service := x.At - c.Started
	if service >= farAnswer {
		// What follows waits for a slow broker, and not for the client.
		queueOf.Of(c).window.restart()
	}
	if latency < slowAnswer || 2*service > latency || len(e.Errors) > 0 || c.MutedUntil > c.Sent || c.Stall != nil && c.Stall.Last >= c.Sent {
		return
	}
	q := queueOf.Of(c)
	q.latency += latency
	q.service += service
	q.count++
	w := &q.window
	if w.add(x.At, queuedRequests, queueWindow) && w.last-w.since >= leastQueueSpan {
		x.confirm(w, e, c, q.describe)
	}
}

func (q *queue) describe(w *waste) (msg, advice string) {
	count := time.Duration(q.count)
	return sentences(
			fmt.Sprintf("%s of %s queued behind each other on its own connections", text.Counted(w.count, "write"), w.clients),
			fmt.Sprintf("Each took about %s, of which the broker needed %s", text.Duration(q.latency/count), text.Duration(q.service/count))),
		"A broker serves one connection's requests in turn. Send fewer and larger ones: " + either(w.library().offer("raise", linger), w.library().offer("raise", batchSize), "put more records in one call") + "."
}
