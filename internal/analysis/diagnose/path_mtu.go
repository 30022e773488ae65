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
	when: "Large segments never arrive on a path that carries small ones.",
})

type pathMTU struct{ base }

type mtuHole struct {
	finding
	loss state.Trouble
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
	if s.Symptom != progress.Waiting || s.Conn == nil || !losesOnlyLargeSegments(s.Conn) || isHeavyLoss(i, s) {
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
	if h.loss.From == event.PartyBroker {
		way = fmt.Sprintf("from %s to %s were lost by the network", h.origin.BrokerName(), h.clients)
	}
	return sentences("Large segments "+way+", while small ones got through", "The path's MTU is smaller than its ends assume, and nothing tells them"),
		"Find the path's MTU with ping -M do -s SIZE. Lower the MTU of the hosts or clamp the MSS at the tunnel or VPN, and let ICMP \"fragmentation needed\" through the firewalls."
}
