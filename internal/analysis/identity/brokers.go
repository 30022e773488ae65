package identity

import "cmp"

// Broker is one entry in a cluster's list of its brokers.
type Broker struct {
	ID         int32
	Host, Rack string
	Port       int32
	// Endpoint is set by LearnBrokers.
	Endpoint *Endpoint
}

// LearnBrokers takes the peer's list of its cluster's brokers. It learns from
// it which cluster that is, and where the brokers are. If another cluster was
// to be expected here, it returns that one's id.
func (p *Peer) LearnBrokers(clusterID string, brokers []Broker) (expectedID string) {
	r := p.resolver
	expected := cmp.Or(p.answered, p.Endpoint.claimedBy)
	for i := range brokers {
		if b := &brokers[i]; b.Endpoint == nil {
			b.Endpoint = r.find(JoinHostPort(b.Host, b.Port))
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
	if clusterID != "" {
		p.claim(c, brokers)
	}
	p.join(c)
	if clusterID == "" || expected == nil || expected == c {
		return ""
	}
	return expected.ID
}

// claim notes that a cluster gave its id here, and named these endpoints as its own.
func (p *Peer) claim(c *Cluster, brokers []Broker) {
	if p.answered != c {
		p.answered = c
		p.Cluster = c
		p.ClusterID = c.ID
		p.BrokerID = p.provenID
		p.revision = 0
	}
	p.Endpoint.claimedBy = c
	for _, b := range brokers {
		b.Endpoint.claimedBy = c
	}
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
