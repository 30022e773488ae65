package identity

import (
	"cmp"
	"net"
	"net/netip"
	"strings"

	"kafkatap/decode/event"
)

// Peer is the broker at the far end of one connection. It is known by the name
// that the client asked for before its address, which brokers may share.
//
// Its exported fields are as of the last Refresh.
type Peer struct {
	// Endpoint and Listener are never nil.
	Endpoint *Endpoint
	Listener *Listener
	// Cluster is never nil. It is a guess while Endpoint.Cluster is.
	Cluster *Cluster
	// ClusterID and BrokerID are set only when they are known.
	ClusterID string
	BrokerID  event.Opt[int32]

	resolver *Resolver
	revision int
	// name is the host:port that was dialled, if it is known and differs from
	// address, the ip:port.
	name, address string
	addr          netip.AddrPort
	// confirmed is true if it speaks Kafka, and traced once its name has been
	// passed on to its address.
	confirmed, traced bool
	// A connection stays with one process, whatever its endpoint leads to later.
	// answered is the cluster whose id it gave, and provenID the broker that it
	// proved to be at a shared endpoint.
	answered *Cluster
	provenID event.Opt[int32]
}

// Peer returns the far end of a connection to addr, which address spells. name
// is the host:port that was dialled, if that is known.
func (r *Resolver) Peer(name, address string, addr netip.AddrPort) Peer {
	p := Peer{resolver: r, address: address, addr: netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())}
	if name != address {
		p.name = name
	}
	p.resolve()
	return p
}

// SetServerName notes the host that the client asked for in its TLS handshake.
func (p *Peer) SetServerName(host string) {
	if p.name == "" && host != "" {
		p.name = JoinHostPort(host, int32(p.addr.Port()))
		p.Endpoint = nil
		p.resolve()
	}
}

// Dialled returns the host:port that the client asked for, as far as it is known.
func (p *Peer) Dialled() string {
	if p.name == "" && p.Endpoint.host != "" && !p.Endpoint.shared {
		return JoinHostPort(p.Endpoint.host, int32(p.addr.Port()))
	}
	return cmp.Or(p.name, p.address)
}

// IsBroker reports whether the peer's name or address is known to be a broker's.
func (p *Peer) IsBroker() bool {
	return p.Endpoint.Address != "" || p.resolver.find(p.address) != nil
}

// Refresh catches up with what the resolver has learnt. It is cheap when that is nothing.
func (p *Peer) Refresh() {
	if p.revision != p.resolver.revision {
		p.resolve()
	}
}

func (p *Peer) resolve() {
	r := p.resolver
	byName := r.find(p.name)
	byAddress := r.find(p.address)
	if p.confirmed && !p.traced && byName != nil && byName.ID.Known && byAddress != nil {
		p.traced = true
		r.trace(byName, p.host(), byAddress)
	}
	p.revision = r.revision

	p.Endpoint = cmp.Or(p.choose(byName, byAddress), p.Endpoint)
	if p.Endpoint == nil {
		p.Endpoint = &Endpoint{}
	}
	if byAddress != nil {
		p.Listener = &byAddress.listener
	} else if p.Listener == nil {
		p.Listener = &p.Endpoint.listener
	}

	known, id := r.identify(p.Endpoint, p.host(), p.addr.Addr())
	if p.answered != nil && known != p.answered {
		return
	}
	p.Cluster = cmp.Or(known, r.clusters[0])
	p.BrokerID = cmp.Or(id, p.provenID)
	if known != nil {
		p.ClusterID = known.ID
	}
}

// choose returns the endpoint that tells the most of who the peer is.
func (p *Peer) choose(byName, byAddress *Endpoint) *Endpoint {
	switch {
	case p.name == "":
		return byAddress
	case byName != nil && byName.ID.Known:
		return byName
	case byAddress != nil && byAddress.ID.Known && !byAddress.shared && !byAddress.traced:
		// A bootstrap name has led to a broker's own address.
		return byAddress
	}
	return byName
}

// host is the name without its port.
func (p *Peer) host() string {
	if p.name == "" {
		return ""
	}
	host, _, _ := net.SplitHostPort(p.name)
	return strings.ToLower(host)
}

// Confirm notes that the peer speaks Kafka.
func (p *Peer) Confirm() {
	p.confirmed = true
	if p.address != "" {
		byAddress := p.resolver.endpoint(p.address)
		byAddress.listener.Encrypted = byAddress.listener.Encrypted || p.Listener.Encrypted
	}
	p.Endpoint = p.resolver.endpoint(cmp.Or(p.name, p.address))
	p.resolve()
}

// IsClusterCertain is false while Cluster could be any of several.
func (p *Peer) IsClusterCertain() bool {
	return p.Endpoint.Cluster != nil || p.ClusterID != "" || len(p.resolver.clusters) == 1
}

// Locate notes that a broker of the peer's cluster advertises an address.
func (p *Peer) Locate(id int32, host string, port int32) *Endpoint {
	return p.resolver.locate(p.Cluster, id, host, port)
}

// Identify notes the peer's own cluster id and broker id. Either may be
// missing: empty, or negative.
func (p *Peer) Identify(clusterID string, id int32) {
	if clusterID != "" {
		p.join(p.resolver.clusterNamed(clusterID, p.Cluster))
	}
	if id < 0 {
		return
	}
	if p.Endpoint.shared {
		p.provenID = event.Some(id)
	} else {
		p.resolver.assign(p.Endpoint, p.Cluster, id)
	}
	p.resolve()
}

func (p *Peer) join(c *Cluster) {
	if p.Endpoint.Cluster != c {
		p.Endpoint.Cluster = c
		// The id was that of another cluster's broker.
		p.Endpoint.ID = event.Opt[int32]{}
		p.resolver.revision++
	}
	p.Refresh()
}
