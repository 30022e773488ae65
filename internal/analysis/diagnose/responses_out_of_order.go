package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

// Once is a finding: no client survives it on that connection.
var _ = register[responsesOutOfOrder](kind{
	name: "responses_out_of_order", level: event.Warn, rank: lastResort,
	when:   "A response overtakes that of an earlier request on the same connection.",
	events: []event.Kind{event.ProtocolViolation},
})

type responsesOutOfOrder struct{ base }

type swappedResponses struct{ finding }

func (x *responsesOutOfOrder) observe(e *event.Event, c *state.Conn) {
	if e.Violation == event.ViolationOutOfOrder {
		s := open[swappedResponses](&x.base, c.Listener.Address, e)
		s.noteClient(e)
		s.raise()
	}
}

func (x *responsesOutOfOrder) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Conn == nil || s.Symptom != progress.Waiting {
		return nil
	}
	return ifOpen(find[swappedResponses](&x.base, s.Conn.Cluster, s.Conn.Listener.Address))
}

func (s *swappedResponses) describe() (msg, advice string) {
	return sentences(fmt.Sprintf("%s answered requests of %s out of order, %s", capital(s.origin.BrokerName()), s.clients, s.often()),
			"Clients match responses by their order, and fail on a correlation id that they do not expect"),
		"Apache Kafka answers in order, so look at the proxy, gateway or Kafka-compatible server at that address. Until it is fixed, set " + s.library().name(inFlight) + " to 1."
}
