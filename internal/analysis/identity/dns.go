package identity

import (
	"net/netip"
	"strings"

	"kafkatap/internal/bounded"
)

// LearnLookup notes a DNS answer. If a broker advertises the name, it returns
// the first endpoint that was advertised under it.
func (r *Resolver) LearnLookup(name string, addrs []netip.Addr) *Endpoint {
	host := strings.ToLower(strings.TrimSuffix(name, "."))
	r.rememberLookup(host, addrs)
	// The name that was asked for may carry a search domain.
	for r.advertisedAt[host] == nil {
		dot := strings.LastIndexByte(host, '.')
		if dot < 0 {
			return nil
		}
		host = host[:dot]
	}
	for _, named := range r.advertisedAt[host] {
		r.link(named, host, addrs)
	}
	return r.advertisedAt[host][0]
}

func (r *Resolver) rememberLookup(host string, addrs []netip.Addr) {
	const maxNames = 1 << 12
	if len(addrs) > 0 {
		bounded.Put(&r.resolved, maxNames, strings.ToLower(host), addrs)
	}
}

var loopback = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

func (r *Resolver) addrsOf(host string) []netip.Addr {
	addrs := r.resolved[host]
	if addrs == nil && host == "localhost" {
		return loopback
	}
	return addrs
}

// link passes what is known of an advertised name on to its IPs.
func (r *Resolver) link(named *Endpoint, host string, addrs []netip.Addr) {
	for _, addr := range addrs {
		e := r.endpoint(netip.AddrPortFrom(addr, named.port).String())
		e.traced = false
		r.point(named, host, e)
		r.claimMachine(addr, named.Cluster, named.ID.Value)
	}
}

// trace passes what is known of a name on to the address at which a client
// reached it, for the connections that show no name.
func (r *Resolver) trace(named *Endpoint, host string, e *Endpoint) {
	if e.port == 0 && !e.shared {
		e.traced = e.traced || !e.ID.Known
		r.point(named, host, e)
	}
}

// point notes that a name leads to e. If another broker's does too, e is shared.
func (r *Resolver) point(named *Endpoint, host string, e *Endpoint) {
	e.shared = e.shared || e.host != "" && e.host != host && e.ID != named.ID
	e.host = host
	r.assign(e, named.Cluster, named.ID.Value)
}
