package capture

import (
	"net/netip"
	"time"
)

// How long a connection lasts in each state, in the capture's own time.
const (
	// attemptWait allows for the answer to the SYN that is sent again after 3 s.
	attemptWait = 3250 * time.Millisecond
	// halfClosedWait is the silence allowed after a half-close, as in Linux.
	halfClosedWait = time.Minute
	// closedWait is how long, and maxClosed how many, finished connections are
	// remembered, so that their stragglers do not look like new ones.
	closedWait = 2 * time.Minute
	maxClosed  = 8192
)

type endpoint struct {
	address
	port uint16
}

func (p endpoint) addrPort() netip.AddrPort { return netip.AddrPortFrom(p.addr(), p.port) }

// flow is a connection's ends in an order that is the same for both directions.
type flow struct {
	a, b  address
	ports uint64
}

func flowOf(a, b endpoint) flow {
	if a.port > b.port || a.port == b.port && (a.low > b.low || a.low == b.low && a.high > b.high) {
		a, b = b, a
	}
	return flow{a.address, b.address, uint64(a.port)<<16 | uint64(b.port)}
}

// table finds connections, and keeps each in the list of its state, longest
// idle first. Nothing ranges over the map, so that order is repeatable.
type table struct {
	conns map[flow]*conn
	// recent spares most packets the map's hashing.
	recent                          [1 << recentBits]*conn
	attempts, open, closing, closed list
	// active is the open connections that the next sweep must look at.
	active list
}

const recentBits = 12

func recentSlot(a, b endpoint) uint64 {
	return ((a.low+b.low)<<17 + uint64(a.port) + uint64(b.port)) * 0x9e3779b97f4a7c15 >> (64 - recentBits)
}

// find returns the connection of a packet, or nil, and the side that sent it.
func (t *table) find(src, dst endpoint) (*conn, Side) {
	slot := &t.recent[recentSlot(src, dst)]
	if c := *slot; c != nil {
		if c.ends[Dialer] == src && c.ends[Listener] == dst {
			return c, Dialer
		}
		if c.ends[Listener] == src && c.ends[Dialer] == dst {
			return c, Listener
		}
	}
	c := t.conns[flowOf(src, dst)]
	if c == nil {
		return nil, Dialer
	}
	*slot = c
	if c.ends[Dialer] == src {
		return c, Dialer
	}
	return c, Listener
}

// add starts to follow a connection, making room for it if need be.
func (e *engine) add(dialer, listener endpoint) *conn {
	if e.attempts.size+e.open.size+e.closing.size >= e.opts.MaxConnections {
		e.evict()
	}
	var c *conn
	if e.closed.size >= maxClosed {
		c = e.closed.first
		e.forget(c)
		*c = conn{}
	} else {
		c = new(conn)
	}
	c.ends = [2]endpoint{dialer, listener}
	c.opened = e.current.at
	e.conns[flowOf(dialer, listener)] = c
	e.move(c, &e.attempts)
	return c
}

func (e *engine) evict() {
	switch {
	case e.attempts.first != nil:
		e.move(e.attempts.first, &e.closed)
	case e.closing.first != nil:
		e.abandon(e.closing.first)
	default:
		e.abandon(e.open.first)
	}
	e.evicted++
	e.reportEvictions()
}

// forget removes a connection that has no open Stream.
func (t *table) forget(c *conn) {
	c.state.remove(c)
	delete(t.conns, flowOf(c.ends[0], c.ends[1]))
	if slot := &t.recent[recentSlot(c.ends[0], c.ends[1])]; *slot == c {
		*slot = nil
	}
}

// move puts a connection at the back of a state's list.
func (e *engine) move(c *conn, state *list) {
	if c.state != nil {
		c.state.remove(c)
	}
	c.state = state
	c.listed = e.clock
	state.push(c)
}

func (e *engine) expireConns() {
	expired := func(l *list, wait time.Duration) bool {
		return l.first != nil && e.clock-l.first.listed > wait
	}
	for expired(&e.attempts, attemptWait) {
		e.abandon(e.attempts.first)
	}
	for expired(&e.closing, min(halfClosedWait, e.opts.IdleTimeout)) {
		e.abandon(e.closing.first)
	}
	for expired(&e.open, e.opts.IdleTimeout) {
		e.abandon(e.open.first)
	}
	for expired(&e.closed, closedWait) {
		e.forget(e.closed.first)
	}
}

// list is a queue of connections linked through themselves, since
// container/list would allocate at each move.
type list struct {
	first, last *conn
	size        int
	// lane says which of a connection's links this list uses.
	lane int
}

// A connection is in its state's list, on lane 0, and may also be waiting or active.
const (
	waitingLane = 1
	activeLane  = 2
)

type links struct{ previous, next *conn }

func (l *list) push(c *conn) {
	c.links[l.lane] = links{previous: l.last}
	if l.last == nil {
		l.first = c
	} else {
		l.last.links[l.lane].next = c
	}
	l.last = c
	l.size++
}

func (l *list) remove(c *conn) {
	at := c.links[l.lane]
	if at.previous == nil {
		l.first = at.next
	} else {
		at.previous.links[l.lane].next = at.next
	}
	if at.next == nil {
		l.last = at.previous
	} else {
		at.next.links[l.lane].previous = at.previous
	}
	c.links[l.lane] = links{}
	l.size--
}
