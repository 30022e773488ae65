package gate

import (
	"bytes"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/netaddr"
)

// callOverhead is about the size of a call without its data.
const callOverhead = 256

// conn is one connection. It holds its calls until next is set.
type conn struct {
	gate   *Gate
	info   stream.Info
	opened stream.Mark
	next   stream.Stream

	calls     []func(stream.Stream)
	heldBytes int

	owner Owner
	owned bool
	// looks counts the searches for its owner, the last of which was at lookedAt.
	looks    int
	lookedAt time.Time

	// firstData is zero while it has been silent, and usedAgain
	// until it speaks at a time when the probes must have been on.
	firstData, usedAgain time.Time
	// ended is when either side closed it.
	ended  time.Time
	closed bool
	// failed is true of an attempt. Whose it was cannot be told afterwards.
	failed bool
	// greeted is true if it began with what may lead to TLS.
	greeted  bool
	samplers [2]sampler
	// tried is the version of the pool that its present samples were tried with.
	tried uint64
}

func (c *conn) Data(from stream.Side, data []byte, at stream.Mark) {
	if c.next != nil {
		c.next.Data(from, data, at)
		return
	}
	if c.firstData.IsZero() {
		c.firstData = at.Time
		c.greeted = mayLeadToTLS(data)
	}
	if c.usedAgain.IsZero() && at.Time.Sub(c.firstData) > probeDelay {
		c.usedAgain = at.Time
	}
	sampled := c.samplers[from].add(data)
	if sampled {
		c.tried = 0
	}
	kept := bytes.Clone(data)
	c.hold(len(kept), at, func(next stream.Stream) { next.Data(from, kept, at) })
}

func mayLeadToTLS(data []byte) bool {
	size, decided := netaddr.ProxyHeaderSize(data)
	return size > 0 || !decided || len(data) > 0 && data[0] == handshakeRecord
}

func (c *conn) Gap(from stream.Side, size int64, cause stream.Cause, at stream.Mark) {
	if c.next != nil {
		c.next.Gap(from, size, cause, at)
		return
	}
	c.samplers[from].pending = nil
	c.hold(0, at, func(next stream.Stream) { next.Gap(from, size, cause, at) })
}

func (c *conn) Note(note stream.Note, at stream.Mark) {
	if c.next != nil {
		c.next.Note(note, at)
		return
	}
	if note.HalfClosed != nil {
		c.ended = at.Time
	}
	c.holdNote(note, at)
}

// holdNote is apart so that only a note that is held goes to the heap.
func (c *conn) holdNote(note stream.Note, at stream.Mark) {
	c.hold(0, at, func(next stream.Stream) { next.Note(note, at) })
}

func (c *conn) Close(end stream.End, at stream.Mark) {
	if c.next != nil {
		c.next.Close(end, at)
		return
	}
	if end.How != stream.Abandoned {
		c.ended = at.Time
	}
	c.closed = true
	c.failed = end.How.Failed()
	c.calls = append(c.calls, func(next stream.Stream) { next.Close(end, at) })
}

func (c *conn) hold(size int, at stream.Mark, call func(stream.Stream)) {
	c.calls = append(c.calls, call)
	c.heldBytes += size + callOverhead
	c.gate.heldBytes += size + callOverhead
	budget.Force(size + callOverhead)
	if c.holdsTooMuch() {
		c.overflow(at)
	}
}

// holdsTooMuch spares small connections, as they would free little.
func (c *conn) holdsTooMuch() bool {
	overItsShare := c.gate.heldBytes > maxHeldInTotal && c.heldBytes > maxHeldInTotal/len(c.gate.held)
	return c.heldBytes > maxHeld || overItsShare || c.heldBytes > budget.Large && budget.Tight()
}

// release replays what was held, and passes on the rest as it comes.
func (c *conn) release(next stream.Stream) {
	c.next = next
	for _, call := range c.calls {
		call(next)
	}
	c.forget()
	c.samplers = [2]sampler{}
}

func (c *conn) forget() {
	budget.Give(c.heldBytes)
	c.gate.heldBytes -= c.heldBytes
	c.heldBytes = 0
	c.calls = nil
}

// leftOut is where another process's connection goes.
type leftOut struct{}

func (leftOut) Data(stream.Side, []byte, stream.Mark)             {}
func (leftOut) Gap(stream.Side, int64, stream.Cause, stream.Mark) {}
func (leftOut) Note(stream.Note, stream.Mark)                     {}
func (leftOut) Close(stream.End, stream.Mark)                     {}
