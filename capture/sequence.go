package capture

// window is the farthest that a sequence number may lie from the expected one
// and still be taken as part of the same flight of data.
const window = 32 << 20

// after compares sequence numbers, which wrap.
func after(a, b uint32) bool { return int32(a-b) > 0 }
func near(a, b uint32) bool  { return a-b+window <= 2*window }

// segment is one TCP packet.
type segment struct {
	seq, ack uint32
	// size is the payload's length on the wire. The snap length may have left
	// less than that in data.
	size  uint32
	flags byte
	// window is as it is on the wire: only whether it is zero matters.
	window uint16
	data   []byte
	at     place
	// held is when it began to wait.
	held moment
}

// isProbe spots a keep-alive's one byte when there is no position to compare with.
func (s *segment) isProbe() bool {
	return s.size == 1 && s.flags&(flagPSH|flagFIN) == 0 && (len(s.data) == 0 || s.data[0] == 0)
}

// trust is what a connection's acknowledgement numbers have proved to be
// worth. Hand-made and edited captures often have meaningless ones.
type trust uint8

const (
	unproven trust = iota
	trusted
	disproved
)

// half is one direction of a connection.
type half struct {
	// first and next are the positions of the first byte and of the next to
	// deliver. They are valid when known. When only expected, first is what
	// the other side has acknowledged.
	first, next     uint32
	known, expected bool
	finished, reset bool
	// joining is the moment after a direction is first seen in mid-stream, when
	// its segments are held in case an earlier one is about to follow.
	joining bool
	// gapFromAck says that the bytes from gapStart to next were declared lost only
	// because of an acknowledgement.
	gapFromAck bool
	gapStart   uint32
	// finMissed says that the position at next was taken for a FIN that the
	// capture missed.
	finMissed bool
	// backlog is nil while nothing waits.
	*backlog
	// flight is nil unless the connection has a Stream.
	*flight
}

func (h *half) start(seq uint32) {
	h.first = seq
	h.next = seq
	h.known = true
}

func (h *half) expect(seq uint32) {
	if !h.expected && seq != 0 {
		h.first = seq
		h.expected = true
	}
}

// receive takes a segment of an established connection.
func (e *engine) receive(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	peer := &c.halves[from.Other()]
	if !c.active {
		c.active = true
		e.active.push(c)
	}
	h.lastPacket = e.stats.Packets
	c.windows |= s.window
	if (s.ack != peer.acked || !peer.placed) && s.flags&flagACK != 0 {
		e.followAck(c, from.Other(), s)
	}
	if s.window == 0 || h.zeroWindow != nil {
		e.followWindow(c, from, s)
	}
	if s.size > 0 && s.flags&flagRST == 0 {
		e.followData(c, from, s)
	}
	if s.flags&flagACK == 0 {
		s.ack = peer.next
	} else if s.ack != peer.next || !peer.known {
		e.acknowledged(c, peer, s)
	} else if c.acks == unproven {
		c.acks = trusted
	}
	if peer.joining && (s.size > 0 || s.flags&(flagFIN|flagRST) != 0 || after(s.ack, peer.first)) {
		peer.joining = false
		e.drain(c)
	}
	switch {
	case s.size == 0 && s.flags&(flagFIN|flagRST) == 0:
	case (s.seq != h.next || !h.known || s.flags&flagRST != 0) && !e.locate(c, from, s):
	case after(s.seq, h.next) || h.joining || c.awaits(peer, s.ack):
		e.hold(c, h, s)
	default:
		e.deliver(c, from, s)
	}
	if c.waiting || c.ending {
		e.drain(c)
		e.followClose(c, from, s)
		if c.over() {
			e.abandon(c)
		}
		e.enforceLimits(c)
	}
}

// awaits reports whether ack covers bytes of h that were not yet delivered.
func (c *conn) awaits(h *half, ack uint32) bool {
	return after(ack, h.next) && c.acks == trusted && h.plausible(ack)
}

func (h *half) plausible(ack uint32) bool {
	if !h.known || h.finished || h.finMissed && ack == h.next+1 {
		return false
	}
	// Zero is mostly a field left blank, unless the numbers are about to wrap.
	return near(ack, h.reach()) && (ack != 0 || ack-h.next <= 1<<16)
}

// acknowledged learns from a segment how far the other side has sent.
func (e *engine) acknowledged(c *conn, h *half, s *segment) {
	switch {
	case !h.known:
		h.expect(s.ack)
	case c.awaits(h, s.ack):
		e.noteAckAhead(c, h, s)
	}
}

// locate places a segment that is not simply the next, and reports whether it
// has anything new.
func (e *engine) locate(c *conn, from Side, s *segment) bool {
	h := &c.halves[from]
	if s.flags&flagRST != 0 {
		// Its payload is not data, and its position often not meant.
		s.data = nil
		s.size = 0
		if !h.known {
			h.start(s.seq)
		}
		if !after(s.seq, h.next+1) || !near(s.seq, h.next) || h.finished {
			s.seq = h.next
		}
		return true
	}
	switch {
	case !h.known && s.isProbe() && (!h.expected || s.seq != h.first):
		return false
	case !h.known && h.expected && s.seq-h.first <= window:
		if s.seq == h.first && c.acks == unproven {
			c.acks = trusted
		}
		h.start(h.first)
	case !h.known:
		h.start(s.seq)
		h.joining = true
		e.nextSweep = min(e.nextSweep, e.clock+joinWait)
	case after(s.seq, h.next):
		return !h.finished
	case h.joining && near(s.seq, h.next) && !s.isProbe():
		h.start(s.seq)
	case !near(s.seq, h.next):
		// The ports were used again, and the new opening was not captured.
		if s.size == 0 {
			return false
		}
		e.release(c, PacketLoss)
		e.restart(c, from, s)
		h.first = s.seq
	case h.gapFromAck && !after(h.gapStart, s.seq) && s.size > 0 && !s.isProbe():
		c.acks = disproved
		e.restart(c, from, s)
	case after(s.seq+s.size, h.next) || s.seq+s.size == h.next && s.flags&flagFIN != 0:
	default:
		if !c.fromStart && after(h.first, s.seq) && h.next-h.first < window && !s.isProbe() {
			e.stats.Skipped.Late++
		}
		return false
	}
	return true
}

// restart makes a direction continue from s, however far that is from next.
func (e *engine) restart(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	h.next = s.seq
	h.gapFromAck = false
	h.finished = false
	c.stream.Gap(from, 0, PacketLoss, s.at.mark())
}

// deliver passes on what is new in a segment that starts at or before next.
func (e *engine) deliver(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	if old := h.next - s.seq; old < s.size && !h.finished {
		h.next = s.seq + s.size
		h.gapFromAck = false
		h.finMissed = false
		captured := uint32(len(s.data))
		if old < captured {
			c.stream.Data(from, s.data[old:], s.at.mark())
		}
		if captured < s.size {
			e.snapped++
			c.stream.Gap(from, int64(s.size-max(old, captured)), SnapLength, s.at.mark())
		}
	}
	if s.flags&(flagFIN|flagRST) != 0 {
		e.receiveClose(c, from, s)
	}
}
