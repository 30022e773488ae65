package proxy

import (
	"fmt"
	"sync"
	"time"

	"kafkatap/decode/stream"
)

// observer serialises the calls on one Stream, and keeps a panic in one from
// the connection.
type observer struct {
	p  *Proxy
	mu sync.Mutex
	// stream is nil without a sink, and once it has been closed.
	stream stream.Stream
}

func (p *Proxy) observe(info stream.Info, at time.Time) (o *observer) {
	o = &observer{p: p}
	if p.cfg.Sink != nil {
		o.mu.Lock()
		defer o.leave()
		o.stream = p.cfg.Sink.Open(info, stream.Mark{Time: at})
	}
	return o
}

func now() stream.Mark { return stream.Mark{Time: time.Now()} }

func (o *observer) data(from stream.Side, data []byte) {
	o.mu.Lock()
	defer o.leave()
	if o.stream != nil {
		o.stream.Data(from, data, now())
	}
}

func (o *observer) note(note stream.Note) {
	o.mu.Lock()
	defer o.leave()
	if o.stream != nil {
		o.stream.Note(note, now())
	}
}

func (o *observer) close(end stream.End) {
	o.mu.Lock()
	defer o.leave()
	if s := o.stream; s != nil {
		o.stream = nil
		s.Close(end, now())
	}
}

// leave is deferred by each call into the stream.
func (o *observer) leave() {
	defer o.mu.Unlock()
	cause := recover()
	if cause == nil {
		return
	}
	detail := fmt.Sprintf("observing a connection failed, and it is forwarded unobserved from here on: %v", cause)
	o.p.log.warnf("%s; please report this", detail)
	if s := o.stream; s != nil {
		o.stream = nil
		o.p.guarded(func() { s.Close(stream.End{How: stream.Abandoned}, now()) })
	}
	o.p.guarded(func() {
		o.p.cfg.Sink.Note(stream.Note{Loss: &stream.Loss{Cause: stream.Limit, Detail: detail}}, now())
	})
}

func (p *Proxy) tick(at time.Time) {
	if p.cfg.Sink != nil {
		p.guarded(func() { p.cfg.Sink.Tick(at) })
	}
}

func (p *Proxy) guarded(call func()) {
	defer func() {
		if cause := recover(); cause != nil {
			p.log.warnf("observing failed: %v; please report this", cause)
		}
	}()
	call()
}
