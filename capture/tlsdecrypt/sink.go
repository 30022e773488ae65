package tlsdecrypt

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"kafkatap/decode/stream"
)

// New returns a Sink that decrypts for next. keys may be nil.
//
// Each TLS connection gets one TLS Note, and then its decrypted bytes, or else
// Notes of their sizes. A PROXY protocol header before the handshake is passed on. The Sink may
// be called from several goroutines, unless keys follows a file.
func New(next stream.Sink, keys *KeyLog) stream.Sink { return &sink{Sink: next, keys: keys} }

type sink struct {
	stream.Sink
	keys *KeyLog
	// waiting is the sessions whose secrets a followed log does not have yet.
	waiting   []*session
	heldBytes int
}

var spareConns = sync.Pool{New: func() any { return new(conn) }}

func (s *sink) Open(info stream.Info, at stream.Mark) stream.Stream {
	c := spareConns.Get().(*conn)
	*c = conn{Stream: s.Sink.Open(info, at), sink: s, addrs: info.Addrs, fromStart: info.FromStart}
	return c
}

func (s *sink) Tick(now time.Time) {
	if len(s.waiting) > 0 {
		s.waiting = slices.DeleteFunc(s.waiting, func(waiter *session) bool {
			waiter.retry(now.After(waiter.deadline))
			return waiter.state != awaitingSecrets
		})
	}
	s.Sink.Tick(now)
}

// conn finds out whether a connection is TLS.
type conn struct {
	stream.Stream
	sink  *sink
	addrs [2]netip.AddrPort
	// Once plain or session is set the question is settled.
	plain, fromStart bool
	session          *session
	// opening is the first bytes, while they are too few to classify.
	opening *opening
	// chains looks for records in a connection whose opening was missed.
	chains *chains
}

func (c *conn) Data(from stream.Side, data []byte, at stream.Mark) {
	switch {
	case c.plain:
		c.Stream.Data(from, data, at)
	case c.session != nil:
		c.session.receive(from, data, at)
	case c.chains != nil:
		c.watch(from, data, at)
	default:
		c.open(from, data, at)
	}
}

func (c *conn) Gap(from stream.Side, size int64, cause stream.Cause, at stream.Mark) {
	if c.session != nil {
		c.session.receiveGap(from, size, cause, at)
		return
	}
	if !c.plain {
		c.missedOpening()
		c.chains.sides[from].skip(size)
	}
	c.Stream.Gap(from, size, cause, at)
}

func (c *conn) Note(note stream.Note, at stream.Mark) {
	if s := c.session; s != nil && note.HalfClosed != nil && !s.outline.established {
		// A client that has closed cannot finish its handshake.
		s.close(*note.HalfClosed, at)
	}
	c.Stream.Note(note, at)
}

func (c *conn) Close(end stream.End, at stream.Mark) {
	if c.session != nil {
		c.session.close(end, at)
	}
	c.releaseOpening()
	c.Stream.Close(end, at)
	*c = conn{}
	spareConns.Put(c)
}
