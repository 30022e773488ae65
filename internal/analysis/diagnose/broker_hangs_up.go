package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

var _ = register[brokerHangsUp](kind{
	name: "broker_hangs_up", level: event.Warn, rank: lastResort, quiet: time.Minute,
	when:   "An address hangs up on a waiting request 3 times over 1 s, and nothing shows why.",
	events: []event.Kind{event.ConnectionClose},
})

const (
	// A broker that stops hangs up on all its connections, but within a moment.
	repeatedHangUps = 3
	hangUpSpan      = time.Second
)

type brokerHangsUp struct{ base }

type hangUps struct {
	finding
	listener    *state.Listener
	broker      *state.Broker
	apis        names
	onHandshake bool
}

func hangUpSubject(c *state.Conn) string { return fmt.Sprint(c.Listener.Address, " ", c.HangUp) }

func (x *brokerHangsUp) observe(e *event.Event, c *state.Conn) {
	if c.HangUp != state.OnHandshake && c.HangUp != state.Unexplained || c.Lossy || e.Unanswered.Value == 0 || c.WasIdle() || e.Injected {
		return
	}
	h := open[hangUps](&x.base, hangUpSubject(c), e)
	h.noteClient(e)
	h.listener = c.Listener
	h.broker = c.Broker
	h.onHandshake = c.HangUp == state.OnHandshake
	h.apis.add(e.API)
	h.likely = true
}

func (x *brokerHangsUp) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.HungUp {
		return nil
	}
	h := find[hangUps](&x.base, s.Conn.Cluster, hangUpSubject(s.Conn))
	if h == nil || h.count < 2 {
		return nil
	}
	return h
}

func (h *hangUps) review() {
	absence := h.cluster.AbsenceAt(h.listener, h.broker.ID)
	expired := h.d.findingOf(event.FindingSessionExpired, h.cluster, h.client.Family.Name())
	switch {
	case !h.raised() && (expired != nil || absence != nil && absence.During(h.first, h.last)):
		h.close()
	case h.count >= repeatedHangUps && h.last-h.first >= hangUpSpan && h.d.waited(h.first, state.DetectionTime):
		h.raise()
	}
	h.finding.review()
}

func (h *hangUps) describe() (msg, advice string) {
	request := choose(h.apis.empty(), "a request", h.apis.String())
	if !h.onHandshake {
		return sentences(fmt.Sprintf("%s hung up on %s instead of answering %s, %s", capital(h.broker.Name()), h.clients, request, h.often()),
				"A broker does that with a request that it cannot read or finds too large, and a proxy when its own timeout ends"),
			"The broker's log gives its reason under \"Closing socket\". If it has none, look at the load balancer or proxy in front of it."
	}
	what := fmt.Sprintf("%s accepted connections from %s and then closed them on %s, %s", h.listener.Address, h.clients, request, h.often())
	if h.listener.Answered > h.first {
		return sentences(what, "It answered other connections"),
			"Check the broker's max.connections and max.connections.per.ip, and whether a load balancer sends some connections to a backend that is down."
	}
	return sentences(what, "Nothing there answered as a broker. A published port, a port forward or a load balancer does that when nothing listens behind it"),
		"Check that the broker is running and has finished starting, and that the port leads to an address in its listeners, such as 0.0.0.0 rather than localhost in a container. " +
			"A listener that expects TLS can look the same."
}
