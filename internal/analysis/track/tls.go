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
// syslog, HTTPS, MQTT, Elasticsearch, the kubelet, MongoDB and ZooKeeper.
var otherTLSPorts = []uint16{3269, 33060, 5061, 5671, 6443, 6379, 6380, 6514, 4433, 8443, 9443, 8883, 9200, 9300, 10250, 27017, 2181, 2182, 2281}

// reportTLS reports an encrypted connection. Kafka cannot be recognised through the
// encryption, so what is plainly some other service stays at debug.
func (c *connection) reportTLS(at *context, facts *stream.TLS) {
	c.encrypted = true
	c.peer.SetServerName(facts.ServerName)
	c.refreshContext(at)
	listener := c.peer.Listener
	listener.Encrypted = listener.Encrypted || facts.Answered
	port := c.Broker.Port()
	c.otherService = !c.isBroker() && (len(facts.Protocols) > 0 || port < 1024 || slices.Contains(otherTLSPorts, port))
	c.mayBeKafka = facts.Answered && !c.otherService || c.isBroker() && !listener.Plaintext
	level := event.Debug
	if c.mayBeKafka {
		level = event.Info
	}
	e := at.begin(event.TLS, level)
	e.TLSVersion = facts.Version
	e.SNI = facts.ServerName
	e.Decrypted = event.Some(facts.Decrypted)
	e.Reason = facts.Reason
	at.send()
}

func (c *connection) isPlaintextBroker() bool {
	return c.peer.Listener.Plaintext || c.Expected || c.Broker.Port() == kafka.DefaultPort
}

// reportMismatch reports a connection whose two sides spoke different protocols.
func (cs *connections) reportMismatch(at *context, c *connection, n *decode.Notice) bool {
	listener := c.peer.Listener
	client := event.Speaks(n.ClientSpeaks)
	broker := event.Speaks(n.BrokerSpeaks)
	isBroker := true
	switch {
	case client == event.SpeaksKafka && (broker == event.SpeaksTLS || broker == event.SpeaksHTTP):
	case client == event.SpeaksKafka || client == "" || broker != "" || !n.FromBroker || listener.Encrypted:
		return false
	case client == event.SpeaksUnknown && !listener.Plaintext:
		return false
	default:
		// A broker hangs up on what it cannot read, and says nothing.
		broker = event.SpeaksKafka
		isBroker = c.isPlaintextBroker()
	}
	e := at.begin(event.ProtocolMismatch, event.Warn)
	e.ClientSpeaks = client
	e.BrokerSpeaks = broker
	cs.sendIfBroker(at, e, isBroker)
	return true
}
