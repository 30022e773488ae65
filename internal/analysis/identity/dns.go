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
		e.shared = e.shared || e.Host != "" && e.Host != host && e.ID != named.ID
		e.Host = host
		r.assign(e, named.Cluster, named.ID.Value)
		r.claimMachine(addr, named.Cluster, named.ID.Value)
	}
}
