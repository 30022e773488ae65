package track

import (
	"time"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
)

func partyOf(n *decode.Notice) event.Party {
	if n.FromBroker {
		return event.PartyBroker
	}
	return event.PartyClient
}

func (cs *connections) reportNetwork(at *context, c *connection, n *decode.Notice) {
	const long = time.Second
	if c.otherService && !c.isKafka {
		return
	}
	trouble := n.Note.Network
	level := event.Debug
	if trouble.Duration >= long {
		level = event.Warn
	}
	e := at.begin(event.Network, level)
	e.From = partyOf(n)
	e.First = trouble.First
	e.DurationMillis = event.Millis(trouble.Duration)
	e.OK = event.Some(trouble.Recovered)
	e.Encrypted = c.opaque
	switch trouble.Trouble {
	case stream.Retransmission:
		e.Trouble = event.TroubleRetransmission
		e.Count = event.Some(trouble.Count)
		e.Bytes = event.Some(trouble.Bytes)
	case stream.ZeroWindow:
		e.Trouble = event.TroubleZeroWindow
	case stream.SlowSegment:
		e.Trouble = event.TroubleSlowFrame
	}
	cs.sendIfBroker(at, e, c.isKafka || c.isBroker())
}

func reportNetworkLoss(at *context, c *connection, n *decode.Notice) {
	if !c.isKafka {
		return
	}
	e := at.begin(event.Gap, event.Warn)
	e.Cause = event.CauseNetworkLoss
	e.From = partyOf(n)
	e.Bytes = event.Some(n.Bytes)
	e.Encrypted = c.opaque
	at.send()
}

func reportViolation(at *context, violation event.Violation, n *decode.Notice) {
	request := n.Request
	e := at.begin(event.ProtocolViolation, event.Warn)
	e.Violation = violation
	e.From = partyOf(n)
	e.ClientID = request.ClientID
	e.Call = callOf(request)
	e.RequestBytes = int64(request.Request.Size)
	if request.Request.At.File == n.At.File {
		e.RequestPacket = request.Request.At.Packet
	}
	at.send()
}
