package capture

import (
	"slices"
	"time"
)

// Each direction of a connection is in one of these states:
//
//	             first seen in mid-stream
//	(no position) ───────────────────────> joining
//	      │ SYN                               │ 10 ms, or the other side speaks
//	      v                                   v
//	   in order <─────────────────────────────┘
//	    │    ^
//	    │    │ the missing bytes come, or the wait ends in a Gap
//	    v    │
//	   waiting, for one of two reasons:
//	     a segment lies past next       ...delivered │ hole │ held │ held
//	     an acknowledgement does        ...delivered │ hole │
//	                                                 ^next  ^lastAck
//
// A segment that acknowledges a hole of the other direction is held too, so
// that a response never comes before its request. A FIN or a reset takes its
// place in the order like data.

// How long a hole stays open before it becomes a gap.
const (
	// Bytes that the receiver has acknowledged will not be sent again, so they
	// are either a little out of order in the capture or missing from it. They
	// get ackedWait and ackedPackets more packets, but no more than
	// ackedWaitQuiet or ackedBytes held behind them.
	ackedWait      = 100 * time.Millisecond
	ackedPackets   = 32
	ackedWaitQuiet = 2 * time.Second
	ackedBytes     = 4 << 20
	// Bytes that the receiver is seen to lack too will be sent again, after a
	// timeout that doubles each time.
	retransmitWait = 30 * time.Second
	// While the receiver asks for them, nothing behind them reaches it either.
	askedForWait = 2 * time.Minute
	// Without acknowledgements the two cannot be told apart. This allows for
	// four retransmissions.
	oneSidedWait = 4 * time.Second
	// joinWait is the most that a direction's first segments wait for an earlier one.
	joinWait = 10 * time.Millisecond
)

const (
	// maxHeld bounds one direction's segments, and so the cost of an insertion.
	maxHeld = 1 << 14
	// segmentOverhead is a held segment's cost beyond its bytes.
	segmentOverhead = 128
	// maxSpareBytes bounds the buffers kept for the next segments to be held.
	maxSpareBytes = 2 << 20
)

// reorder is the engine's account of everything that waits.
type reorder struct {
	// waiting is the connections with a backlog, oldest first.
	waiting               list
	heldBytes, spareBytes int
	spare                 []*segment
}

// backlog is what one direction waits with, and what it waits for.
type backlog struct {
	// segments is sorted by position.
	segments []*segment
	bytes    int
	// When ackedAhead, the other side has acknowledged bytes that are not yet
	// delivered: up to firstAck since firstAckAt, and up to lastAck by now.
	ackedAhead        bool
	firstAck, lastAck uint32
	firstAckAt        moment
	firstAckPlace     place
}

func (h *half) head() *segment {
	if h.backlog == nil || len(h.segments) == 0 {
		return nil
	}
	return h.segments[0]
}

// reach is about the farthest position that the direction is known to have sent.
func (h *half) reach() uint32 {
	if h.backlog != nil && h.ackedAhead {
		return h.lastAck
	}
	return h.next
}

func (e *engine) wait(c *conn, h *half) {
	if h.backlog == nil {
		h.backlog = new(backlog)
	}
	if !c.waiting {
		c.waiting = true
		e.waiting.push(c)
	}
}

// noteAckAhead notes that s acknowledges bytes of h which have not been delivered.
func (e *engine) noteAckAhead(c *conn, h *half, s *segment) {
	e.wait(c, h)
	if !h.ackedAhead {
		h.ackedAhead = true
		h.firstAck = s.ack
		h.lastAck = s.ack
		h.firstAckAt = e.now()
		h.firstAckPlace = s.at
	} else if after(s.ack, h.lastAck) {
		h.lastAck = s.ack
	}
}

// hold keeps a copy of a segment that cannot be delivered yet.
func (e *engine) hold(c *conn, h *half, s *segment) {
	e.wait(c, h)
	at := len(h.segments)
	if at > 0 && !after(s.seq, h.segments[at-1].seq) {
		at, _ = slices.BinarySearchFunc(h.segments, s.seq+1, compareSeq)
	}
	if at > 0 {
		if twin := h.segments[at-1]; twin.seq == s.seq && twin.size >= s.size && twin.flags == s.flags {
			return
		}
	}
	kept := e.copyOf(s)
	h.segments = slices.Insert(h.segments, at, kept)
	h.bytes += kept.memory()
	e.heldBytes += kept.memory()
}

func compareSeq(s *segment, seq uint32) int { return int(int32(s.seq - seq)) }

func (s *segment) memory() int { return cap(s.data) + segmentOverhead }

func (e *engine) copyOf(s *segment) *segment {
	var kept *segment
	if last := len(e.spare) - 1; last >= 0 {
		kept = e.spare[last]
		e.spare = e.spare[:last]
		e.spareBytes -= kept.memory()
	} else {
		kept = new(segment)
	}
	room := kept.data[:0]
	if cap(room) > 2*len(s.data)+2048 {
		room = nil // it would use up the allowance for nothing
	}
	*kept = *s
	kept.data = append(room, s.data...)
	kept.held = e.now()
	return kept
}

// deliverHead delivers the first segment that a direction holds.
func (e *engine) deliverHead(c *conn, from Side) {
	h := &c.halves[from]
	s := h.segments[0]
	h.segments[0] = nil
	h.segments = h.segments[1:]
	h.bytes -= s.memory()
	e.heldBytes -= s.memory()
	e.deliver(c, from, s)
	if e.spareBytes < maxSpareBytes {
		e.spare = append(e.spare, s)
		e.spareBytes += s.memory()
	}
}

// due returns a direction's first held segment if no hole lies before it.
func (h *half) due() *segment {
	if s := h.head(); s != nil && !h.joining && (!after(s.seq, h.next) || h.finished) {
		return s
	}
	return nil
}

// drain delivers every held segment whose turn has come, and updates what the
// connection waits for.
func (e *engine) drain(c *conn) {
	a := &c.halves[Dialer]
	b := &c.halves[Listener]
	for {
		first := a.due()
		second := b.due()
		firstFree := first != nil && !c.awaits(b, first.ack)
		secondFree := second != nil && !c.awaits(a, second.ack)
		if firstFree == secondFree && first != nil && second != nil {
			// Both may go, or each claims to follow the other: the capture's order decides.
			firstFree = first.held.packets < second.held.packets
			secondFree = !firstFree
		}
		if firstFree {
			e.deliverHead(c, Dialer)
		} else if secondFree {
			e.deliverHead(c, Listener)
		} else {
			break
		}
	}
	for _, h := range [...]*half{a, b} {
		if h.backlog == nil {
			continue
		}
		if h.ackedAhead && !after(h.firstAck, h.next) {
			h.firstAck = h.lastAck
			h.firstAckAt = e.now()
			h.firstAckPlace = e.current.at
		}
		h.ackedAhead = h.ackedAhead && c.awaits(h, h.lastAck)
		if !h.ackedAhead && len(h.segments) == 0 {
			h.backlog = nil
		}
	}
	if c.waiting && a.backlog == nil && b.backlog == nil {
		c.waiting = false
		e.waiting.remove(c)
	}
}

// settle delivers what it can, and closes the connection if that was all.
func (e *engine) settle(c *conn) {
	e.drain(c)
	if c.over() {
		e.abandon(c)
	}
}
