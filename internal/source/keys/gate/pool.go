package gate

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kafkatap/internal/capfile/tlskey"
)

const (
	// maxOffers is how many later offers one that nobody takes will outlast.
	maxOffers = 1 << 16
	// closedLife is long enough for a closed connection's packets to be read.
	closedLife = 10 * time.Second
)

// Owner is a process.
type Owner struct {
	PID  int
	Name string
}

// Ports are the ports of a connection, the lower one first.
type Ports [2]uint16

// PortsOf takes the ports in either order.
func PortsOf(a, b uint16) Ports { return Ports{min(a, b), max(a, b)} }

// Offer is what may be the keys of one connection of a process.
type Offer struct {
	Owner Owner
	// Ports is zero if the source cannot tell which connection it is.
	Ports Ports

	taken atomic.Bool
	// The Pool guards the rest. Each of pairs may be the two directions' secrets.
	pairs   [][]tlskey.Secret
	version uint64
	expires time.Time
}

// Taken reports whether the offer has opened a connection.
func (o *Offer) Taken() bool { return o.taken.Load() }

// Pool holds offers until their connections take them. The zero value is ready
// to use, from any goroutine.
type Pool struct {
	mu      sync.Mutex
	byPorts map[Ports][]*Offer
	// order has the newest offers, the oldest first.
	order []*Offer
	// version rises with each change of an offer.
	version uint64
}

// Put adds an offer, or changes it. Without pairs it does nothing.
func (p *Pool) Put(offer *Offer, pairs [][]tlskey.Secret) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(pairs) == 0 || offer.Taken() || slices.EqualFunc(offer.pairs, pairs, slices.Equal) {
		return
	}
	if offer.pairs == nil {
		p.add(offer)
	}
	p.version++
	offer.version = p.version
	offer.pairs = pairs
}

func (p *Pool) add(offer *Offer) {
	if p.byPorts == nil {
		p.byPorts = map[Ports][]*Offer{}
	}
	if len(p.order) == maxOffers {
		p.remove(p.order[0])
		p.order = p.order[1:]
	}
	p.order = append(p.order, offer)
	p.byPorts[offer.Ports] = append(p.byPorts[offer.Ports], offer)
}

func (p *Pool) remove(offer *Offer) {
	offer.pairs = nil
	rest := slices.DeleteFunc(p.byPorts[offer.Ports], func(other *Offer) bool { return other == offer })
	if len(rest) == 0 {
		delete(p.byPorts, offer.Ports)
	} else {
		p.byPorts[offer.Ports] = rest
	}
}

// Expire says that an offer's connection has ended.
func (p *Pool) Expire(offer *Offer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offer.expires = time.Now().Add(closedLife)
}

// prune drops the offers that have expired by the capture's time, which may be
// behind the clock. Only those without ports expire.
func (p *Pool) prune(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, offer := range slices.Clone(p.byPorts[Ports{}]) {
		if !offer.expires.IsZero() && now.After(offer.expires) {
			p.remove(offer)
		}
	}
}

// candidate is an offer as it was at one time.
type candidate struct {
	offer *Offer
	pairs [][]tlskey.Secret
}

// since returns the offers for a connection that changed after a version, and the present version.
func (p *Pool) since(version uint64, ports Ports) (candidates []candidate, present uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, offer := range slices.Concat(p.byPorts[ports], p.byPorts[Ports{}]) {
		if offer.version > version {
			candidates = append(candidates, candidate{offer: offer, pairs: offer.pairs})
		}
	}
	return candidates, p.version
}

func (p *Pool) take(offer *Offer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offer.taken.Store(true)
	p.remove(offer)
}
