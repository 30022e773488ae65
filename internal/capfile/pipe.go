package capfile

import (
	"context"
	"io"
)

// chunkBytes is twice what a Linux pipe holds by default.
const chunkBytes = 128 << 10

// pipe reads on a goroutine of its own.
type pipe struct {
	ctx    context.Context
	idle   func()
	chunks chan chunk
	chunk
}

type chunk struct {
	data []byte
	err  error
}

// NewPipe reads a source that may block for ever, both when it is opened and
// when it is read. It calls idle before each wait. When ctx ends, a wait
// returns its error and the source is closed, so ctx must end at some time.
func NewPipe(ctx context.Context, idle func(), open func() (io.ReadCloser, error)) io.Reader {
	p := &pipe{ctx: ctx, idle: idle, chunks: make(chan chunk, 2)}
	go p.pump(open)
	return p
}

func (p *pipe) pump(open func() (io.ReadCloser, error)) {
	source, err := open() // a FIFO blocks here until it has a writer
	if err != nil {
		p.chunks <- chunk{err: err}
		return
	}
	context.AfterFunc(p.ctx, func() { source.Close() })
	// Besides those in the channel, one buffer is being read and one filled.
	buffers := make([][chunkBytes]byte, cap(p.chunks)+2)
	for i := 0; err == nil; i = (i + 1) % len(buffers) {
		var n int
		n, err = source.Read(buffers[i][:])
		select {
		case p.chunks <- chunk{buffers[i][:n], err}:
		case <-p.ctx.Done():
			return
		}
	}
}

func (p *pipe) Read(into []byte) (int, error) {
	for len(p.data) == 0 {
		if p.err != nil {
			if err := p.ctx.Err(); err != nil {
				return 0, err
			}
			return 0, p.err
		}
		if len(p.chunks) == 0 {
			p.idle()
		}
		select {
		case p.chunk = <-p.chunks:
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		}
	}
	n := copy(into, p.data)
	p.data = p.data[n:]
	return n, nil
}

// UnlessCancelled runs work that may block for good, as opening a pipe may.
// After an error the work may still be running.
func UnlessCancelled(ctx context.Context, work func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
