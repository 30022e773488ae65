package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[tinyBatches](kind{
	name: "tiny_batches", level: event.Info,
	when: "200 writes within 5 s average under 2 records and 4 KiB.",
	apis: []int16{kafka.Produce},
})

const (
	// At tinyRequests within tinyWindow they come 25 ms apart or less, so a short
	// linger would merge them. A slower producer has nothing to batch.
	tinyRequests = 200
	tinyWindow   = 5 * time.Second
	// Requests are tiny if they average under tinyRecords and under tinyBytes.
	// Larger records fill a request by themselves.
	tinyRecords = 2
	tinyBytes   = 4096
)

type tinyBatches struct{ base }

var batchesOf = state.NewSlot[*state.Client, rateWindow]()

func (x *tinyBatches) observe(e *event.Event, c *state.Conn) {
	if len(e.Errors) > 0 || !e.Records.Known || e.Outcome == event.OutcomeUnanswered {
		return
	}
	w := batchesOf.Of(c.Client.Family)
	full := w.add(x.At, tinyRequests, tinyWindow)
	w.units += e.Records.Value
	w.bytes += e.RequestBytes
	if full && w.units < tinyRecords*w.count && w.bytes < tinyBytes*w.count {
		x.confirm(w, e, c, describeTinyBatches)
	} else if full {
		w.restart()
	}
}

func describeTinyBatches(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s sent %d write requests for %s in %s. A request costs the broker far more than a record does.",
			w.clients, w.count, text.Counted(w.units, "record"), text.Duration(w.last-w.first)),
		"Do not wait for each send or flush after it, and " + either(w.library().offer("raise", linger), "send several records in one call") + ". A wait of 20 ms is a good start."
}
