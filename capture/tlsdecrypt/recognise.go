package tlsdecrypt

import (
	"bytes"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
)

// openingKind is what a connection's first bytes turn out to be.
type openingKind int

const (
	tooShort openingKind = iota
	notTLS
	clientHello
	proxyHeader
)

// classify also returns the size of a PROXY protocol header.
func classify(b []byte) (openingKind, int) {
	size, decided := netaddr.ProxyHeaderSize(b)
	switch {
	case size > 0:
		return proxyHeader, size
	case !decided:
		return tooShort, 0
	case !bytes.HasPrefix([]byte("\x16\x03"), b[:min(len(b), 2)]):
		return notTLS, 0
	case len(b) <= headerSize:
		return tooShort, 0
	}
	if _, ok := recordSize(b); ok && b[headerSize] == typeClientHello {
		return clientHello, 0
	}
	return notTLS, 0
}

// opening holds back at most the length of a PROXY line.
type opening struct {
	from  stream.Side
	bytes []byte
	calls []call
	// passing counts the bytes of a PROXY header that are still to pass.
	passing int
}

// call is a Data call that was held back, or without data a Gap.
type call struct {
	from  stream.Side
	data  []byte
	size  int64
	cause stream.Cause
	at    stream.Mark
}

func (c *conn) open(from stream.Side, data []byte, at stream.Mark) {
	first := data
	o := c.opening
	if o != nil && o.from != from {
		c.missedOpening()
		c.watch(from, data, at)
		return
	}
	if o != nil && o.passing > 0 {
		n := min(o.passing, len(data))
		c.Stream.Data(from, data[:n], at)
		o.passing -= n
		if n < len(data) {
			c.open(from, data[n:], at)
		}
		return
	}
	var held []call
	if o != nil && len(o.calls) > 0 {
		first = append(o.bytes, data...)
		held = o.calls
	}
	switch what, size := classify(first); what {
	case tooShort:
		c.opening = &opening{from: from, bytes: bytes.Clone(first), calls: append(held, call{from: from, data: bytes.Clone(data), at: at})}
		return
	case proxyHeader:
		c.opening = &opening{from: from, passing: size}
	case clientHello:
		c.opening = nil
		c.session = c.newSession(from, at)
	case notTLS:
		c.opening = nil
		c.plain = c.fromStart && from == stream.Dialer
		if !c.plain {
			c.chains = new(chains)
		}
	}
	for _, earlier := range held {
		c.Data(from, earlier.data, earlier.at)
	}
	c.Data(from, data, at)
}

func (c *conn) releaseOpening() {
	if c.opening != nil {
		for _, held := range c.opening.calls {
			c.Stream.Data(held.from, held.data, held.at)
		}
		c.opening = nil
	}
}

func (c *conn) missedOpening() {
	c.releaseOpening()
	if c.chains == nil {
		c.chains = new(chains)
	}
}

// watchedSegments is how long records are looked for. Each message begins a
// record and mostly a segment, so TLS shows well within it.
const watchedSegments = 256

// chains follows, in both directions, record headers that each point to the next.
type chains struct {
	sides    [2]chain
	segments int
}

type chain struct {
	spoke bool
	// records counts the headers in the chain, and remaining the bytes to the next.
	records   int
	remaining int64
	header    [headerSize]byte
	have      int
}

// watch passes bytes on, until it is certain that they are TLS.
func (c *conn) watch(from stream.Side, data []byte, at stream.Mark) {
	this := &c.chains.sides[from]
	other := &c.chains.sides[from.Other()]
	this.follow(data)
	// Headers that fit by chance are one in millions each. The other direction
	// must agree, because a plain connection may carry TLS as its payload.
	chained := this.records >= 3 && (!other.spoke || other.records > 0) || this.whole() && other.whole()
	if chained || c.chains.segments == 0 && c.sink.keys.currentKeys(c.addrs) != nil {
		c.joinLate(at)
		c.session.receive(from, data, at)
		return
	}
	c.chains.segments++
	if c.chains.segments == watchedSegments {
		c.plain = true
		c.chains = nil
	}
	c.Stream.Data(from, data, at)
}

// joinLate starts a session whose handshake was not seen.
func (c *conn) joinLate(at stream.Mark) {
	s := c.newSession(stream.Dialer, at)
	s.note.Answered = true
	s.note.JoinedLate = true
	s.outline = outline{established: true, accepted: true}
	for side := range s.outline.sides {
		s.outline.sides[side].resyncing = true
	}
	started := s.startFromCurrent()
	if !started {
		s.stopDecrypting("the handshake is not in the capture", at)
	}
	c.session = s
	c.chains = nil
}

func (c *chain) whole() bool { return c.records > 0 && c.remaining == 0 && c.have == 0 }

// follow continues the chain, or starts one at the beginning of a segment.
func (c *chain) follow(data []byte) {
	c.spoke = true
	for int64(len(data)) > c.remaining {
		n := copy(c.header[c.have:], data[c.remaining:])
		data = data[int(c.remaining)+n:]
		c.have += n
		c.remaining = 0
		if c.have < headerSize {
			return
		}
		size, ok := recordSize(c.header[:])
		if !ok {
			*c = chain{spoke: true}
			return
		}
		c.records++
		c.remaining = int64(size)
		c.have = 0
	}
	c.remaining -= int64(len(data))
}

func (c *chain) skip(size int64) {
	if size > 0 && size <= c.remaining {
		c.remaining -= size
	} else {
		*c = chain{spoke: c.spoke}
	}
}
