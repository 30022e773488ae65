package pcapwriter

import (
	"bytes"
	"slices"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

const (
	// headBytes of a frame are read before deciding whether it may stream.
	headBytes = 1 << 10
	// maxFrameBytes is the most that is held of one frame, and maxHoldingBytes
	// of all. Past either, only the frame's header is recorded.
	maxFrameBytes   = 8 << 20
	maxHoldingBytes = 32 << 20
)

// mode says what becomes of one side's next bytes.
type mode uint8

const (
	inHead mode = iota
	holding
	streaming
	// skipping leaves the rest of a frame out.
	skipping
	// encrypted and foreign last until the connection ends.
	encrypted
	foreign
)

// half is one side's progress through its frames.
type half struct {
	mode mode
	// held begins with the frame's length, and left is how much is yet to come.
	held []byte
	left int
	// charged is how much of held counts towards maxHoldingBytes.
	charged int
	// frame is what the head said of the frame.
	frame frame
	spoke bool
}

// conn cuts a connection into the pieces that are blanked alike. It cannot use
// package decode, which neither keeps whole frames nor lends them to be changed.
type conn struct {
	stream.Stream
	recorder *Recorder
	flow     *flow
	halves   [2]half
	// next is each side's next sequence number.
	next [2]uint32
	now  time.Time
	dialogue
}

func newConn(r *Recorder, next stream.Stream, f *flow) *conn {
	return &conn{Stream: next, recorder: r, flow: f, next: f.first}
}

func (c *conn) Data(from stream.Side, data []byte, at stream.Mark) {
	c.now = at.Time
	for rest := data; len(rest) > 0; {
		rest = rest[c.take(from, rest):]
	}
	c.Stream.Data(from, data, at)
}

// take returns how much of data it used.
func (c *conn) take(from stream.Side, data []byte) int {
	h := &c.halves[from]
	n := min(len(data), h.left)
	switch h.mode {
	case inHead:
		return c.takeHead(from, data)
	case encrypted:
		c.emit(from, frame{kind: harmless}, data)
		return len(data)
	case foreign:
		c.emit(from, frame{kind: unknown}, data)
		return len(data)
	case holding:
		h.held = append(h.held, data[:n]...)
		h.charged += n
		if c.recorder.holding.Add(int64(n)) > maxHoldingBytes {
			c.cutShort(from)
		}
	case streaming:
		c.emit(from, frame{kind: harmless}, data[:n])
	case skipping:
		c.skip(from, n)
	}
	h.left -= n
	if h.left == 0 {
		c.release(from, inHead)
	}
	return n
}

func (c *conn) takeHead(from stream.Side, data []byte) int {
	h := &c.halves[from]
	if len(h.held) < wire.PrefixSize {
		n := min(len(data), wire.PrefixSize-len(h.held))
		h.held = append(h.held, data[:n]...)
		if len(h.held) == wire.PrefixSize {
			c.readSize(from)
		}
		return n
	}
	n := min(len(data), h.left, headBytes-len(h.held))
	h.held = append(h.held, data[:n]...)
	h.left = h.left - n
	if h.left == 0 || len(h.held) == headBytes {
		c.readHead(from)
	}
	return n
}

// telltales are kept, so that a reader can still say what was spoken.
var telltales = []string{"GET ", "HEAD", "POST", "PUT ", "HTTP"}

func (c *conn) readSize(from stream.Side) {
	h := &c.halves[from]
	first := !h.spoke
	h.spoke = true
	h.frame = frame{kind: unknown}
	isTLS := bytes.HasPrefix(h.held, []byte{22, 3}) || bytes.HasPrefix(h.held, []byte{21, 3})
	switch {
	case wire.MayStartFrame(h.held[0]):
		h.left = wire.Size(h.held)
		if h.left == 0 {
			c.readHead(from)
		}
	case first && isTLS:
		h.frame.kind = harmless
		c.release(from, encrypted)
	case first && slices.Contains(telltales, string(h.held)), first && zookeeper.MatchCommand(h.held) == zookeeper.Yes:
		h.frame.kind = harmless
		fallthrough
	default:
		c.release(from, foreign)
	}
}

func (c *conn) readHead(from stream.Side) {
	h := &c.halves[from]
	h.frame = c.classify(from, h.held[wire.PrefixSize:], h.left == 0)
	switch {
	case h.frame.kind == unknown:
		c.release(from, foreign)
	case h.left == 0:
		c.release(from, inHead)
	case h.frame.kind == harmless:
		c.release(from, streaming)
	case len(h.held)+h.left > maxFrameBytes:
		c.cutShort(from)
	default:
		h.mode = holding
	}
}

// release records what is held, and goes on in another mode.
func (c *conn) release(from stream.Side, next mode) {
	h := &c.halves[from]
	if len(h.held) > 0 {
		c.emit(from, h.frame, h.held)
	}
	if h.charged > 0 {
		c.recorder.holding.Add(-int64(h.charged))
		h.held = nil
	}
	h.mode = next
	h.held = h.held[:0]
	h.charged = 0
	h.frame = frame{}
}

// cutShort records only the head of a frame, which is then blanked but for its header.
func (c *conn) cutShort(from stream.Side) {
	h := &c.halves[from]
	rest := len(h.held) - headBytes
	h.held = h.held[:headBytes]
	c.release(from, skipping)
	c.skip(from, rest)
}

func (c *conn) skip(from stream.Side, n int) {
	c.next[from] += uint32(n)
	c.recorder.dropped.Add(int64(n))
}

func (c *conn) emit(from stream.Side, f frame, data []byte) {
	c.recorder.enqueue(item{frame: f, flow: c.flow, from: from, next: c.next, at: c.now, data: data})
	c.next[from] += uint32(len(data))
}

func (c *conn) Close(end stream.End, at stream.Mark) {
	c.now = at.Time
	for side := range stream.Side(2) {
		if h := &c.halves[side]; h.mode == inHead {
			h.frame.kind = unfinished
		}
		c.release(side, foreign)
	}
	c.recorder.enqueue(item{frame: frame{kind: ending}, flow: c.flow, next: c.next, at: c.now, end: new(end)})
	c.Stream.Close(end, at)
}
