package probe

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"kafkatap/decode/stream"
)

// recorder copies connections to a sink, one call at a time.
type recorder struct {
	mu sync.Mutex
	// sink is nil when there is nothing to record, or no longer.
	sink stream.Sink
	open map[*recordedConn]bool
}

type recordedConn struct {
	net.Conn
	recorder *recorder
	stream   stream.Stream
}

func now() stream.Mark { return stream.Mark{Time: time.Now()} }

func (r *recorder) failed(info stream.Info, end stream.End) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sink != nil {
		r.sink.Open(info, now()).Close(end, now())
	}
}

func (r *recorder) record(conn net.Conn, info stream.Info) net.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sink == nil {
		return conn
	}
	c := &recordedConn{conn, r, r.sink.Open(info, now())}
	r.open[c] = true
	return c
}

// finish lets go of the sink, though kgo's goroutines may still be winding down.
func (r *recorder) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.open {
		c.stream.Close(stream.End{How: stream.Abandoned}, now())
	}
	clear(r.open)
	if r.sink != nil {
		r.sink.Tick(time.Now())
	}
	r.sink = nil
}

func (c *recordedConn) saw(from stream.Side, data []byte) {
	c.recorder.mu.Lock()
	defer c.recorder.mu.Unlock()
	if c.recorder.open[c] && len(data) > 0 {
		c.stream.Data(from, data, now())
	}
}

func (c *recordedConn) ended(end stream.End) {
	c.recorder.mu.Lock()
	defer c.recorder.mu.Unlock()
	if c.recorder.open[c] {
		delete(c.recorder.open, c)
		c.stream.Close(end, now())
	}
}

// Write records first, or the response could be recorded before its request.
func (c *recordedConn) Write(data []byte) (int, error) {
	c.saw(stream.Dialer, data)
	return c.Conn.Write(data)
}

func (c *recordedConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.saw(stream.Listener, into[:n])
	if err != nil && !isTimeout(err) && !errors.Is(err, net.ErrClosed) {
		c.ended(stream.End{How: stream.Closed, By: stream.Listener, Reset: !errors.Is(err, io.EOF)})
	}
	return n, err
}

func (c *recordedConn) Close() error {
	c.ended(stream.End{How: stream.Closed, By: stream.Dialer})
	return c.Conn.Close()
}
