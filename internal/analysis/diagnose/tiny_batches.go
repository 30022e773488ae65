package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var tinyBatches = &kind{"tiny_batches", event.Info, 5 * time.Minute}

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

func (d *diagnoser) countBatch(e *event.Event, c *conn) {
	if len(e.Errors) > 0 || !e.Records.Known {
		return
	}
	h := &c.client.batches
	full := h.tally(d.at, tinyRequests, tinyWindow)
	h.units += e.Records.Value
	h.bytes += e.RequestBytes
	if full && h.units < tinyRecords*h.count && h.bytes < tinyBytes*h.count {
		d.confirm(h, tinyBatches, e, c, describeTinyBatches)
	} else if full {
		h.restart()
	}
}

func describeTinyBatches(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s sent %d write requests for %s in %s. A request costs the broker far more than a record does.",
			w.clients, w.count, text.Counted(w.units, "record"), text.Duration(w.last-w.first)),
		"Raise the producer's linger.ms (try 20), and do not wait for each send or flush after it."
}
