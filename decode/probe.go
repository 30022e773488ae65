package decode

import (
	"slices"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/zookeeper"
)

const (
	// maxBacklogBytes is how much of a connection is held while it is not
	// known to be Kafka, and maxProbedBytes how much of all such connections.
	maxBacklogBytes = 64 << 10
	maxProbedBytes  = 16 << 20
	// thoroughBytes is how much of a connection is searched at every offset.
	// After that only the starts of segments are tried, which costs other
	// protocols almost nothing.
	thoroughBytes = 256 << 10
	// pieceOverhead is about what a piece costs besides its data.
	pieceOverhead = 128
)

// probe looks for the first Kafka request of a connection, and holds what
// comes before it so that it can be decoded once the roles are known.
type probe struct {
	// opening is the dialer's first bytes while they may be a PROXY header.
	opening     []byte
	pastOpening bool
	seekers     [2]seeker
	detectors   [2]zookeeper.Detector
	hadGap      bool
	backlog     []piece
	held, seen  int
	// dropped counts each side's bytes that fell out of the backlog.
	dropped [2]int64
}

// piece is one call of Data or, if it has no data, of Gap.
type piece struct {
	from  Side
	data  []byte
	hole  int64
	cause Cause
	at    Mark
}

func (c *connection) probeData(from Side, data []byte, at Mark) {
	if c.probe == nil && !c.mayBeZooKeeper(from, data) && c.recogniseAtOnce(from, data) {
		c.session.framer(from).data(data, at)
		return
	}
	if c.probe == nil {
		c.probe = &probe{}
	}
	p := c.probe
	isOpening := c.info.FromStart && from == Dialer && !p.pastOpening
	if isOpening {
		data = c.stripProxyHeader(data)
		if len(data) == 0 {
			return
		}
	}
	if proof := c.proveZooKeeper(from, data); proof != zookeeper.Unproven {
		c.hold(piece{from: from, data: data, at: at})
		c.recogniseZooKeeper(proof, from)
		return
	}
	if isOpening {
		c.speaks[from] = sniff(data)
		if c.speaks[from] != speaksUnknown || data[0] >= ' ' && !c.isBroker(Listener) && !p.detectors[from].Undecided() {
			c.markForeign()
			return
		}
	}
	if c.skipSearch(from, data, at) {
		return
	}
	c.hold(piece{from: from, data: slices.Clone(data), at: at})
	if c.mayBeClient(from) && p.seekers[from].feed(data, at, c.requestMatcher(from)) {
		c.recognise(from)
	}
}

// recogniseAtOnce settles the common cases without holding anything.
func (c *connection) recogniseAtOnce(from Side, data []byte) bool {
	switch {
	case c.mayBeClient(from) && c.requestMatcher(from)(candidate{bytes: data, atStart: true, first: true}) == yes:
		c.recognise(from)
	case c.info.FromStart:
	case c.isBroker(Listener):
		c.recognise(Dialer)
	case c.isBroker(Dialer):
		c.recognise(Listener)
	}
	return c.session != nil
}

func (c *connection) mayBeClient(side Side) bool {
	if c.conn != nil {
		return side == c.client
	}
	return side == Dialer || !c.info.FromStart && !c.info.Expected
}

func (c *connection) requestMatcher(from Side) matcher {
	return func(at candidate) matchResult {
		at.first = at.first && c.info.FromStart
		rc := requestContext{
			maxSize:    c.decoder.options.MaxFrameBytes,
			fromClient: at.first || c.info.Expected,
			toBroker:   at.first && c.isBroker(from.Other()),
		}
		result := rc.match(at)
		if result == yes {
			return c.unlessZooKeeper(from, at)
		}
		return result
	}
}

// stripProxyHeader returns what follows the header, or all if there is none.
func (c *connection) stripProxyHeader(data []byte) []byte {
	p := c.probe
	if len(p.opening) > 0 {
		data = append(p.opening, data...)
	}
	size, decided := netaddr.ProxyHeaderSize(data)
	if !decided || size > len(data) {
		p.opening = append(p.opening[:0], data...)
		return nil
	}
	p.opening = nil
	if size > 0 {
		c.originalClient = netaddr.ProxyHeaderSource(data[:size])
	}
	p.pastOpening = size < len(data)
	return data[size:]
}

// skipSearch drops data that a connection long without Kafka, or one of very
// many, is not worth searching or holding.
func (c *connection) skipSearch(from Side, data []byte, at Mark) bool {
	p := c.probe
	p.seen += len(data)
	if p.seen-len(data) < thoroughBytes && c.decoder.probed.Load() < maxProbedBytes {
		return false
	}
	found := c.requestMatcher(from)(candidate{bytes: data, atStart: true})
	promising := found == maybe || len(p.seekers[from].undecided) > 0
	if found == yes || promising && c.decoder.probed.Load() < 2*maxProbedBytes {
		return false
	}
	if c.recogniseByResponses() {
		c.session.framer(from).data(data, at)
		return true
	}
	c.trimBacklog(0)
	p.seekers = [2]seeker{{skipped: 1}, {skipped: 1}}
	p.dropped[from] += int64(len(data))
	return true
}

func (c *connection) probeGap(from Side, size int64, cause Cause, at Mark) {
	if c.probe == nil {
		c.probe = &probe{}
	}
	p := c.probe
	p.pastOpening = p.pastOpening || from == Dialer
	p.hadGap = true
	p.detectors[from].Gap()
	c.hold(piece{from: from, hole: size, cause: cause, at: at})
	if c.mayBeClient(from) && p.seekers[from].finish(size, c.requestMatcher(from)) {
		c.recognise(from)
	}
}

func (c *connection) probeEnd() {
	for _, side := range []Side{Dialer, Listener} {
		if c.mayBeClient(side) && c.probe.seekers[side].finish(0, c.requestMatcher(side)) {
			c.recognise(side)
			return
		}
	}
	if !c.recogniseByResponses() {
		c.markForeign()
	}
}

// recogniseByResponses handles a capture that holds only what a broker sent.
func (c *connection) recogniseByResponses() bool {
	var sent [2][]byte
	for _, held := range c.probe.backlog {
		sent[held.from] = append(sent[held.from], held.data...)
	}
	for _, side := range []Side{Listener, Dialer} {
		if c.isZooKeeper(side) {
			continue
		}
		likely := c.isBroker(side) || c.info.Addrs[side].Port() == kafka.DefaultPort
		if len(sent[side]) > 0 && (likely || len(sent[side.Other()]) == 0) && c.mayBeClient(side.Other()) && beginsWithResponses(sent[side], likely) {
			c.recognise(side.Other())
			return true
		}
	}
	return false
}

func (c *connection) hold(next piece) {
	p := c.probe
	c.trimBacklog(maxBacklogBytes)
	p.backlog = append(p.backlog, next)
	p.held += len(next.data) + pieceOverhead
	c.decoder.probed.Add(int64(len(next.data) + pieceOverhead))
}

func (c *connection) trimBacklog(limit int) {
	p := c.probe
	for p.held > limit {
		oldest := p.backlog[0]
		p.backlog[0] = piece{}
		p.backlog = p.backlog[1:]
		p.dropped[oldest.from] += int64(len(oldest.data)) + oldest.hole
		p.held -= len(oldest.data) + pieceOverhead
		c.decoder.probed.Add(-int64(len(oldest.data) + pieceOverhead))
	}
}

func (c *connection) markForeign() {
	c.foreign = true
	c.takeProbe()
}

func (c *connection) takeProbe() (p probe) {
	if c.probe != nil {
		p = *c.probe
		c.probe = nil
		c.decoder.probed.Add(-int64(p.held))
	}
	return p
}

// recognise starts decoding, with whatever was held.
func (c *connection) recognise(client Side) {
	c.identify(client)
	c.decoder.rememberBroker(c.conn.Broker)
	c.speaks[client] = speaksKafka
	c.session = newSession(c)
	c.notify(Notice{Kind: Opened, At: c.opened})
	p := c.takeProbe()
	for _, side := range []Side{Dialer, Listener} {
		if !c.info.FromStart || p.dropped[side] > 0 {
			c.session.framer(side).startSeeking(stream.JoinedLate, p.dropped[side])
		}
	}
	for _, held := range p.backlog {
		if held.data != nil {
			c.session.framer(held.from).data(held.data, held.at)
		} else {
			c.session.framer(held.from).gap(held.hole, held.cause, held.at)
		}
	}
}
