package track

import (
	"slices"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/kafka"
)

// otherTLSPorts are well known, above 1023, for services that offer no ALPN:
// secure LDAP's global catalogue, MySQL X, SIP, AMQP, Kubernetes, Redis,
// syslog, HTTPS, MQTT, Elasticsearch, the kubelet and MongoDB.
var otherTLSPorts = []uint16{3269, 33060, 5061, 5671, 6443, 6379, 6380, 6514, 4433, 8443, 9443, 8883, 9200, 9300, 10250, 27017}

// tls reports an encrypted connection. Kafka cannot be recognised through the
// encryption, so what is plainly some other service stays at debug.
func (t *Tracker) tls(c *connection, facts *stream.TLS) {
	c.encrypted = true
	c.endpoint.encrypted = c.endpoint.encrypted || facts.Answered
	port := c.Broker.Port()
	level := event.Debug
	mayBeKafka := len(facts.Protocols) == 0 && port >= 1024 && !slices.Contains(otherTLSPorts, port)
	if (facts.Answered || !c.endpoint.plaintext) && (c.isBroker() || mayBeKafka && facts.Answered) {
		level = event.Info
	}
	e := t.begin(event.TLS, level)
	e.TLSVersion = facts.Version
	e.SNI = facts.ServerName
	e.Decrypted = event.Some(facts.Decrypted)
	e.Reason = facts.Reason
	t.send()
}

// mismatch reports a connection whose two sides spoke different protocols.
func (t *Tracker) mismatch(c *connection, n *decode.Notice) bool {
	client := n.ClientSpeaks
	broker := n.BrokerSpeaks
	isBroker := true
	switch {
	case client == "kafka" && (broker == "tls" || broker == "http"):
	case client == "kafka" || client == "" || broker != "" || !n.FromBroker || c.endpoint.encrypted:
		return false
	case client == "unknown" && !c.endpoint.plaintext:
		return false
	default:
		// A broker hangs up on what it cannot read, and says nothing.
		broker = "kafka"
		isBroker = c.endpoint.plaintext || c.Expected || c.Broker.Port() == kafka.DefaultPort
	}
	e := t.begin(event.ProtocolMismatch, event.Warn)
	e.ClientSpeaks = event.Speaks(client)
	e.BrokerSpeaks = event.Speaks(broker)
	t.sendIfBroker(c, isBroker)
	return true
}
