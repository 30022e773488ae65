package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
)

// Bytes of the wrong protocol are proof, so one connection is enough.
var _ = register[protocolMismatch](kind{
	name: "protocol_mismatch", level: event.Error, rank: proven,
	when:   "TLS, SASL or HTTP meets a listener that speaks something else. A missing login takes 3 hang-ups after ApiVersions, or 1 where others log in.",
	events: []event.Kind{event.ProtocolMismatch, event.ConnectionClose},
})

// saslHangUps is how often a broker must hang up after the handshake before a
// missing login is blamed. A restart can explain one or two.
const saslHangUps = 3

type protocolMismatch struct{ base }

type mismatch struct {
	finding
	clientSpeaks, brokerSpeaks event.Speaks
	addresses                  names
}

var mismatchOf = state.NewSlot[*state.Conn, *mismatch]()

func (x *protocolMismatch) observe(e *event.Event, c *state.Conn) {
	if e.Kind == event.ProtocolMismatch {
		x.noteMismatch(e, c, e.ClientSpeaks, e.BrokerSpeaks).raise()
		return
	}
	if c.HangUp != state.NoLogin {
		return
	}
	m := x.noteMismatch(e, c, event.SpeaksKafka, event.SpeaksSASL)
	m.likely = true
	if m.count >= saslHangUps || c.Listener.WantsSASL {
		m.raise()
	}
}

// noteMismatch keeps one incident for all brokers, whose listeners share a port.
func (x *protocolMismatch) noteMismatch(e *event.Event, c *state.Conn, client, broker event.Speaks) *mismatch {
	_, port := netaddr.Split(e.Broker)
	m := open[mismatch](&x.base, fmt.Sprint(client, " ", broker, " ", port), e)
	m.clientSpeaks = client
	m.brokerSpeaks = broker
	m.noteClient(e)
	m.addresses.add(e.Broker)
	*mismatchOf.Of(c) = m
	return m
}

func (x *protocolMismatch) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.WrongProtocol && !s.HungUpFor(state.NoLogin) {
		return nil
	}
	return ifOpen(mismatchOf.Value(s.Conn))
}

func (m *mismatch) describe() (msg, advice string) {
	spoke := func(client, broker string) string {
		return sentences(fmt.Sprintf("%s spoke %s to %s, which %s", m.clients, client, m.addresses, broker), "The connection failed "+m.often())
	}
	security := m.library().name(securityProtocol)
	switch {
	case m.brokerSpeaks == event.SpeaksSASL:
		return sentences(fmt.Sprintf("%s did not log in, and %s hung up on the first real request %s", m.clients, m.addresses, m.often()), "That is how a listener that requires SASL behaves"),
			"Turn SASL on in " + security + " and give the client a mechanism and credentials, or use a listener that needs no login."
	case m.clientSpeaks == event.SpeaksSASL:
		return sentences(fmt.Sprintf("%s tried %s to log in with SASL at %s, which takes no logins", m.clients, m.often(), m.addresses)),
			"Turn SASL off in " + security + ", or use the port of the broker's SASL listener."
	case m.clientSpeaks == event.SpeaksTLS:
		return spoke("TLS", "expects Kafka without TLS"), "Turn TLS off in " + security + ", or use the port of the broker's TLS listener."
	case m.brokerSpeaks == event.SpeaksTLS:
		return spoke("Kafka without TLS", "expects TLS"), "Turn TLS on in " + security + ", or use the port of the broker's plaintext listener."
	case m.brokerSpeaks == event.SpeaksHTTP:
		return spoke("Kafka", "is an HTTP server"), "Point " + m.library().name(bootstrap) + " at a broker's own port, not at a REST proxy, a console or an HTTP load balancer."
	case m.clientSpeaks == event.SpeaksHTTP:
		return spoke("HTTP", "expects Kafka"), "A broker serves no HTTP. Make a health check a TCP check, and point a metrics scraper or REST client at its own port."
	}
	return spoke(choose(m.clientSpeaks == event.SpeaksUnknown, "something other than Kafka", string(m.clientSpeaks)), "expects Kafka"),
		"Find the program on that host and correct its port. If it is a load balancer, turn off what it adds to the stream."
}
