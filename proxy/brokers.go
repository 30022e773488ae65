package proxy

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// maxBrokers bounds the listeners that a cluster can make the proxy open.
const maxBrokers = 2048

// broker is one broker id and its port. The port never leads to another id:
// clients check which node answers.
type broker struct {
	id     int32
	port   uint16
	pinned bool
	// target is the advertised host:port. Proxy.mu guards it.
	target string
}

func (p *Proxy) pinBrokers() error {
	for _, id := range slices.Sorted(maps.Keys(p.cfg.Brokers)) {
		if err := p.openBroker(&broker{id: id, target: p.cfg.Brokers[id], pinned: true}); err != nil {
			return err
		}
	}
	return nil
}

// route returns the port that serves a broker, opening it or following the
// broker to a new address as needed.
func (p *Proxy) route(id int32, host string, port int32) (uint16, error) {
	target := net.JoinHostPort(host, strconv.Itoa(int(port)))
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.brokers[id]
	switch {
	case b == nil:
		b = &broker{id: id, target: target}
		if err := p.openBroker(b); err != nil {
			return 0, err
		}
	case b.target != target && !b.pinned:
		p.log.infof("broker %d moved from %s to %s", id, b.target, target)
		b.target = target
	}
	return b.port, nil
}

// openBroker gives a broker its listener. The caller holds p.mu.
func (p *Proxy) openBroker(b *broker) error {
	if len(p.brokers) >= maxBrokers {
		return fmt.Errorf("cannot serve broker %d: the limit is %d broker ids", b.id, maxBrokers)
	}
	var addr netip.AddrPort
	try := func(port int) (err error) {
		addr, err = p.listen(netip.AddrPortFrom(p.addr.Addr(), uint16(port)).String(), b)
		return err
	}

	own := int64(p.addr.Port()) + 1 + int64(b.id)
	ownErr := fmt.Errorf("its id is too large for a port after %d", p.addr.Port())
	first := p.cfg.ListenRange[0]
	last := p.cfg.ListenRange[1]
	if own <= maxPort && (!p.cfg.ListenRangeOnly || int64(first) <= own && own <= int64(last)) {
		ownErr = try(int(own))
		if ownErr != nil {
			ownErr = fmt.Errorf("port %d: %w", own, rootCause(ownErr))
		}
	}
	err := ownErr
	if first > 0 {
		// Starting from the id gives a broker the same port after a restart.
		size := last - first + 1
		for i := 0; i < size && err != nil && !outOfDescriptors(err); i++ {
			err = try(first + (int(b.id)%size+i)%size)
		}
	}
	// A shortage of descriptors passes, and must not cost a broker its port.
	if err != nil && !outOfDescriptors(err) {
		if p.cfg.ListenRangeOnly {
			return fmt.Errorf("cannot listen for broker %d: no port from %d to %d is free; widen Config.ListenRange", b.id, first, last)
		}
		if err = try(0); err == nil {
			p.log.warnf("broker %d gets port %d, which will differ after a restart (%v); give Config.ListenRange enough free ports", b.id, addr.Port(), ownErr)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot listen for broker %d: %w%s", b.id, rootCause(err), descriptorAdvice(err))
	}
	b.port = addr.Port()
	p.brokers[b.id] = b
	p.log.infof("broker %d (%s) is served at %s", b.id, b.target, addr)
	return nil
}

// destination is a broker to dial.
type destination struct {
	id     int32
	target string
}

// destinations lists what a client of b's port may be connected to. For the
// bootstrap port, b is nil, and that is any broker: first the configured ones,
// then those learnt since, which may have outlived them.
func (p *Proxy) destinations(b *broker) []destination {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b != nil {
		return []destination{{b.id, b.target}}
	}
	var all []destination
	for _, target := range p.cfg.Bootstrap {
		all = append(all, destination{unknownBroker, target})
	}
	for _, id := range slices.Sorted(maps.Keys(p.brokers)) {
		target := p.brokers[id].target
		if i := slices.Index(p.cfg.Bootstrap, target); i >= 0 {
			all[i].id = id
		} else {
			all = append(all, destination{id, target})
		}
	}
	if i := slices.IndexFunc(all, func(d destination) bool { return d.target == p.preferred }); i > 0 {
		all = slices.Concat(all[i:], all[:i])
	}
	return all
}

// prefer makes target the first choice of the next bootstrap connection.
func (p *Proxy) prefer(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.preferred = target
}

// passOver gives the next address its turn at the bootstrap port. A broker that
// hangs, or a port forwarder with nothing behind it, accepts every connection,
// and the proxy's clients have no other address to try.
func (p *Proxy) passOver(target string) {
	if all := p.destinations(nil); len(all) > 1 && all[0].target == target {
		p.prefer(all[1].target)
	}
}
