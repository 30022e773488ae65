package identity

import (
	"cmp"
	"net/netip"

	"kafkatap/decode/event"
)

// Peer is the broker at the far end of one connection. Its exported fields are
// as of the last Refresh.
type Peer struct {
	// Endpoint is never nil.
	Endpoint *Endpoint
	// Cluster is never nil. It is a guess while Endpoint.Cluster is.
	Cluster *Cluster
	// ClusterID and BrokerID are set only when they are known.
	ClusterID string
	BrokerID  event.Opt[int32]

	resolver *Resolver
	revision int
	// name is the host:port that was dialled, if known, and address the ip:port.
	name, address string
	ip            netip.Addr
}

// Peer returns the far end of a connection to an ip:port, whose IP is given
// too. name is the host:port that was dialled, if that is known.
func (r *Resolver) Peer(name, address string, ip netip.Addr) Peer {
	p := Peer{resolver: r, name: name, address: address, ip: ip.Unmap()}
	p.Refresh()
	return p
}

// Refresh catches up with what the resolver has learnt. It is cheap when that is nothing.
func (p *Peer) Refresh() {
	if p.revision != p.resolver.revision {
		p.resolve()
	}
}

func (p *Peer) resolve() {
	r := p.resolver
	p.revision = r.revision
	byName := r.endpoints[p.name]
	byAddress := r.endpoints[p.address]
	p.Endpoint = cmp.Or(byName, byAddress, p.Endpoint)
	if byAddress != nil && !p.Endpoint.ID.Known && byAddress.ID.Known {
		p.Endpoint = byAddress
	}
	if p.Endpoint == nil {
		p.Endpoint = &Endpoint{}
	}
	known, id := r.identify(p.Endpoint, p.ip)
	p.Cluster = cmp.Or(known, r.clusters[0])
	p.BrokerID = id
	if known != nil {
		p.ClusterID = known.ID
	}
}

// Confirm notes that the peer speaks Kafka.
func (p *Peer) Confirm() {
	if p.Endpoint.Address == "" {
		p.Endpoint = p.resolver.endpoint(cmp.Or(p.name, p.address))
	}
}

// IsClusterCertain is false while Cluster could be any of several.
func (p *Peer) IsClusterCertain() bool {
	return p.Endpoint.Cluster != nil || len(p.resolver.clusters) == 1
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
	if id >= 0 && !p.Endpoint.shared {
		p.resolver.assign(p.Endpoint, p.Cluster, id)
		p.Refresh()
	}
}

func (p *Peer) join(c *Cluster) {
	if p.Endpoint.Cluster != c {
		p.Endpoint.Cluster = c
		p.resolver.revision++
	}
	p.Refresh()
}

// Broker is one entry in a cluster's list of its brokers.
type Broker struct {
	ID         int32
	Host, Rack string
	Port       int32
	// Endpoint is set by LearnBrokers.
	Endpoint *Endpoint
}

// LearnBrokers takes the peer's list of its cluster's brokers. It learns from
// it which cluster that is, and where the brokers are.
func (p *Peer) LearnBrokers(clusterID string, brokers []Broker) {
	r := p.resolver
	for i := range brokers {
		if b := &brokers[i]; b.Endpoint == nil {
			b.Endpoint = r.endpoints[JoinHostPort(b.Host, b.Port)]
		}
	}
	c := r.clusterNamed(clusterID, p.likelyCluster(clusterID, brokers))
	c.listed = c.listed || len(brokers) > 0
	for i := range brokers {
		b := &brokers[i]
		if b.Endpoint == nil || !b.Endpoint.isAdvertisedBy(c, b.ID) {
			b.Endpoint = r.locate(c, b.ID, b.Host, b.Port)
			c.AddBroker(b.ID)
		}
		b.Endpoint.shared = false
	}
	for _, b := range brokers {
		// Two brokers advertise this address, and nothing says which is there.
		if !b.Endpoint.ID.Is(b.ID) && b.Host != "" {
			b.Endpoint.shared = true
		}
	}
	if len(brokers) == 1 && len(c.brokers) == 1 {
		r.assign(p.Endpoint, c, brokers[0].ID)
	}
	p.join(c)
}

// likelyCluster returns the cluster that a list is of, unless its id says otherwise.
func (p *Peer) likelyCluster(clusterID string, brokers []Broker) *Cluster {
	if p.Endpoint.Cluster != nil {
		return p.Endpoint.Cluster
	}
	for _, b := range brokers {
		if b.Endpoint != nil && b.Endpoint.Cluster != nil {
			return b.Endpoint.Cluster
		}
	}
	// Brokers that nobody has heard of, with no ids to compare, are another cluster.
	guess := p.Cluster
	incomparable := clusterID == "" && len(guess.brokers) > 0 || guess.ID == "" && guess.listed && p.resolver.findCluster(clusterID) == nil
	if incomparable && p.ClusterID == "" && !p.BrokerID.Known && len(brokers) > 0 {
		return p.resolver.addCluster()
	}
	return guess
}
