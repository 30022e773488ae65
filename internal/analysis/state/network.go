package state

import (
	"time"

	"kafkatap/decode/event"
)

// network is what TCP has shown of a connection's path.
type network struct{ loss, fullWindow Trouble }

// Loss is the last run of segments that did not arrive.
func (c *Conn) Loss() Trouble {
	if c.network == nil {
		return Trouble{}
	}
	return c.network.loss
}

// FullWindow is the last time that one side stopped reading.
func (c *Conn) FullWindow() Trouble {
	if c.network == nil {
		return Trouble{}
	}
	return c.network.fullWindow
}

func (c *Conn) troubled() *network {
	if c.network == nil {
		c.network = new(network)
	}
	return c.network
}

// Trouble is a stretch of time in which one direction did not move. Since is 0
// if there was none.
type Trouble struct {
	From         event.Party
	Since, Until Instant
	// Over is true if the bytes got through in the end.
	Over bool
	// Bytes is the largest segment that was lost.
	Bytes int64
	Place Place
}

func (n *network) update(e *event.Event, at Instant) {
	since := at - Millis(e.DurationMillis)
	if !e.First.IsZero() {
		since = InstantOf(e.First)
	}
	trouble := Trouble{From: e.From, Since: since, Until: since + Millis(e.DurationMillis), Over: e.OK.Value, Bytes: e.Bytes.Value, Place: PlaceOf(e)}
	switch e.Trouble {
	case event.TroubleRetransmission:
		n.loss = trouble
	case event.TroubleZeroWindow:
		n.fullWindow = trouble
	}
}

// lost notes bytes that never reached their receiver.
func (n *network) lost(e *event.Event, at Instant) {
	if n.loss.Since == 0 || n.loss.Over {
		n.loss = Trouble{From: e.From, Since: at, Until: at, Bytes: e.Bytes.Value, Place: PlaceOf(e)}
	}
}

// During reports whether the trouble overlaps a stretch of time.
func (t Trouble) During(since, until Instant) bool {
	return t.Since != 0 && t.Since <= until && (!t.Over || t.Until >= since)
}

// heavyLoss tells a network that loses packets at random from one outage. It counts
// small segments that were lost twice and then got through, one after another.
type heavyLoss struct {
	runs        int
	first, last Instant
}

const (
	heavyLossRuns = 3
	// heavyLossPause is how long a lossy network may seem well.
	heavyLossPause = 15 * time.Second
)

func (h *heavyLoss) note(e *event.Event, loss Trouble) {
	if e.Trouble != event.TroubleRetransmission || !loss.Over || e.Count.Value < 2 || loss.Bytes >= LargeSegment {
		return
	}
	if loss.Since-h.last > heavyLossPause {
		*h = heavyLoss{first: loss.Since}
	}
	// All that an outage holds up was sent before its end.
	if loss.Since > h.last {
		h.runs++
		h.last = loss.Until
	}
}

// LosesHeavily reports whether the host's network lost packets at random in a stretch of time.
func (h *heavyLoss) LosesHeavily(since, until Instant) bool {
	return h.runs >= heavyLossRuns && h.first <= until && h.last+DetectionTime >= since
}
