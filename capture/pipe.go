package capture

import (
	"context"
	"io"
)

// pipe reads a source that may block for ever on a goroutine of its own, so
// that waiting for it can be announced and cancelled.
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

func newPipe(ctx context.Context, idle func(), open func() (io.ReadCloser, error)) *pipe {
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
	buffers := make([][readSize]byte, cap(p.chunks)+2)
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
