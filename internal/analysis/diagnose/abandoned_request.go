package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

// Once is a finding: all that follows on the connection is misread.
var _ = register[abandonedRequest](kind{
	name: "abandoned_request", level: event.Warn, rank: proven,
	when:   "A client sends half a request, and then begins another on the same connection.",
	events: []event.Kind{event.ProtocolViolation},
})

type abandonedRequest struct{ base }

type halfRequest struct {
	finding
	api  string
	size int64
}

var halfRequestOf = state.NewSlot[*state.Conn, *halfRequest]()

func (x *abandonedRequest) observe(e *event.Event, c *state.Conn) {
	if e.Violation != event.ViolationAbandonedRequest {
		return
	}
	h := open[halfRequest](&x.base, c.Client.Family.Name(), e)
	h.noteClient(e)
	h.api = e.API
	h.size = e.RequestBytes
	*halfRequestOf.Of(c) = h
	h.raise()
}

func (x *abandonedRequest) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Conn == nil {
		return nil
	}
	return ifOpen(halfRequestOf.Value(s.Conn))
}

func (h *halfRequest) describe() (msg, advice string) {
	return sentences(fmt.Sprintf("%s abandoned a %s request of %s half-way and began another, %s", h.clients, h.api, text.Counted(h.size, "byte"), h.often()),
			"The broker takes what follows for the rest of the first, so it answers neither, or hangs up"),
		"This is a fault in the client: after a write that times out or is cancelled it must close the connection. Upgrade its library, and look for two threads that share one socket."
}
