package fault

import (
	"context"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/wire"
	"kafkatap/proxy"
)

// maxQueued bounds the requests remembered for a server that never answers.
const maxQueued = 1 << 16

// conn is a broker connection with faults. Write plans each request; Read gets
// the responses, the broker's and invented ones, in the order of the requests.
type conn struct {
	net.Conn
	injector *Injector
	link     *proxy.Link
	closed   context.Context
	close    context.CancelFunc

	// Only Write uses these. held is the start of a frame, and passing counts
	// the rest of one that goes straight through.
	held    []byte
	passing int
	// taken is what the frame in held has from the budget.
	taken   atomic.Int64
	session fetchSession
	// doomed is true once a fault will hang up. Later requests are dropped.
	doomed bool

	// mutedUntil is in Unix nanoseconds.
	mutedUntil atomic.Int64

	mu    sync.Mutex
	queue []*exchange

	// delivering is held while a response is written to out.
	delivering sync.Mutex
	out        *io.PipeWriter
	in         *io.PipeReader
}

func newConn(in *Injector, link *proxy.Link) *conn {
	c := &conn{Conn: link.Conn, injector: in, link: link}
	c.closed, c.close = context.WithCancel(context.Background())
	c.in, c.out = io.Pipe()
	go func() { c.out.CloseWithError(c.relayResponses()) }()
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if err != nil && c.closed.Err() != nil {
		err = net.ErrClosed
	}
	return n, err
}

func (c *conn) Close() error {
	c.close()
	c.giveBack()
	c.in.CloseWithError(net.ErrClosed)
	return c.Conn.Close()
}

func (c *conn) sleep(d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-c.closed.Done():
		}
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.held = append(c.held, p...)
	for len(c.held) > 0 && !c.doomed {
		n, err := c.next(c.held)
		if err != nil {
			return 0, err
		}
		if n == 0 {
			c.makeRoom()
			return len(p), nil
		}
		c.held = c.held[n:]
		if n > budget.Large {
			// What follows must not keep the large frame alive.
			c.held = slices.Clone(c.held)
		}
	}
	c.held = nil
	return len(p), nil
}

// Flush sends the start of a frame that the client never finished.
func (c *conn) Flush() error {
	defer c.giveBack()
	if len(c.held) == 0 {
		return nil
	}
	_, err := c.Conn.Write(c.held)
	c.held = nil
	return err
}

// next deals with the start of b, and returns how much of it that took.
func (c *conn) next(b []byte) (int, error) {
	if c.passing > 0 {
		n, err := c.Conn.Write(b[:min(len(b), c.passing)])
		c.passing -= n
		return n, err
	}
	head, found := wire.PeekRequest(b)
	touchable := found == wire.IsRequest && !c.link.Probe && c.injector.mayTouch(head.Key) && c.mayHold(head)
	switch {
	case found == wire.Short || touchable && len(b) < head.Len:
		return 0, nil
	case found == wire.Foreign:
		head.Len = math.MaxInt
	}
	defer c.giveBack()
	c.sleep(time.Until(time.Unix(0, c.mutedUntil.Load())))
	if !touchable {
		if found == wire.IsRequest && head.Answered {
			head.ClientID = nil
			c.push(&exchange{head: head})
		}
		c.passing = head.Len
		return c.next(b)
	}
	return head.Len, c.send(head, b[:head.Len])
}

func (c *conn) send(head wire.RequestStart, frame []byte) error {
	x := &exchange{head: head, forward: frame}
	if c.mayDecode(head, frame) {
		if req, err := wire.DecodeRequest(frame); err == nil {
			x.request = req
		}
	}
	c.injector.plan(x, c.link, &c.session)
	forward := x.forward
	x.forward = nil
	x.request = nil
	x.subjects = nil
	x.head.ClientID = nil
	c.doomed = x.hangUp

	if forward != nil && head.Answered {
		c.push(x)
	}
	if forward != nil {
		if _, err := c.Conn.Write(forward); err != nil {
			return err
		}
	}
	if (forward == nil || !head.Answered) && (x.answer != nil || x.hangUp) {
		x.invented = true
		c.push(x)
		c.deliverInvented()
	}
	return nil
}

func (c *conn) push(x *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue[max(0, len(c.queue)-maxQueued):], x)
}

// pop removes the first exchange if it matches, or returns nil.
func (c *conn) pop(matches func(*exchange) bool) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 || !matches(c.queue[0]) {
		return nil
	}
	x := c.queue[0]
	c.queue[0] = nil
	c.queue = c.queue[1:]
	return x
}
