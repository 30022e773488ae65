package gate

import (
	"time"

	"kafkatap/decode/stream"
)

const (
	// lookInterval separates the two searches for an owner.
	lookInterval = 500 * time.Millisecond
	// probeDelay is ample time to set probes, or to see a whole record.
	probeDelay = time.Second
	// keysWait is how long keys may take once their connection has been used.
	keysWait = 10 * time.Second
	// lastWait is the same once it has ended, or if its process has no source of keys yet.
	lastWait = 3 * time.Second
	// refusedRecords is the most that a client sends, encrypted, in a handshake that it ends.
	refusedRecords = 2
)

func (c *conn) needsLook() bool {
	return c.next == nil && !c.owned && (c.looks == 0 || c.looks == 1 && c.gate.now.Sub(c.lookedAt) >= lookInterval)
}

func (c *conn) records() uint64 { return c.samplers[0].count + c.samplers[1].count }

// mayBeTLS is true until the bytes say otherwise.
func (c *conn) mayBeTLS() bool {
	switch {
	case c.firstData.IsZero():
		return !c.closed
	case c.info.FromStart:
		return c.greeted
	}
	return c.records() > 0 || c.gate.now.Sub(c.firstData) < probeDelay && c.heldBytes < 4*maxRecord
}

// review lets the connection go if its fate is clear, or if this is the last chance.
func (c *conn) review(last bool) {
	if !c.owned && c.ended.IsZero() && !last {
		if c.looks > 1 {
			c.reviewUnowned()
		}
		return
	}
	if c.mayBeTLS() {
		found := c.findKeys()
		if found || !last && c.keepWaiting() {
			return
		}
	}
	c.passOn()
}

// reviewUnowned allows for a capture that has fallen behind. By the time of the
// looks, a process may have closed the connection, and only a key shows whose it was.
func (c *conn) reviewUnowned() {
	if c.info.FromStart && c.mayBeTLS() {
		young := c.gate.now.Sub(c.opened.Time) < keysWait && c.heldBytes < 4*maxRecord
		if c.findKeys() || young {
			return
		}
	}
	c.leaveOut()
}

// keepWaiting asks for the keys, and reports whether they may still come.
func (c *conn) keepWaiting() bool {
	since := c.gate.now.Sub
	if c.closed || !c.ended.IsZero() {
		return !c.ended.IsZero() && c.records() > 0 && since(c.ended) < lastWait
	}
	if c.firstData.IsZero() {
		return true
	}
	// The probes that saw a connection start need no help.
	urgent := !c.info.FromStart || since(c.firstData) > probeDelay/2
	possible := c.gate.processes.Want(c.owner, urgent)
	switch {
	case !possible:
		return since(c.firstData) < lastWait
	case c.info.FromStart && (c.samplers[0].count == 0 || c.samplers[1].count == 0):
		// Its handshake may hang, which must be shown.
		return since(c.firstData) < keysWait
	}
	// An idle connection gives its keys at its next use.
	return c.usedAgain.IsZero() || since(c.usedAgain) < keysWait
}

// passOn lets a connection go without keys.
func (c *conn) passOn() {
	if c.owned && c.mayBeTLS() && c.records() > refusedRecords || c.owned && !c.info.FromStart && c.records() > 0 {
		c.gate.processes.Missed(c.named())
	}
	// Had a short TLS connection been theirs, a key would have opened it.
	conversed := c.mayBeTLS() && c.samplers[stream.Dialer].count > refusedRecords
	mayBeTheirs := c.info.FromStart && !c.ended.IsZero() && !conversed && c.gate.owners.MayHaveDialled(c.info)
	if c.owned || mayBeTheirs || c.failed {
		c.release(c.gate.Sink.Open(c.named(), c.opened))
	} else {
		c.leaveOut()
	}
}

func (c *conn) leaveOut() {
	c.gate.processes.LeaveOut()
	c.release(leftOut{})
}

func (c *conn) named() stream.Info {
	info := c.info
	info.PID = c.owner.PID
	info.Process = c.owner.Name
	return info
}

// overflow makes room. A connection that still waits for keys loses what was held.
func (c *conn) overflow(at stream.Mark) {
	if c.looks == 0 {
		c.gate.look()
	}
	c.review(!c.owned)
	if c.next != nil {
		return
	}
	c.forget()
	c.calls = append(c.calls, func(next stream.Stream) {
		next.Gap(stream.Dialer, 0, stream.Limit, at)
		next.Gap(stream.Listener, 0, stream.Limit, at)
	})
}
