package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
)

var _ = register[zeroWindow](kind{
	name: "zero_window", level: event.Warn, rank: ofNetwork,
	when: "A client is held up because it, or what stands in front of the broker, does not read its socket.",
})

type zeroWindow struct{ base }

type fullWindow struct {
	finding
	// unconfirmed is true for writes with acks=0.
	byClient, unconfirmed bool
}

func (x *zeroWindow) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Waiting || s.Conn == nil {
		return nil
	}
	window := s.Conn.FullWindow()
	if !window.During(s.Since, s.Until) {
		return nil
	}
	stall := s.Conn.Stall
	unconfirmed := stall == nil && s.Conn.Answered < window.Since
	passedOver := stall != nil && stall.Request.Partial && stall.BrokerAnswered()
	// A broker reads nothing more from a connection until it has answered.
	if window.From == event.PartyBroker && !unconfirmed && !passedOver {
		return nil
	}
	w := openFor[fullWindow](&x.base, string(window.From)+" "+i.Client.Family.Name(), i, s)
	w.byClient = window.From == event.PartyClient
	w.unconfirmed = unconfirmed
	w.cite(window.Place)
	return w
}

func (w *fullWindow) describe() (msg, advice string) {
	if w.byClient {
		return fmt.Sprintf("%s stopped reading what %s sent, until its TCP window was full.", w.client.Name(), w.origin.BrokerName()),
			"The client's process, or its network thread, was not running. Look there for a long garbage collection, a CPU limit or a blocked event loop. The broker is not at fault."
	}
	if w.unconfirmed {
		return fmt.Sprintf("%s stopped reading the writes of %s until its TCP window was full. With acks=0 no answer tells why.", capital(w.origin.BrokerName()), w.client.Name()),
			"Check whether the broker was frozen or overloaded, and whether the client has a quota, which a broker enforces in this way."
	}
	return fmt.Sprintf("%s stopped reading a request of %s until its TCP window was full, while it served other connections.", capital(w.origin.BrokerName()), w.client.Name()),
		"Check whether the broker's request queue or its memory for requests is full (queued.max.requests, queued.max.request.bytes), and any proxy in front of it."
}
