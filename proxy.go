package kafkatap

import (
	"cmp"
	"context"
	"errors"
	"net/netip"

	"kafkatap/internal/analysis/pipeline"
	"kafkatap/proxy"
)

// Proxy is a running proxy whose traffic goes to a Tap.
type Proxy struct {
	addr    netip.AddrPort
	stop    context.CancelFunc
	stopped chan struct{}
}

// StartProxy starts a proxy, which must be closed. Without config.Listen it
// takes a free port on 127.0.0.1. It never waits for a slow consumer: see
// Dropped. For faults, put the Hook of a [kafkatap/proxy/fault.Injector] in
// config.Hooks.
func (t *Tap) StartProxy(config proxy.Config) (*Proxy, error) {
	if err := t.start(pipeline.Drops); err != nil {
		return nil, err
	}
	listening, err := t.listen(config)
	if err != nil {
		t.pipeline.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Proxy{addr: listening.Addr(), stop: stop, stopped: make(chan struct{})}
	go func() {
		listening.Serve(ctx)
		t.pipeline.Close()
		close(p.stopped)
	}()
	return p, nil
}

func (t *Tap) listen(config proxy.Config) (*proxy.Proxy, error) {
	if config.Sink != nil {
		return nil, errors.New("the Tap is this proxy's Sink: leave Config.Sink empty, and use Options.Wrap to see the bytes too")
	}
	config.Listen = cmp.Or(config.Listen, "127.0.0.1:0")
	config.Sink = t.sink(nil)
	return proxy.Listen(config)
}

// Addr returns the address that clients bootstrap from.
func (p *Proxy) Addr() netip.AddrPort { return p.addr }

// Close gives the requests under way Config.Grace to finish, closes every
// connection, and returns once the consumer has had its last event. It may be
// called more than once, but not by the consumer.
func (p *Proxy) Close() {
	p.stop()
	<-p.stopped
}
