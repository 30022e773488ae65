package identity

import (
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"kafkatap/decode/event"
)

// MaxEndpoints bounds what traffic full of made-up addresses can cost. Past it
// a broker is still decoded, but may go without its id.
const MaxEndpoints = 1 << 16

// Resolver knows which broker of which cluster is at which address. Its answers
// reach other packages as the cluster_id and broker_id of events.
type Resolver struct {
	// endpoints is keyed by host:port, where the host is an IP or a name in lower case.
	endpoints map[string]*Endpoint
	// advertisedAt lists the endpoints advertised under each host name.
	advertisedAt map[string][]*Endpoint
	// resolved holds the DNS answers that were seen.
	resolved map[string][]netip.Addr
	// machines tells whose an IP is, for ports that nobody advertises.
	machines map[netip.Addr]machine
	// The first of clusters stands in until a connection's own is known.
	clusters []*Cluster
	// revision rises whenever an answer may have changed.
	revision int
}

// Endpoint is a host and a port at which a broker listens.
type Endpoint struct {
	// Address is empty for an endpoint that is not known to be a broker's.
	Address string
	// Cluster is nil, and ID unknown, until the traffic shows them.
	Cluster *Cluster
	ID      event.Opt[int32]

	// host is the advertised name that led to this IP. traced is true if only
	// connections show that, and not DNS.
	host   string
	traced bool
	// claimedBy is the cluster that last answered here or listed it. Unlike
	// Cluster, it is never a guess.
	claimedBy *Cluster
	// port is set once the endpoint has been advertised.
	port uint16
	// shared is true if several brokers are reached here, as behind a load balancer.
	shared   bool
	listener Listener
}

// Listener says how Kafka has been spoken at an ip:port.
type Listener struct{ Plaintext, Encrypted bool }

type machine struct {
	cluster *Cluster
	id      int32
	shared  bool
}

// NewResolver returns a Resolver that knows nothing yet.
func NewResolver() *Resolver {
	return &Resolver{
		endpoints:    map[string]*Endpoint{},
		advertisedAt: map[string][]*Endpoint{},
		machines:     map[netip.Addr]machine{},
		clusters:     []*Cluster{{}},
		revision:     1,
	}
}

// JoinHostPort spells an address in the way that endpoints are known by.
func JoinHostPort(host string, port int32) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		host = addr.Unmap().String()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// KnowBroker supplies a broker's id from outside the traffic. addrs are what
// its advertised host resolves to, if that is known.
func (r *Resolver) KnowBroker(clusterID string, id int32, host string, port int32, addrs []netip.Addr) {
	r.rememberLookup(host, addrs)
	r.locate(r.clusterNamed(clusterID, r.clusters[0]), id, host, port)
}

// find returns the endpoint at an address, or nil.
func (r *Resolver) find(address string) *Endpoint { return r.endpoints[strings.ToLower(address)] }

// endpoint returns the endpoint at an address, which it adds if need be.
func (r *Resolver) endpoint(address string) *Endpoint {
	e := r.find(address)
	if e == nil {
		e = &Endpoint{Address: address}
		if len(r.endpoints) < MaxEndpoints {
			r.endpoints[strings.ToLower(address)] = e
		}
	}
	return e
}

// isAdvertisedBy reports whether a broker is already known to advertise the endpoint.
func (e *Endpoint) isAdvertisedBy(c *Cluster, id int32) bool {
	return e.Cluster == c && e.ID.Is(id) && e.port != 0
}

// locate notes that a broker advertises an address.
func (r *Resolver) locate(c *Cluster, id int32, host string, port int32) *Endpoint {
	e := r.endpoint(JoinHostPort(host, port))
	if e.isAdvertisedBy(c, id) || host == "" || id < 0 || port <= 0 || port > math.MaxUint16 {
		return e
	}
	isNew := e.port == 0
	e.port = uint16(port)
	r.assign(e, c, id)
	if addr, err := netip.ParseAddr(host); err == nil {
		r.claimMachine(addr.Unmap(), c, id)
		return e
	}
	host = strings.ToLower(host)
	if isNew && len(r.endpoints) < MaxEndpoints {
		r.advertisedAt[host] = append(r.advertisedAt[host], e)
	}
	r.link(e, host, r.addrsOf(host))
	return e
}

func (r *Resolver) assign(e *Endpoint, c *Cluster, id int32) {
	if e.Cluster != c || !e.ID.Is(id) {
		e.Cluster = c
		e.ID = event.Some(id)
		r.revision++
	}
}

func (r *Resolver) claimMachine(addr netip.Addr, c *Cluster, id int32) {
	m, seen := r.machines[addr]
	if seen || len(r.machines) < MaxEndpoints {
		r.machines[addr] = machine{c, id, m.shared || seen && (m.cluster != c || m.id != id)}
	}
}

// identify returns what is known of the broker at an endpoint, which was
// reached as host at addr. The cluster is nil if that is not known.
func (r *Resolver) identify(e *Endpoint, host string, addr netip.Addr) (*Cluster, event.Opt[int32]) {
	if e.shared {
		return e.Cluster, event.Opt[int32]{}
	}
	if e.ID.Known {
		return e.Cluster, e.ID
	}
	// Where each broker has a name or an IP of its own, its other ports are its own too.
	for _, m := range [...]machine{r.machineNamed(host), r.machines[addr]} {
		if m.cluster != nil && !m.shared && len(m.cluster.brokers) > 1 && (e.Cluster == nil || e.Cluster == m.cluster) {
			return m.cluster, event.Some(m.id)
		}
	}
	return e.Cluster, e.ID
}

func (r *Resolver) machineNamed(host string) (m machine) {
	for _, e := range r.advertisedAt[host] {
		if e.shared || !e.ID.Known || m.cluster != nil && (m.cluster != e.Cluster || m.id != e.ID.Value) {
			return machine{shared: true}
		}
		m = machine{cluster: e.Cluster, id: e.ID.Value}
	}
	return m
}
