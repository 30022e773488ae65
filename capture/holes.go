package capture

import "kafkatap/decode/stream"

// expireHoles turns the holes that have waited long enough into gaps.
func (e *engine) expireHoles() {
	for c := e.waiting.first; c != nil; {
		following := c.links[waitingLane].next
		for c.stream != nil && (e.expireHole(c, Dialer) || e.expireHole(c, Listener)) {
			e.settle(c)
		}
		c = following
	}
}

func (e *engine) expireHole(c *conn, side Side) bool {
	h := &c.halves[side]
	if h.backlog == nil {
		return false
	}
	if h.joining {
		if deadline := h.head().held.clock + joinWait; e.clock < deadline {
			e.nextSweep = min(e.nextSweep, deadline+joinWait)
			return false
		}
	} else if h.ackedAhead {
		waited := e.clock - h.firstAckAt.clock
		if waited < ackedWait || waited < ackedWaitQuiet && e.stats.Packets-h.firstAckAt.packets < ackedPackets {
			return false
		}
	} else {
		wait := oneSidedWait
		if e.lostInNetwork(c, side) {
			wait = askedForWait
		} else if c.acks == trusted {
			wait = retransmitWait
		}
		if e.clock-h.head().held.clock < wait {
			return false
		}
	}
	e.declareGap(c, side, PacketLoss)
	return true
}

// enforceLimits turns holes into gaps until what is held fits its bounds again.
func (e *engine) enforceLimits(c *conn) {
	for c.waiting {
		bytes := 0
		count := 0
		cause := Limit
		for i := range c.halves {
			if h := &c.halves[i]; h.backlog != nil {
				bytes += h.bytes
				count = max(count, len(h.segments))
				if h.ackedAhead {
					cause = PacketLoss
				}
			}
		}
		if count < maxHeld && (cause == Limit || bytes < ackedBytes) {
			break
		}
		e.declareGap(c, c.stuck(), cause)
		e.settle(c)
	}
	for e.heldBytes > e.opts.MaxReorderBytes {
		e.flush(e.waiting.first, Limit)
	}
}

// stuck returns the side of a waiting connection whose hole becomes a gap first.
func (c *conn) stuck() Side {
	a := c.halves[Dialer].backlog
	b := c.halves[Listener].backlog
	if a == nil || b != nil && b.ackedAhead && (!a.ackedAhead || b.firstAckAt.packets < a.firstAckAt.packets) {
		return Listener
	}
	return Dialer
}

// release delivers all that a connection holds, with gaps for its holes.
func (e *engine) release(c *conn, cause Cause) {
	for e.drain(c); c.waiting; e.drain(c) {
		e.declareGap(c, c.stuck(), cause)
	}
}

// flush is release, and closes the connection if its end was among what it held.
func (e *engine) flush(c *conn, cause Cause) {
	e.release(c, cause)
	e.settle(c)
}

// declareGap reports the hole that holds up one side of a drained connection.
func (e *engine) declareGap(c *conn, side Side, cause Cause) {
	h := &c.halves[side]
	if peer := &c.halves[side.Other()]; h.joining || peer.joining {
		h.joining = false
		peer.joining = false
		return
	}
	var end uint32
	var at place
	if s := h.due(); s != nil {
		// The hole is in the bytes that this segment acknowledges.
		side = side.Other()
		end = s.ack
		at = s.at
		h = &c.halves[side]
	} else if h.ackedAhead {
		end = h.firstAck
		at = h.firstAckPlace
	} else {
		end = h.head().seq
		if cause == PacketLoss && e.lostInNetwork(c, side) {
			cause = stream.NetworkLoss
		}
	}
	acked := h.backlog != nil && h.ackedAhead
	following := h.head()
	if following != nil && (!after(following.seq, end) || acked && !after(following.seq, h.lastAck)) {
		end = following.seq
		at = following.at
	} else if following == nil && end == h.next+1 {
		// One last unseen position is far likelier a FIN than a byte.
		h.finMissed = true
		if acked {
			h.firstAck = h.lastAck
		}
		return
	} else if !h.gapFromAck {
		h.gapFromAck = true
		h.gapStart = h.next
	}
	if acked {
		cause = PacketLoss
	}
	if !c.fromStart && h.next == h.first {
		cause = JoinedLate
	}
	c.stream.Gap(side, int64(end-h.next), cause, at.mark())
	h.next = end
	h.finMissed = false
}
