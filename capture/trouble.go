package capture

import (
	"time"

	"kafkatap/decode/stream"
)

const (
	// duplicateWait tells a retransmission from a packet that was captured
	// twice, as with -i any or a mirror port. Quicker recoveries, and shorter
	// zero windows, are TCP's normal course.
	duplicateWait = 20 * time.Millisecond
	// longEpisode is when trouble is reported although it is not over.
	longEpisode = time.Second
	// A sender with Nagle's algorithm holds its next bytes until a smallSegment
	// is acknowledged, which takes a slowAck, and sends them within releaseWait.
	smallSegment = 1200
	slowAck      = 30 * time.Millisecond
	releaseWait  = 10 * time.Millisecond
)

// episode is a retransmission or a zero window that is not over yet.
type episode struct {
	// first is its start as a packet time, and firstClock on the engine's clock.
	first      int64
	firstClock time.Duration
	reported   bool

	// The rest describes a retransmission. It is over once until is
	// acknowledged. Bytes from limit on were first sent after it began.
	until, limit   uint32
	count, largest int64
	lastSeq        uint32
	lastAt         int64
}

// followResend takes a segment whose position was passed before. At the sender
// it is a second copy; at the receiver it fills a hole.
func (e *engine) followResend(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	end := s.seq + s.size
	if !after(end, h.acked) || s.isProbe() || c.halves[from.Other()].zeroWindow != nil || c.acks == disproved {
		return
	}
	const wait = int64(duplicateWait)
	first := h.firstSent(s.seq)
	// A sender repeats the oldest segment, or after a silence the newest.
	timedOut := !after(s.seq, h.acked) && s.at.time-first >= wait || s.at.time-h.lastSentAt >= wait
	ep := h.resending
	switch {
	case ep == nil && !timedOut:
		return
	case ep == nil:
		ep = &episode{first: first, firstClock: e.clock - time.Duration(s.at.time-first), until: end, limit: h.sent}
		h.resending = ep
	case s.seq == ep.lastSeq && s.at.time-ep.lastAt < wait, !timedOut && after(end, ep.limit):
		return
	case ep.count == 0:
		ep.largest = 0 // it was the size of the hole
	}
	ep.count++
	ep.largest = max(ep.largest, int64(s.size))
	ep.lastSeq = s.seq
	ep.lastAt = s.at.time
	if after(end, ep.until) {
		ep.until = end
	}
}

// lostInNetwork reports whether the receiver lacks the bytes of a side's first
// hole too: it has spoken since, and asks for just those.
func (e *engine) lostInNetwork(c *conn, side Side) bool {
	h := &c.halves[side]
	head := h.head()
	if head == nil || !after(head.seq, h.next) || h.ackedAhead || c.acks != trusted {
		return false
	}
	asksForHole := h.acked == h.next || h.resending != nil && after(h.next, h.acked)
	return asksForHole && c.halves[side.Other()].lastPacket > head.held.packets && e.clock-head.held.clock >= retryGap
}

// followWindow takes a segment whose window is zero, or that follows one.
func (e *engine) followWindow(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	switch {
	case s.flags&(flagSYN|flagFIN|flagRST) != 0:
	case s.window != 0:
		e.endZeroWindow(c, from, true, &s.at)
	case h.zeroWindow == nil && c.windows != 0:
		h.zeroWindow = &episode{first: s.at.time, firstClock: e.clock}
	}
}

// checkSlowSegment takes the first new segment after a late acknowledgement.
func (e *engine) checkSlowSegment(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	released := s.at.time-h.releasedAt <= int64(releaseWait)
	h.releasedAt = 0
	if released && s.seq == h.next {
		held := &episode{first: h.lastSentAt}
		c.reportEpisode(stream.SlowSegment, from, held, s.at.time, true, &s.at)
	}
}

// reviewEpisodes reports a side's trouble once it has lasted, and says whether
// any has not lasted that long yet.
func (e *engine) reviewEpisodes(c *conn, side Side) (unreported bool) {
	h := &c.halves[side]
	if h.resending == nil && e.lostInNetwork(c, side) {
		head := h.head()
		h.resending = &episode{first: head.at.time, firstClock: head.held.clock, until: head.seq, limit: h.sent, largest: int64(head.seq - h.next)}
	}
	if ep := h.resending; ep != nil && !ep.reported {
		lasted := e.clock - ep.firstClock
		if c.halves[side.Other()].lastPacket == 0 {
			// Only the next retransmission shows that the last one failed.
			lasted = time.Duration(ep.lastAt - ep.first)
		} else {
			unreported = lasted < longEpisode
		}
		e.reportIfLong(c, stream.Retransmission, side, ep, lasted)
	}
	if ep := h.zeroWindow; ep != nil && !ep.reported {
		e.reportIfLong(c, stream.ZeroWindow, side, ep, e.clock-ep.firstClock)
		unreported = unreported || !ep.reported
	}
	return unreported
}

func (e *engine) reportIfLong(c *conn, trouble stream.Trouble, side Side, ep *episode, lasted time.Duration) {
	if lasted >= longEpisode {
		ep.reported = true
		at := e.present()
		c.reportEpisode(trouble, side, ep, ep.first+int64(lasted), false, &at)
	}
}

func (e *engine) endRetransmission(c *conn, side Side, recovered bool, at *place) {
	h := &c.halves[side]
	ep := h.resending
	if ep == nil {
		return
	}
	h.resending = nil
	last := at.time
	if c.halves[side.Other()].lastPacket == 0 {
		last = ep.lastAt
	}
	// A hole that is acknowledged without being filled was the capture's after all.
	if ep.count > 0 || ep.reported || !recovered {
		c.reportEpisode(stream.Retransmission, side, ep, last, recovered, at)
	}
}

func (e *engine) endZeroWindow(c *conn, side Side, recovered bool, at *place) {
	h := &c.halves[side]
	ep := h.zeroWindow
	h.zeroWindow = nil
	if ep != nil && (ep.reported || at.time-ep.first >= int64(duplicateWait)) {
		c.reportEpisode(stream.ZeroWindow, side, ep, at.time, recovered, at)
	}
}

func (c *conn) reportEpisode(trouble stream.Trouble, from Side, ep *episode, last int64, recovered bool, at *place) {
	c.stream.Note(Note{Network: &stream.Network{
		Trouble:   trouble,
		From:      from,
		First:     time.Unix(0, ep.first).UTC(),
		Duration:  time.Duration(max(last-ep.first, 0)),
		Count:     ep.count,
		Bytes:     ep.largest,
		Recovered: recovered,
	}}, at.mark())
}
