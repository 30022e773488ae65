package zookeeper

import (
	"slices"
	"time"

	"kafkatap/decode/stream"
)

const (
	// MaxWaiting bounds the requests that wait on one connection. A server takes
	// 1000 at a time, and a controller sends a few thousand ahead.
	MaxWaiting = 1 << 14
	// longestWait is far more than a client waits before it drops the connection.
	longestWait = 2 * time.Minute
	// waitingOverhead is about what a waiting request costs besides its bytes.
	waitingOverhead = 256
	// maxCommandReply is how much is kept of the reply to a four-letter word.
	maxCommandReply = 64 << 10
)

// CutOff is the cause of the gap left by a frame that was unfinished at the end.
const CutOff stream.Cause = "cut_off"

// Pair is a request with its reply, either of which may be missing.
type Pair struct {
	Op             Op
	Request, Reply Frame
	// Lossy is true if a missing reply may only be missing from the capture.
	Lossy bool
}

// Output receives what a Conn finds.
type Output interface {
	// Pair hands over a pair for good. at is when it was complete, or given up.
	Pair(p Pair, at stream.Mark)
	Gap(fromServer bool, cause stream.Cause, size int64, detail string, at stream.Mark)
	Unframed(fromServer bool, detail string, at stream.Mark)
	// Charge counts bytes as held. If they do not fit it counts nothing, and says why.
	Charge(size int) (refusal string)
	// Release gives back what was charged.
	Release(size int)
}

// Conn follows a connection between a client and a server.
type Conn struct {
	out               Output
	requests, replies framer
	// waiting is in the order of sending.
	waiting []Pair
	// command is set on a connection that carries a four-letter word.
	command *Pair
	// asked and answered are true once that side has sent a frame.
	asked, answered bool
	overflowed      bool
	// lostAt is when replies were last lost.
	lostAt time.Time
}

// NewConn starts on a connection. Unless it is fromStart, its first bytes may be
// the middle of a frame.
func NewConn(out Output, fromStart bool) *Conn {
	c := &Conn{out: out}
	c.requests = framer{conn: c}
	c.replies = framer{conn: c, fromServer: true}
	if !fromStart {
		c.requests.startSeeking(stream.JoinedLate)
		c.replies.startSeeking(stream.JoinedLate)
	}
	return c
}

func (c *Conn) framer(fromServer bool) *framer {
	if fromServer {
		return &c.replies
	}
	return &c.requests
}

// Data takes the next bytes of one side.
func (c *Conn) Data(fromServer bool, data []byte, at stream.Mark) {
	f := c.framer(fromServer)
	isFirst := !fromServer && !c.asked && !f.seeking && f.missing == 0 && len(f.head) == 0
	if c.command == nil && isFirst && MatchCommand(data) != No {
		c.command = &Pair{Op: Command}
	}
	switch {
	case c.command == nil:
		f.data(data, at)
	case fromServer:
		c.addText(&c.command.Reply, data, at)
	default:
		c.addText(&c.command.Request, data, at)
	}
}

func (c *Conn) addText(f *Frame, data []byte, at stream.Mark) {
	kept := data[:min(len(data), maxCommandReply-len(f.Raw))]
	if !f.Partial && c.out.Charge(len(kept)) == "" {
		f.Raw = append(f.Raw, kept...)
	}
	f.Size += len(data)
	f.Partial = f.Partial || f.Size > len(f.Raw)
	f.At = at
}

// Gap takes bytes that were not seen. A size of zero is not known.
func (c *Conn) Gap(fromServer bool, size int64, cause stream.Cause, at stream.Mark) {
	c.out.Gap(fromServer, cause, size, "", at)
	if c.command != nil {
		c.command.Reply.Partial = true
		return
	}
	lostFrames := c.framer(fromServer).gap(size, cause)
	if lostFrames && fromServer {
		c.loseReplies(at)
	}
}

// loseReplies gives up on the pings: all have one xid, so the next reply would
// be paired with the wrong one, and so would each after it.
func (c *Conn) loseReplies(at stream.Mark) {
	c.lostAt = at.Time
	c.giveUp(len(c.waiting), at, func(p *Pair) bool { return p.Op == Ping })
}

// Close reports what still waits. unseen says that replies may have been missed.
func (c *Conn) Close(unseen bool, at stream.Mark) {
	if c.command != nil {
		c.out.Release(len(c.command.Request.Raw) + len(c.command.Reply.Raw))
		c.out.Pair(*c.command, at)
		return
	}
	c.requests.finish(at)
	c.replies.finish(at)
	if unseen {
		c.lostAt = at.Time
	}
	c.giveUp(len(c.waiting), at, func(*Pair) bool { return true })
}

// matchFrame finds the way back into a stream.
func (c *Conn) matchFrame(fromServer bool, b []byte, atStart bool) Match {
	if !fromServer {
		if atStart && !c.asked && MatchConnect(b) == Yes {
			return Yes
		}
		return MatchRequest(b)
	}
	if atStart && !c.answered && MatchConnectReply(b) == Yes {
		return Yes
	}
	m := MatchReply(b)
	if m != Yes {
		return m
	}
	frame := b[prefixSize:]
	fillsSegment := atStart && matchFrames(b, MatchReply, func([]byte) bool { return true }) == Yes
	return yesIf(LoneReplyOp(frame) != Missed || c.waitingFor(int32At(frame, 0)) >= 0 || fillsSegment)
}

func (c *Conn) frame(fromServer bool, frame Frame) {
	if fromServer {
		c.reply(frame)
		c.answered = true
	} else {
		c.request(frame)
		c.asked = true
	}
}

// withLength gives back the start of a frame as it was on the wire.
func (f *Frame) withLength() []byte {
	const enough = 64
	return OnWire(Connect, f.Raw[:min(len(f.Raw), enough)], f.Size)
}

func (c *Conn) request(frame Frame) {
	p := Pair{Op: Connect, Request: frame}
	if len(frame.Raw) < requestHeaderSize {
		return
	}
	if c.asked || MatchConnect(frame.withLength()) == No {
		p.Op = RequestOp(frame.Raw)
	}
	for len(c.waiting) > 0 && frame.At.Time.Sub(c.waiting[0].Request.At.Time) > longestWait {
		c.emit(c.take(0), frame.At)
	}
	if refusal := c.out.Charge(len(frame.Raw) + waitingOverhead); refusal != "" {
		c.overflow(p, "requests count as unanswered, because "+refusal, frame.At)
		return
	}
	c.waiting = append(c.waiting, p)
	if len(c.waiting) > MaxWaiting {
		c.overflow(c.take(0), "too many requests wait for replies, so the oldest count as unanswered", frame.At)
	}
}

// overflow gives up on a request that there is no room for. Only the first is a gap.
func (c *Conn) overflow(p Pair, detail string, at stream.Mark) {
	if !c.overflowed {
		c.out.Gap(true, stream.Limit, 0, detail, at)
	}
	c.overflowed = true
	c.lostAt = at.Time
	c.emit(p, at)
}

func (c *Conn) reply(frame Frame) {
	if !c.answered && MatchConnectReply(frame.withLength()) == Yes || c.isConnecting() && frame.Partial {
		p := Pair{Op: Connect}
		if c.isConnecting() {
			p = c.take(0)
		}
		p.Reply = frame
		c.emit(p, frame.At)
		return
	}
	if len(frame.Raw) < replyHeaderSize {
		c.loseReplies(frame.At)
		return
	}
	p := Pair{Op: LoneReplyOp(frame.Raw)}
	if i := c.waitingFor(int32At(frame.Raw, 0)); i >= 0 && p.Op != Notification {
		p = c.take(i)
		// A server answers in order, but for a login, which goes ahead of its queue.
		if p.Op != Auth && p.Op != SASL && p.Op != Ping {
			c.giveUp(i, frame.At, func(earlier *Pair) bool { return earlier.Op != Auth && earlier.Op != SASL })
		}
	}
	p.Reply = frame
	c.emit(p, frame.At)
}

func (c *Conn) isConnecting() bool { return len(c.waiting) > 0 && c.waiting[0].Op == Connect }

func (c *Conn) waitingFor(xid int32) int {
	for i := range c.waiting {
		if p := &c.waiting[i]; p.Op != Connect && int32At(p.Request.Raw, 0) == xid {
			return i
		}
	}
	return -1
}

func (c *Conn) take(i int) Pair {
	p := c.waiting[i]
	c.out.Release(len(p.Request.Raw) + waitingOverhead)
	if i == 0 {
		c.waiting[0] = Pair{}
		c.waiting = c.waiting[1:]
	} else {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
	return p
}

// giveUp reports as unanswered those of the first n requests that are chosen.
func (c *Conn) giveUp(n int, at stream.Mark, chosen func(*Pair) bool) {
	for i := 0; i < n; {
		if chosen(&c.waiting[i]) {
			c.emit(c.take(i), at)
			n--
		} else {
			i++
		}
	}
}

func (c *Conn) emit(p Pair, at stream.Mark) {
	p.Lossy = p.Reply.Size == 0 && !c.lostAt.IsZero() && !c.lostAt.Before(p.Request.At.Time)
	c.out.Pair(p, at)
}
