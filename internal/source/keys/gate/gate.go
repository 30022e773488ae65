// Package gate stands between a capture and its decoding. It lets through only
// the connections of some processes, and holds each one that is TLS until a key
// that the processes offer opens it.
//
//	held ──> its process is known, and it is not TLS ──> passed on
//	     ──> a key opens one of its records ───────────> decrypted
//	     ──> no key comes ─────────────────────────────> passed on, encrypted
//	     ──> it is another process's ──────────────────> left out
package gate

import (
	"slices"
	"time"

	"kafkatap/decode/stream"
)

// What is held of one connection, and of all together.
const (
	maxHeld        = 16 << 20
	maxHeldInTotal = 64 << 20
)

// Processes are those whose connections are wanted.
type Processes interface {
	// Look returns who holds which connection at present.
	Look() Owners
	// Want says that a connection waits for its keys, and reports whether they
	// can come. If urgent, they are needed from its next read or write.
	Want(owner Owner, urgent bool) bool
	// Opened takes the lines of a key log that open a connection.
	Opened(keyLog []byte)
	// Missed says that no key opened a connection.
	Missed(info stream.Info)
	// LeaveOut says that a connection was not theirs.
	LeaveOut()
}

// Owners says who held which connection at one time.
type Owners interface {
	Of(info stream.Info) (Owner, bool)
	// MayHaveDialled reports whether a connection that has ended could have been theirs.
	MayHaveDialled(info stream.Info) bool
}

// Gate is a Sink for one goroutine.
type Gate struct {
	stream.Sink
	processes Processes
	pool      *Pool
	owners    Owners

	held      []*conn
	heldBytes int
	now       time.Time
	// room is for trying keys.
	room [maxRecord]byte
}

// New returns a Gate in front of next.
func New(next stream.Sink, processes Processes, pool *Pool) *Gate {
	return &Gate{Sink: next, processes: processes, pool: pool}
}

// Open starts to hold a connection.
func (g *Gate) Open(info stream.Info, at stream.Mark) stream.Stream {
	c := &conn{gate: g, info: info, opened: at}
	g.held = append(g.held, c)
	return c
}

// Tick lets go of the connections whose fate has become clear.
func (g *Gate) Tick(now time.Time) {
	g.now = now
	g.review(false)
	g.pool.prune(now)
	g.Sink.Tick(now)
}

// Flush lets go of all connections, at the end of the capture.
func (g *Gate) Flush() { g.review(true) }

func (g *Gate) review(last bool) {
	if slices.ContainsFunc(g.held, (*conn).needsLook) {
		g.look()
	}
	for _, c := range g.held {
		if c.next == nil {
			c.review(last)
		}
	}
	g.held = slices.DeleteFunc(g.held, func(c *conn) bool { return c.next != nil })
}

func (g *Gate) look() {
	g.owners = g.processes.Look()
	for _, c := range g.held {
		if c.needsLook() {
			c.looks++
			c.lookedAt = g.now
			c.owner, c.owned = g.owners.Of(c.info)
		}
	}
}
