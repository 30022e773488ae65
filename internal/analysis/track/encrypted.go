package track

import (
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
)

// openEncrypted counts a TLS connection that is not decrypted as Kafka's, if it may be.
func (cs *connections) openEncrypted(at *context, c *connection, n *decode.Notice) {
	if !c.mayBeKafka || n.Note.TLS.Decrypted || !c.peer.Listener.Encrypted || c.isKafka {
		return
	}
	c.opaque = true
	began := *at
	began.time = n.Began.Time
	began.origin.Packet = n.Began.Packet
	began.origin.File = n.Began.File
	cs.opened(&began, c)
}

func (c *connection) reportTurn(at *context, n *decode.Notice) {
	if !c.opaque {
		return
	}
	e := at.begin(event.EncryptedExchange, event.Debug)
	e.Encrypted = true
	e.RequestBytes = n.RequestBytes
	e.ResponseBytes = n.ResponseBytes
	if n.RequestBytes > 0 {
		e.LatencyMillis = event.Millis(n.Latency)
	}
	at.send()
}

func (c *connection) reportWaitingTurn(at *context, n *decode.Notice) {
	if !c.opaque {
		return
	}
	e := at.begin(event.RequestWaiting, event.Debug)
	e.Encrypted = true
	e.RequestBytes = n.RequestBytes
	e.Lossy = n.Lossy
	e.Delivered = delivered(n.Delivered, n.Undelivered)
	at.send()
}

func (cs *connections) reportHandshakeFailure(at *context, c *connection, n *decode.Notice) {
	// A plaintext listener that hangs up on a ClientHello is a protocol_mismatch.
	unanswered := !c.peer.Listener.Encrypted
	if c.otherService || unanswered && n.FromBroker && c.isPlaintextBroker() {
		return
	}
	failure := n.Note.HandshakeFailure
	e := c.beginFailure(at, stream.TLSFailed, failure.Detail)
	e.Alert = failure.Alert
	e.First = n.Began.Time
	e.From = partyOf(n)
	e.Encrypted = true
	cs.sendIfBroker(at, e, c.mayBeKafka || c.isBroker())
}
