package capture

import (
	"sync"
	"time"

	"kafkatap/decode/stream"
)

// ackWait is how long bytes may go unacknowledged before a Stream is told of
// it. Delayed acknowledgements take up to 200 ms.
const ackWait = 500 * time.Millisecond

// flight follows what one side has sent and the other has acknowledged, in the
// order of the capture, whether or not the bytes can be delivered yet.
type flight struct {
	// sent and acked are the highest positions seen. They are valid when placed.
	sent, acked uint32
	placed      bool
	// sends[:sendCount] says when the unacknowledged bytes were first sent.
	// When it is full, the last entry stands for the later segments too.
	sendCount uint8
	sends     [4]send
	// lastSize and lastSentAt describe the latest new segment.
	lastSize   uint32
	lastSentAt int64
	// releasedAt is when a small segment was last acknowledged late.
	releasedAt int64
	// lastPacket counts the capture's packets up to this side's latest. It is
	// 0 while the capture holds only the other direction.
	lastPacket int64
	// resending is about this side's data, and zeroWindow about its reading.
	resending, zeroWindow *episode
}

// health is what only a connection with a Stream needs, so that a flood of
// attempts does not pay for it.
type health struct {
	flights [2]flight
	closing
	// windows is zero until a window is not: hand-made captures leave it blank.
	windows uint16
	// speaker sent the latest data, and has had the turn since turnStart.
	speaker   Side
	turnStart time.Duration
	// reported is what the Stream was last told.
	reported delivery
}

// nobody is the speaker before any data.
const nobody Side = 2

var healths = sync.Pool{New: func() any { return new(health) }}

func (c *conn) attachHealth() {
	c.health = healths.Get().(*health)
	*c.health = health{speaker: nobody}
	c.halves[Dialer].flight = &c.flights[Dialer]
	c.halves[Listener].flight = &c.flights[Listener]
}

func (c *conn) detachHealth() {
	healths.Put(c.health)
	c.health = nil
	c.halves[Dialer].flight = nil
	c.halves[Listener].flight = nil
}

type send struct {
	seq  uint32
	time int64
}

func (f *flight) place(seq uint32) {
	f.sent = seq
	f.acked = seq
	f.placed = true
}

// placeNear starts a flight where the handshake left it, or else at seq.
func (h *half) placeNear(seq uint32) {
	if h.known || h.expected {
		seq = h.first
	}
	h.place(seq)
}

func (f *flight) outstanding() bool { return after(f.sent, f.acked) }

// firstSent returns when an unacknowledged position was first sent.
func (f *flight) firstSent(seq uint32) int64 {
	i := 0
	for i+1 < int(f.sendCount) && !after(f.sends[i+1].seq, seq) {
		i++
	}
	return f.sends[i].time
}

// addSend notes the time of the bytes that follow sent, while earlier ones are outstanding.
func (f *flight) addSend(time int64) {
	for f.sendCount > 1 && !after(f.sends[1].seq, f.acked) {
		f.sends = [...]send{f.sends[1], f.sends[2], f.sends[3], {}}
		f.sendCount--
	}
	if int(f.sendCount) < len(f.sends) {
		f.sends[f.sendCount] = send{f.sent, time}
		f.sendCount++
	}
}

// followAck takes the acknowledgement in s of the data that side has sent.
func (e *engine) followAck(c *conn, side Side, s *segment) {
	h := &c.halves[side]
	if !h.placed {
		h.placeNear(s.ack)
	}
	if s.ack-h.acked > window {
		return
	}
	h.acked = s.ack
	if s.size == 0 && s.ack == h.sent && h.lastSize > 0 && h.lastSize < smallSegment && s.at.time-h.lastSentAt >= int64(slowAck) {
		h.releasedAt = s.at.time
	}
	if h.resending != nil && !after(h.resending.until, s.ack) {
		e.endRetransmission(c, side, true, &s.at)
	}
}

// followData takes a segment that has a payload.
func (e *engine) followData(c *conn, from Side, s *segment) {
	h := &c.halves[from]
	if s.seq != h.sent || !h.placed {
		if !h.placed {
			h.placeNear(s.seq)
		}
		if !near(s.seq, h.sent) {
			h.place(s.seq)
		}
		if !after(s.seq+s.size, h.sent) {
			e.followResend(c, from, s)
			return
		}
	}
	if c.halves[from.Other()].lastPacket == 0 {
		// Without acknowledgements, new data is the only sign that the old arrived.
		h.acked = s.seq
		e.endRetransmission(c, from, true, &s.at)
	}
	if h.releasedAt != 0 {
		e.checkSlowSegment(c, from, s)
	}
	if h.outstanding() {
		h.addSend(s.at.time)
	} else {
		h.sends[0].time = s.at.time
		h.sendCount = 1
	}
	h.sent = s.seq + s.size
	h.lastSize = s.size
	h.lastSentAt = s.at.time
	if c.speaker != from {
		c.speaker = from
		c.turnStart = e.clock
	}
}

// delivery is a stream.Delivery in a form that is cheap to keep and compare.
type delivery struct {
	known                 bool
	unacked, lost, unseen [2]bool
	since                 [2]int64
}

var allAcked = delivery{known: true}

// allDelivered is shared, so that a healthy connection allocates no note.
var allDelivered = &stream.Delivery{}

// reportDelivery tells the Stream what has changed. Bytes that were sent after
// the time limit are left out: their acknowledgement is not due yet.
func (e *engine) reportDelivery(c *conn, limit int64) {
	now := allAcked
	for side := range Side(2) {
		h := &c.halves[side]
		peer := &c.halves[side.Other()]
		now.unseen[side] = c.hasUnseen(side)
		if h.outstanding() && h.firstSent(h.acked) <= limit {
			now.unacked[side] = true
			now.since[side] = h.firstSent(h.acked)
			// Silence proves nothing: some captures leave out bare acknowledgements.
			now.lost[side] = h.resending != nil || peer.zeroWindow != nil || peer.reset
		}
		if !now.lost[side] && (c.acks != trusted || peer.lastPacket == 0) {
			now.unacked[side] = true
			now.since[side] = c.opened.time
		}
	}
	e.tellDelivery(c, now)
}

func (e *engine) tellDelivery(c *conn, now delivery) {
	if now == c.reported {
		return
	}
	c.reported = now
	note := allDelivered
	if now != allAcked {
		note = &stream.Delivery{Lost: now.lost, Unseen: now.unseen}
		for side, unacked := range now.unacked {
			if unacked {
				note.UnackedSince[side] = time.Unix(0, now.since[side]).UTC()
			}
		}
	}
	at := e.present()
	c.stream.Note(Note{Delivery: note}, at.mark())
}

// isSettled reports whether a connection has nothing in flight and no trouble,
// as most have at most times.
func (c *conn) isSettled() bool {
	return c.acks == trusted && !c.waiting && !c.closeSeen && c.flights[Dialer].isSettled() && c.flights[Listener].isSettled()
}

func (f *flight) isSettled() bool {
	return f.sent == f.acked && f.lastPacket != 0 && f.resending == nil && f.zeroWindow == nil
}

// hasUnseen reports whether a side may have got bytes across that the Stream has not had.
func (c *conn) hasUnseen(side Side) bool {
	h := &c.halves[side]
	if h.lastPacket == 0 {
		// A peer that sends the same bytes again hears nothing either.
		return c.halves[side.Other()].resending == nil
	}
	const finSize = 1
	if h.placed && after(h.acked, h.sent+finSize) {
		return true
	}
	return h.backlog != nil && (h.ackedAhead || h.due() != nil || c.acks != trusted)
}

// reviewActive runs the timers of the connections that have lately had a packet.
func (e *engine) reviewActive() {
	for c := e.active.first; c != nil; {
		following := c.links[activeLane].next
		e.review(c)
		c = following
	}
}

func (e *engine) review(c *conn) {
	if c.isSettled() {
		e.tellDelivery(c, allAcked)
		e.deactivate(c)
		return
	}
	limit := e.latest - int64(ackWait)
	pending := c.waiting
	for side := range Side(2) {
		h := &c.halves[side]
		unreported := e.reviewEpisodes(c, side)
		pending = pending || unreported || h.outstanding() && h.firstSent(h.acked) > limit
	}
	if c.closeSeen && e.reviewClose(c) {
		pending = true
	}
	if c.stream == nil {
		return
	}
	e.reportDelivery(c, limit)
	if !pending {
		e.deactivate(c)
	}
}

func (e *engine) deactivate(c *conn) {
	if c.active {
		c.active = false
		e.active.remove(c)
	}
}
