package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

// Bytes of the wrong protocol are proof, so one connection is enough.
var protocolMismatch = &kind{"protocol_mismatch", event.Error, 5 * time.Minute}

// saslHangUps is how often a broker must hang up after the handshake before a
// missing login is blamed. A restart can explain one or two. One is enough on
// a listener where others have been seen to log in.
const saslHangUps = 3

type mismatch struct {
	finding
	clientSpeaks, brokerSpeaks string
	addresses                  names
}

// openMismatch keeps one case for all brokers, whose listeners share a port.
func (d *diagnoser) openMismatch(e *event.Event, clientSpeaks, brokerSpeaks string) *mismatch {
	_, port := netaddr.Split(e.Broker)
	m := open[mismatch](d, protocolMismatch, d.cluster(e), clientSpeaks+" "+brokerSpeaks+" "+port, e)
	m.clientSpeaks = clientSpeaks
	m.brokerSpeaks = brokerSpeaks
	m.noteClient(e)
	m.addresses.add(e.Broker)
	return m
}

func (d *diagnoser) mismatched(e *event.Event) {
	if c := d.conns[e.Conn]; c != nil {
		c.explained = true
	}
	d.raise(d.openMismatch(e, string(e.ClientSpeaks), string(e.BrokerSpeaks)))
}

// hungUpForSASL reports whether a hang-up looks like that of a SASL listener,
// which answers ApiVersions and closes on anything else but a login.
func (d *diagnoser) hungUpForSASL(e *event.Event, c *conn) bool {
	l := c.listener
	key := e.APIKey.Value
	if c.working || c.opened == 0 || l.needsNoSASL && !l.wantsSASL || !c.answered && !l.wantsSASL || !e.APIKey.Known ||
		key == apiVersions || key == saslHandshake || key == saslAuthenticate {
		return false
	}
	m := d.openMismatch(e, "kafka", "sasl")
	m.likely = true
	if m.count >= saslHangUps || l.wantsSASL {
		d.raise(m)
	}
	return true
}

func (m *mismatch) describe() (msg, advice string) {
	spoke := func(client, broker string) string {
		return sentences(fmt.Sprintf("%s spoke %s to %s, which %s", m.clients, client, m.addresses, broker), "The connection failed "+m.often())
	}
	switch {
	case m.brokerSpeaks == "sasl":
		return sentences(fmt.Sprintf("%s did not log in, and %s hung up on the first real request %s", m.clients, m.addresses, m.often()), "That is how a listener that requires SASL behaves"),
			"Set the client's security.protocol to SASL_PLAINTEXT (SASL_SSL with TLS) and give it sasl.mechanism and credentials, or use a listener that needs no login."
	case m.clientSpeaks == "sasl":
		return sentences(fmt.Sprintf("%s tried %s to log in with SASL at %s, which takes no logins", m.clients, m.often(), m.addresses)),
			"Set the client's security.protocol to PLAINTEXT (SSL with TLS), or use the port of the broker's SASL listener."
	case m.clientSpeaks == "tls":
		return spoke("TLS", "expects Kafka without TLS"),
			"Set the client's security.protocol to PLAINTEXT (SASL_PLAINTEXT with a login), or use the port of the broker's TLS listener."
	case m.brokerSpeaks == "tls":
		return spoke("Kafka without TLS", "expects TLS"),
			"Set the client's security.protocol to SSL (SASL_SSL with a login), or use the port of the broker's plaintext listener."
	case m.brokerSpeaks == "http":
		return spoke("Kafka", "is an HTTP server"), "Point bootstrap.servers at a broker's own port, not at a REST proxy, a console or an HTTP load balancer."
	case m.clientSpeaks == "http":
		return spoke("HTTP", "expects Kafka"), "A broker serves no HTTP. Make a health check a TCP check, and point a metrics scraper or REST client at its own port."
	}
	return spoke(choose(m.clientSpeaks == "unknown", "something other than Kafka", m.clientSpeaks), "expects Kafka"),
		"Find the program on that host and correct its port. If it is a load balancer, turn off what it adds to the stream."
}
