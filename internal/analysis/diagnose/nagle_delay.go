package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[nagleDelay](kind{
	name: "nagle_delay", level: event.Warn,
	when:   "5 requests, or 30 responses, stall between two segments until the first is acknowledged.",
	events: []event.Kind{event.Network},
})

const (
	// heldRequests is more than chance brings about. A busy broker does pause between
	// a header and its records, so it takes more responses.
	heldRequests  = 5
	heldResponses = 30
	// longestAckDelay is a little above that of Windows.
	longestAckDelay = 250 * time.Millisecond
)

type nagleDelay struct{ base }

type heldBack struct {
	finding
	total    time.Duration
	byBroker bool
}

func (x *nagleDelay) observe(e *event.Event, c *state.Conn) {
	if e.Trouble != event.TroubleSlowFrame || state.Millis(e.DurationMillis) > longestAckDelay || c.Loss().Since != 0 {
		return
	}
	h := open[heldBack](&x.base, string(e.From)+" "+c.Client.Family.Name(), e)
	h.noteClient(e)
	h.total += state.Millis(e.DurationMillis)
	h.impact = h.total
	h.byBroker = e.From == event.PartyBroker
	if h.count >= choose[int64](h.byBroker, heldResponses, heldRequests) {
		h.raise()
	}
}

func (h *heldBack) describe() (msg, advice string) {
	frames := text.Counted(h.count, "request") + " of " + h.clients.String()
	advice = "Set " + h.library().name(noDelay) + when(h.library().is(identity.Librdkafka), "=true") + ", or have the client write each request in one piece."
	if h.byBroker {
		frames = text.Counted(h.count, "response") + " to " + h.clients.String()
		advice = "Kafka's brokers set TCP_NODELAY, so set it in the proxy or tunnel that stands in front of them."
	}
	return sentences(fmt.Sprintf("%s stalled for about %s each between two segments", frames, text.Duration(h.total/time.Duration(h.count))),
		"The sender holds the second until the first is acknowledged (Nagle's algorithm), and the receiver delays that acknowledgement"), advice
}
