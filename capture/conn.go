package capture

import (
	"math"
	"net/netip"
	"time"
)

// TCP's flags.
const (
	flagFIN = 1 << iota
	flagSYN
	flagRST
	flagPSH
	flagACK
)

const (
	// retryGap tells a SYN that was sent again from one captured twice.
	retryGap = 200 * time.Millisecond
	// unansweredWait is the silence after which a lone SYN counts as failed
	// when watching stops: by then it would have been sent again twice.
	unansweredWait = 3 * time.Second
)

// conn is one TCP connection, from its first SYN until it is forgotten.
type conn struct {
	ends [2]endpoint
	// dialled is the host:port that its first packet came with, if any.
	dialled string
	// stream is nil until the connection is established, and after its end.
	stream Stream
	halves [2]half

	state *list
	// listed is when it last went to the back of its state's list.
	listed time.Duration
	links  [3]links

	opened, closed place
	// by and reset describe the first FIN or RST. They are valid when ending.
	by            Side
	ending, reset bool

	// askerLeft is true once it has ended because the side that asks closed it.
	askerLeft bool

	fromStart, retried, waiting, active bool
	acks                                trust
	// health is nil unless it has a stream.
	*health
}

// route gives a segment to its connection, and follows the handshakes.
func (e *engine) route(src, dst endpoint, s *segment) {
	c, from := e.find(src, dst)
	if c != nil && c.stream != nil && s.flags&flagSYN == 0 {
		if c.listed != e.clock && e.clock-c.listed >= min(tickInterval, e.opts.IdleTimeout/16) {
			e.move(c, c.state)
		}
		e.receive(c, from, s)
		return
	}
	if c != nil && e.supersedes(c, from, s) {
		e.abandon(c)
		e.forget(c)
		c = nil
	}
	if c == nil {
		c, from = e.begin(src, dst, s)
		if c == nil {
			return
		}
	}
	if s.flags&flagSYN != 0 {
		s.seq++
	}
	if c.state == &e.attempts {
		e.handshake(c, from, s)
	}
	switch h := &c.halves[from]; {
	case c.stream != nil:
		if s.flags&flagSYN != 0 && !h.known {
			h.start(s.seq)
		}
		e.receive(c, from, s)
	case c.state == &e.closed && s.size > 0 && s.flags&flagRST == 0 && after(s.seq+s.size, h.next):
		e.stats.Skipped.Late++
	}
}

// supersedes reports whether a segment belongs to a new connection between
// the same two ports.
func (e *engine) supersedes(c *conn, from Side, s *segment) bool {
	h := &c.halves[from]
	over := c.state == &e.closed
	switch {
	case s.flags&flagRST != 0:
		return false
	case s.flags&flagSYN == 0:
		// A connection that timed out may speak again, but nobody reads an
		// answer to a side that has left.
		resumed := !c.over() && !c.askerLeft && !h.finished && (!h.known || after(s.seq+s.size, h.next))
		return over && s.size > 0 && (resumed || h.known && !near(s.seq, h.next))
	case !h.known:
		// The answer may be late, or the opening captured out of order.
		return over || s.flags&flagACK == 0 && s.seq+1 != h.first
	case s.seq+1 != h.first:
		return true
	}
	// The same SYN after a whole conversation is a capture played twice.
	return over && s.flags&flagACK == 0 && h.next-h.first > 1
}

// begin starts a connection at a SYN or at data. Anything else is a stray.
func (e *engine) begin(src, dst endpoint, s *segment) (*conn, Side) {
	syn := s.flags&flagSYN != 0
	ports := len(e.opts.Ports) > 0
	from := Dialer
	dialer := src
	listener := dst
	if syn && s.flags&flagACK != 0 || !syn && ports && !e.opts.hasPort(dst.port) {
		from = Listener
		dialer = dst
		listener = src
	}
	if ports && !e.opts.hasPort(listener.port) ||
		len(e.opts.Hosts) > 0 && !e.opts.hasHost(src.addr()) && !e.opts.hasHost(dst.addr()) ||
		e.ignore != nil && e.ignore(src.addrPort(), dst.addrPort()) {
		e.stats.Skipped.Filtered++
		return nil, from
	}
	if s.flags&flagRST != 0 || !syn && (s.size == 0 || s.isProbe()) {
		return nil, from
	}
	c := e.add(dialer, listener)
	c.fromStart = syn
	c.dialled = e.dialled
	return c, from
}

// handshake takes a segment of a connection that is not yet announced.
func (e *engine) handshake(c *conn, from Side, s *segment) {
	dialer := &c.halves[Dialer]
	switch {
	case s.flags&flagRST != 0 && from == Listener:
		c.ending = true
		c.halves[Listener].reset = true
		e.announce(c)
		e.end(c, End{How: Refused}, &s.at)
	case s.flags&flagRST != 0:
		e.abandon(c)
	case s.flags&(flagSYN|flagACK) == flagSYN && s.size == 0:
		dialer.start(s.seq)
		c.retried = c.retried || e.clock-c.listed >= retryGap
	default:
		if s.flags&flagSYN != 0 && from == Listener && !dialer.known {
			dialer.expect(s.ack)
		}
		e.announce(c)
	}
}

func (e *engine) announce(c *conn) {
	e.stats.Connections++
	c.attachHealth()
	e.move(c, &e.open)
	c.stream = e.sink.Open(Info{
		Addrs:     [2]netip.AddrPort{c.ends[Dialer].addrPort(), c.ends[Listener].addrPort()},
		FromStart: c.fromStart,
		Target:    c.dialled,
		Expected:  len(e.opts.Ports) > 0,
	}, c.opened.mark())
}

// receiveClose takes a FIN or a reset, in its place in the stream.
func (e *engine) receiveClose(c *conn, from Side, s *segment) {
	reset := s.flags&flagRST != 0
	if !c.ending {
		c.ending = true
		c.by = from
		c.reset = reset
		c.closed = s.at
		e.move(c, &e.closing)
	}
	h := &c.halves[from]
	if reset {
		h.reset = true
	} else if !h.finished {
		h.finished = true
		h.next++
	}
}

// over reports whether nothing more can come.
func (c *conn) over() bool {
	a := &c.halves[Dialer]
	b := &c.halves[Listener]
	return c.ending && (a.reset || b.reset || a.finished && b.finished)
}

// abandon ends a connection in any state, after delivering what it holds.
func (e *engine) abandon(c *conn) {
	if c.state == &e.attempts {
		if c.retried || e.clock-c.listed >= unansweredWait {
			e.announce(c)
			at := e.present()
			at.time = min(at.time, c.opened.time+int64(attemptWait))
			e.end(c, End{How: TimedOut}, &at)
		} else {
			e.move(c, &e.closed)
		}
		return
	}
	if c.stream == nil {
		return
	}
	e.release(c, PacketLoss)
	if c.ending {
		e.end(c, End{How: Closed, By: c.by, Reset: c.reset}, &c.closed)
	} else {
		e.end(c, End{How: Abandoned}, &e.current.at)
	}
}

func (e *engine) end(c *conn, end End, at *place) {
	if !end.How.Failed() {
		e.reportDelivery(c, math.MaxInt64)
		for side := range Side(2) {
			e.endRetransmission(c, side, false, at)
			e.endZeroWindow(c, side, false, at)
		}
	}
	c.askerLeft = c.askerClosed && !c.halfClosed
	c.detachHealth()
	e.deactivate(c)
	c.stream.Close(end, at.mark())
	c.stream = nil
	e.move(c, &e.closed)
}
