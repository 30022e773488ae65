package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"kafkatap/internal/netaddr"
)

// tickPeriod also bounds how long a sink that works in batches holds an event.
const tickPeriod = 100 * time.Millisecond

// Proxy is a listening proxy.
type Proxy struct {
	cfg Config
	log *messages
	// addr is the bootstrap listener's.
	addr netip.AddrPort

	// accepting ends when draining starts, and alive when it is over.
	accepting, alive    context.Context
	stopAccepting, kill context.CancelFunc
	// serving is closed when Serve starts.
	serving chan struct{}
	tasks   sync.WaitGroup

	// admitted has an entry for each new connection that is being worked on.
	admitted chan struct{}
	// stale asks the probe to look for brokers that have moved.
	stale      chan struct{}
	markFailed atomic.Bool

	mu        sync.Mutex
	listeners []*net.TCPListener
	brokers   map[int32]*broker
	conns     map[*conn]struct{}
	// preferred is the bootstrap address that answered last.
	preferred string
	// dialled holds the proxy's own connections.
	dialled map[[2]netip.AddrPort]struct{}

	// sawZooKeeper is true once a server has answered a ZooKeeper client.
	sawZooKeeper atomic.Bool
}

// Listen opens the proxy's port and those of pinned brokers. It contacts
// nobody. The caller must call Serve, which is what closes them.
func Listen(cfg Config) (*Proxy, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if cfg.Transparent && errNoTransparent != nil {
		return nil, errNoTransparent
	}
	cfg.Listen = cmp.Or(cfg.Listen, defaultListen)
	cfg.DialTimeout = cmp.Or(cfg.DialTimeout, defaultDialTimeout)
	p := &Proxy{
		cfg:     cfg,
		log:     &messages{log: cmp.Or(cfg.Log, zap.NewNop())},
		serving: make(chan struct{}),
		stale:   make(chan struct{}, 1),
		brokers: map[int32]*broker{},
		conns:   map[*conn]struct{}{},
		dialled: map[[2]netip.AddrPort]struct{}{},
	}
	p.admitted = make(chan struct{}, maxAdmitted)
	p.alive, p.kill = context.WithCancel(context.Background())
	p.accepting, p.stopAccepting = context.WithCancel(p.alive)
	if err := p.openPorts(); err != nil {
		p.closeListeners()
		p.kill()
		p.tasks.Wait()
		return nil, err
	}
	return p, nil
}

// Addr returns the address that clients bootstrap from.
func (p *Proxy) Addr() netip.AddrPort { return p.addr }

// Serve forwards connections until ctx ends, whatever the cluster's state. It
// then stops accepting, gives requests under way Config.Grace to finish, and
// closes everything. The Sink is not called after it returns. Call it once.
func (p *Proxy) Serve(ctx context.Context) {
	close(p.serving)
	if !p.cfg.Transparent {
		p.tasks.Go(p.probeLoop)
	}
	p.tasks.Go(p.tickLoop)
	<-ctx.Done()
	p.closeListeners()
	p.drain()
	p.kill()
	for _, c := range p.openConns() {
		c.abandon()
	}
	p.tasks.Wait()
	p.log.flush(time.Second)
}

func (p *Proxy) openPorts() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if p.addr, err = p.listen(p.cfg.Listen, nil); err != nil {
		return fmt.Errorf("cannot listen on %s: %w; choose another address with Config.Listen", p.cfg.Listen, rootCause(err))
	}
	if p.cfg.Transparent && p.addr.Addr() == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		// The kernel redirects local IPv6 connections to ::1.
		twin := netip.AddrPortFrom(netip.IPv6Loopback(), p.addr.Port())
		if _, err := p.listen(twin.String(), nil); err != nil {
			p.log.warnf("cannot listen on %s, so redirected IPv6 connections will not arrive: %v", twin, rootCause(err))
		}
	}
	return p.pinBrokers()
}

// listen serves a broker, or bootstrap for nil. The caller holds p.mu.
func (p *Proxy) listen(address string, b *broker) (netip.AddrPort, error) {
	if p.accepting.Err() != nil {
		return netip.AddrPort{}, errors.New("the proxy is stopping")
	}
	config := net.ListenConfig{KeepAlive: p.keepAlive()}
	// Multipath sockets do not reveal a redirected connection's destination.
	config.SetMultipathTCP(false)
	l, err := config.Listen(p.accepting, "tcp", address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	listener := l.(*net.TCPListener)
	p.listeners = append(p.listeners, listener)
	p.tasks.Go(func() { p.acceptLoop(listener, b) })
	return netaddr.Of(l.Addr()), nil
}

// keepAlive returns the period in package net's terms, where zero means 15s.
func (p *Proxy) keepAlive() time.Duration { return cmp.Or(p.cfg.KeepAlive, -1) }

func (p *Proxy) closeListeners() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopAccepting()
	for _, l := range p.listeners {
		l.Close()
	}
}

func (p *Proxy) acceptLoop(l *net.TCPListener, b *broker) {
	select {
	case <-p.serving:
	case <-p.accepting.Done():
		return
	}
	for {
		client, err := l.AcceptTCP()
		if err == nil {
			admitted := p.admit()
			p.tasks.Go(func() { p.handle(client, b, admitted) })
			continue
		}
		if p.accepting.Err() != nil {
			return
		}
		// Clients wait in the backlog until something has been closed.
		p.log.warnf("cannot accept connections on %s: %v%s", l.Addr(), rootCause(err), descriptorAdvice(err))
		sleep(p.accepting, 50*time.Millisecond)
	}
}

func (p *Proxy) tickLoop() {
	ticker := time.NewTicker(tickPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.tick(time.Now())
		case <-p.alive.Done():
			return
		}
	}
}

func (p *Proxy) openConns() []*conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := make([]*conn, 0, len(p.conns))
	for c := range p.conns {
		conns = append(conns, c)
	}
	return conns
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
