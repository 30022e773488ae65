package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
)

const (
	// halfClosedIdle ends a half-closed connection that has gone silent. It
	// outlasts the default rebalance timeout, the longest wait for a response.
	halfClosedIdle = 6 * time.Minute
	// lastWords is how long a dead peer's final bytes may take to be delivered.
	lastWords = 5 * time.Second
)

// conn is a client joined to a broker. Each direction has one goroutine, which
// reads, shows the observer, and writes. It reads no more until it has written,
// so a slow reader holds back only its own peer.
type conn struct {
	p *Proxy
	// Both are indexed by stream.Side.
	sockets    [2]socket
	transports [2]transport
	observer   *observer
	// chosen is the address picked for a client of the bootstrap port.
	chosen string
	// admitted is called at the first answer, or at the end.
	admitted func()

	pending   pending
	requests  requests
	responses responses

	// moved is set by every read, and cleared by those who watch for silence.
	moved atomic.Bool
	// owed is true from a client's bytes to the server's next. For traffic
	// that is not Kafka it is all that is known of a request under way.
	owed atomic.Bool
	// answered is true once the server has sent anything.
	answered atomic.Bool
	// isZooKeeper is true if the client opened as ZooKeeper's do.
	isZooKeeper atomic.Bool
	// delivering is true while a response is partly forwarded.
	delivering atomic.Bool

	mu sync.Mutex
	// end is the first thing that ended, if anything has.
	end stream.End
	// broken is true once a write has failed.
	broken   bool
	finished int
	idle     *time.Timer
}

func newConn(p *Proxy, client socket, up *upstream) *conn {
	c := &conn{p: p, sockets: [2]socket{client, up.socket}, observer: up.observer}
	c.transports = [2]transport{client.transport(), up.transport()}
	c.requests.pending = &c.pending
	c.responses.pending = &c.pending
	if p.cfg.rewrites() {
		c.responses.rewriter = &rewriter{host: p.advertisedTo(&client), route: p.route, log: p.log}
	}
	return c
}

func (c *conn) forwardRequests() {
	defer c.finish()
	from := c.transports[stream.Dialer]
	to := c.transports[stream.Listener]
	for {
		data, err := from.read()
		if err != nil {
			c.readEnded(stream.Dialer, err)
			return
		}
		c.moved.Store(true)
		c.owed.Store(true)
		wasFramed := !c.requests.opaque
		data = data[:c.requests.scan(data)]
		if wasFramed && c.requests.opaque {
			c.noteOpaque()
		}
		if len(data) > 0 {
			c.observer.data(stream.Dialer, data)
			err = to.write(data)
		}
		from.release()
		if err != nil {
			c.writeFailed(stream.Listener, err)
			return
		}
	}
}

func (c *conn) noteOpaque() {
	c.isZooKeeper.Store(c.requests.isZooKeeper)
	if c.requests.isZooKeeper || c.responses.rewriter == nil {
		return
	}
	c.p.log.warnf("a client at %s sends something other than plaintext Kafka, so it passes unchanged and will be told the brokers' own addresses; if that is TLS, give the proxy Config.ClientTLS and Config.BrokerTLS, or use Config.Transparent",
		netaddr.Of(c.sockets[stream.Dialer].tcp.RemoteAddr()).Addr())
}

func (c *conn) forwardResponses() {
	defer c.finish()
	from := c.transports[stream.Listener]
	to := c.transports[stream.Dialer]
	for {
		data, err := from.read()
		if err != nil {
			if rest := c.responses.withheld(); len(rest) > 0 {
				// The connection is over whether or not this arrives.
				_ = to.write(rest)
			}
			c.readEnded(stream.Listener, err)
			return
		}
		c.moved.Store(true)
		if !c.answered.Swap(true) {
			c.admitted()
			if c.isZooKeeper.Load() {
				c.p.sawZooKeeper.Store(true)
			}
		}
		c.owed.Store(false)
		c.delivering.Store(true)
		c.observer.data(stream.Listener, data)
		out, routeErr := c.responses.rewrite(data)
		if len(out) > 0 {
			err = to.write(out)
		}
		c.responses.release()
		from.release()
		c.delivering.Store(c.responses.midFrame())
		switch {
		case routeErr != nil:
			// Passing the real address on would lead the client around the proxy.
			if c.p.accepting.Err() == nil {
				c.p.log.warnf("closed a client's connection: %v", routeErr)
			}
			c.abandon()
			return
		case err != nil:
			c.writeFailed(stream.Dialer, err)
			return
		}
	}
}

// ended records the first word of the connection's end, and reports whether a
// write has failed.
func (c *conn) ended(end stream.End) (broken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end.How == "" {
		c.end = end
		if c.chosen != "" && !c.answered.Load() && (c.owed.Load() || end.By == stream.Listener) {
			c.p.passOver(c.chosen)
		}
	}
	return c.broken
}

// isOwnDoing reports whether err came from the proxy's closing or deadline.
func isOwnDoing(err error) bool {
	return errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded)
}

// readEnded passes on a FIN as a FIN, and anything worse as a reset.
func (c *conn) readEnded(side stream.Side, err error) {
	if isOwnDoing(err) {
		c.abandon()
		return
	}
	if side == stream.Listener && isAlert(err) {
		c.p.log.warnf("the broker at %s ended TLS: %v", c.sockets[side].tcp.RemoteAddr(), c.p.explainTLS(err))
	}
	orderly := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if broken := c.ended(stream.End{How: stream.Closed, By: side, Reset: !orderly}); orderly && !broken {
		c.sockets[side.Other()].flush()
		c.sockets[side.Other()].closeWrite()
		return
	}
	c.sockets[side.Other()].reset()
	c.sockets[side].close()
}

// writeFailed leaves the reset to the other direction, which may still hold the
// last words of the side that has gone.
func (c *conn) writeFailed(side stream.Side, err error) {
	if isOwnDoing(err) {
		c.abandon()
		return
	}
	c.mu.Lock()
	c.broken = true
	c.mu.Unlock()
	c.ended(stream.End{How: stream.Closed, By: side, Reset: true})
	c.setDeadline(time.Now().Add(lastWords))
}

func (c *conn) setDeadline(t time.Time) {
	for i := range c.sockets {
		c.sockets[i].setDeadline(t)
	}
}

// abandon closes both sides on the proxy's own account.
func (c *conn) abandon() {
	c.ended(stream.End{How: stream.Abandoned})
	for i := range c.sockets {
		c.sockets[i].close()
	}
}

// finish is called as each direction stops.
func (c *conn) finish() {
	c.mu.Lock()
	c.finished++
	if c.finished == 1 {
		c.idle = time.AfterFunc(halfClosedIdle, c.checkHalfClosed)
		c.mu.Unlock()
		return
	}
	c.idle.Stop()
	end := c.end
	broken := c.broken
	c.mu.Unlock()
	for i := range c.sockets {
		if broken {
			c.sockets[i].reset()
		} else {
			c.sockets[i].close()
		}
	}
	c.observer.close(end)
	c.admitted()
	c.p.forget(c)
}

func (c *conn) checkHalfClosed() {
	if !c.moved.Swap(false) {
		c.abandon()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished == 1 {
		c.idle.Reset(halfClosedIdle)
	}
}
