package identity

import (
	"net/netip"
	"strings"
)

// This file serves a source that tells of a cluster without being one of its
// brokers, as ZooKeeper does.

// PeerIn returns a Peer that stands for a whole cluster. It is never refreshed.
func (r *Resolver) PeerIn(c *Cluster) Peer {
	e := &Endpoint{Cluster: c}
	return Peer{resolver: r, Endpoint: e, Listener: &e.listener, Cluster: c}
}

// FirstCluster returns the one that stands in for a cluster that is not known.
func (r *Resolver) FirstCluster() *Cluster { return r.clusters[0] }

// NewCluster returns a cluster of which nothing is known.
func (r *Resolver) NewCluster() *Cluster { return r.addCluster() }

// NameCluster returns the cluster with an id, which is likely if that has had none.
func (r *Resolver) NameCluster(id string, likely *Cluster) *Cluster {
	return r.clusterNamed(id, likely)
}

// ClusterAt returns the cluster whose broker is known to be at an address, or nil.
func (r *Resolver) ClusterAt(host string, port int32) *Cluster {
	if e := r.find(JoinHostPort(host, port)); e != nil {
		return e.Cluster
	}
	return nil
}

// AddrsOf returns a host's addresses, as far as the traffic has shown them.
func (r *Resolver) AddrsOf(host string) []netip.Addr {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		return r.addrsOf(strings.ToLower(host))
	}
	return []netip.Addr{addr.Unmap()}
}

// Resident is the broker on a machine.
type Resident struct {
	Cluster *Cluster
	ID      int32
}

// BrokerAt returns the broker that has an IP to itself.
func (r *Resolver) BrokerAt(addr netip.Addr) (Resident, bool) {
	m, known := r.machines[addr]
	return Resident{m.cluster, m.id}, known && !m.shared
}
