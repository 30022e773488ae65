package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

var _ = register[pathMTU](kind{
	name: "path_mtu", level: event.Error, rank: proven,
	when:   "Large segments never arrive on a path that carries small ones, or answers from several brokers stop after their small start.",
	events: []event.Kind{event.ConnectionClose},
})

type pathMTU struct{ base }

type mtuHole struct {
	finding
	loss state.Trouble
}

// stuckAnswers are those of which a client got only the small start. A broker sends
// that in a segment of its own, before the records.
type stuckAnswers struct {
	broker *state.Broker
	last   state.Instant
	// several is true if more than one broker sent them, so that no disk is to blame.
	several bool
}

var stuckAnswersOf = state.NewSlot[*state.Client, stuckAnswers]()

func (x *pathMTU) observe(_ *event.Event, c *state.Conn) {
	w := c.Stall
	onlyStart := c.CutOff != 0 && c.CutOffBytes < state.LargeSegment && x.At-c.CutOff >= state.DetectionTime
	if !onlyStart || c.Lossy || w == nil || w.Answered || !w.Request.Delivered.Is(true) || !w.BrokerAnswered() && !w.PathAnswered() {
		return
	}
	stuck := stuckAnswersOf.Of(c.Client)
	stuck.several = x.At-stuck.last < x.kind.quiet && (stuck.several || stuck.broker != c.Broker)
	stuck.broker = c.Broker
	stuck.last = x.At
}

// losesOnlyLargeSegments reports whether a connection is stuck on a large segment,
// while small ones pass on its path.
func losesOnlyLargeSegments(c *state.Conn) bool {
	// A connection that has only just worked did not die at the very moment of its
	// first large segment.
	const justOpened = 5 * time.Second
	loss := c.Loss()
	w := c.Stall
	if w == nil || !loss.During(w.Request.Sent, w.Last) || loss.Bytes < state.LargeSegment || c.Path.SmallLost >= loss.Since {
		return false
	}
	firstLarge := c.Opened != 0 && c.Answered != 0 && c.Largest < state.LargeSegment && loss.Since-c.Opened < justOpened
	// The small end of a large response arrives, and shows the hole before it.
	endArrived := loss.From == event.PartyBroker && w.Request.Delivered.Is(true)
	return firstLarge || w.PathAnswered() && (endArrived || c.Path.LargePassed < w.Due || w.Answered)
}

func (x *pathMTU) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Waiting || s.Conn == nil || isHeavyLoss(i, s) {
		return nil
	}
	stuck := stuckAnswersOf.Value(i.Client)
	onlyStarts := stuck.several && stuck.last >= i.First
	if !onlyStarts && !losesOnlyLargeSegments(s.Conn) {
		return nil
	}
	h := openFor[mtuHole](&x.base, i.Client.Host, i, s)
	if h.loss.Since == 0 {
		h.loss = s.Conn.Loss()
	}
	h.likely = true
	h.clients.add(i.Client.Name())
	h.cite(s.Conn.Loss().Place)
	return h
}

func (h *mtuHole) describe() (msg, advice string) {
	way := fmt.Sprintf("from %s to %s were retransmitted and never acknowledged", h.clients, h.origin.BrokerName())
	switch {
	case h.loss.Since == 0:
		way = fmt.Sprintf("from several brokers to %s did not arrive", h.clients)
	case h.loss.From == event.PartyBroker:
		way = fmt.Sprintf("from %s to %s were lost by the network", h.origin.BrokerName(), h.clients)
	}
	return sentences("Large segments "+way+", while small ones got through", "The path's MTU is smaller than its ends assume, and nothing tells them"),
		"Find the path's MTU with ping -M do -s SIZE. Lower the MTU of the hosts or clamp the MSS at the tunnel or VPN, and let ICMP \"fragmentation needed\" through the firewalls."
}
