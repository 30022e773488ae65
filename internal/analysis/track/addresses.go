package track

import (
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"kafkatap/decode/event"
)

// These bound what traffic full of made-up addresses can cost. Past them a
// broker is still decoded, but may go without its id.
const (
	maxEndpoints = 1 << 16
	maxClusters  = 1 << 10
)

// addressBook knows which broker of which cluster is at which address.
type addressBook struct {
	// endpoints is keyed by host:port, where the host is a name or an IP.
	endpoints map[string]*endpoint
	// advertisedAt lists the endpoints advertised under each host name.
	advertisedAt map[string][]*endpoint
	// machines tells whose an IP is, for ports that nobody advertises.
	machines map[netip.Addr]machine
	resolver

	clusters []*cluster
	// defaultCluster stands in until a connection's own is known.
	defaultCluster *cluster
	// edition rises whenever something above changes.
	edition int
	// suspects are events that count only if their address proves a broker's.
	suspects map[string][]*event.Event
}

type endpoint struct {
	address string
	port    uint16
	// cluster is nil, and id unknown, until the traffic shows them.
	cluster *cluster
	id      event.Opt[int32]
	// host is the advertised name that led to this IP. shared is true if
	// several brokers' names did, as behind a load balancer.
	host   string
	shared bool
	// listener is the set of brokers that Metadata gives here.
	listener *listener
	// plaintext and encrypted say how Kafka has been spoken here.
	plaintext, encrypted bool
	versions             versionTable
}

type machine struct {
	cluster *cluster
	id      int32
	shared  bool
}

func newAddressBook() addressBook {
	first := newCluster()
	return addressBook{
		endpoints: map[string]*endpoint{}, advertisedAt: map[string][]*endpoint{}, machines: map[netip.Addr]machine{},
		resolver: newResolver(), clusters: []*cluster{first}, defaultCluster: first, suspects: map[string][]*event.Event{},
	}
}

func joinHostPort(host string, port int32) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		host = addr.Unmap().String()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (b *addressBook) endpoint(address string) *endpoint {
	e := b.endpoints[address]
	if e == nil {
		e = &endpoint{address: address}
		if len(b.endpoints) < maxEndpoints {
			b.endpoints[address] = e
		}
	}
	return e
}

// locate notes that a broker advertises an address.
func (b *addressBook) locate(c *cluster, id int32, host string, port int32) *endpoint {
	e := b.endpoint(joinHostPort(host, port))
	if e.cluster == c && e.id.Is(id) && e.port != 0 || host == "" || id < 0 || port <= 0 || port > math.MaxUint16 {
		return e
	}
	isNew := e.port == 0
	e.port = uint16(port)
	b.assign(e, c, id)
	if addr, err := netip.ParseAddr(host); err == nil {
		b.claimMachine(addr.Unmap(), c, id)
		return e
	}
	host = strings.ToLower(host)
	if isNew && len(b.endpoints) < maxEndpoints {
		b.advertisedAt[host] = append(b.advertisedAt[host], e)
	}
	b.link(e, host, b.resolved[host])
	return e
}

func (b *addressBook) assign(e *endpoint, c *cluster, id int32) {
	if e.cluster != c || !e.id.Is(id) {
		e.cluster = c
		e.id = event.Some(id)
		b.edition++
	}
}

// link passes what is known of an advertised name on to its IPs.
func (b *addressBook) link(named *endpoint, host string, addrs []netip.Addr) {
	for _, addr := range addrs {
		e := b.endpoint(netip.AddrPortFrom(addr, named.port).String())
		e.shared = e.shared || e.host != "" && e.host != host && e.id != named.id
		e.host = host
		b.assign(e, named.cluster, named.id.Value)
		b.claimMachine(addr, named.cluster, named.id.Value)
	}
}

func (b *addressBook) claimMachine(addr netip.Addr, c *cluster, id int32) {
	m, seen := b.machines[addr]
	if seen || len(b.machines) < maxEndpoints {
		b.machines[addr] = machine{c, id, m.shared || seen && (m.cluster != c || m.id != id)}
	}
}

// identify returns what is known of the broker at an endpoint. The cluster is
// nil if that is not known.
func (b *addressBook) identify(e *endpoint, addr netip.Addr) (*cluster, event.Opt[int32]) {
	if e.shared {
		return e.cluster, event.Opt[int32]{}
	}
	// Where each broker has an IP of its own, its other ports are its own too.
	if m, ok := b.machines[addr]; !e.id.Known && ok && !m.shared && len(m.cluster.brokers) > 1 && (e.cluster == nil || e.cluster == m.cluster) {
		return m.cluster, event.Some(m.id)
	}
	return e.cluster, e.id
}

// clusterNamed returns the cluster with an id. One that has had no id so far,
// and is thought to be the same, takes it.
func (b *addressBook) clusterNamed(id string, likely *cluster) *cluster {
	if id == "" {
		return likely
	}
	if c := b.findCluster(id); c != nil {
		return c
	}
	if likely.id != "" {
		likely = b.addCluster()
	}
	likely.id = id
	b.edition++
	return likely
}

func (b *addressBook) findCluster(id string) *cluster {
	for _, c := range b.clusters {
		if c.id == id {
			return c
		}
	}
	return nil
}

func (b *addressBook) addCluster() *cluster {
	if len(b.clusters) < maxClusters {
		b.clusters = append(b.clusters, newCluster())
	}
	return b.clusters[len(b.clusters)-1]
}

// suspect holds the current event until its address proves to be a broker's.
func (t *Tracker) suspect(address string) {
	const mostAddresses, mostEach = 256, 8
	if len(t.suspects) >= mostAddresses && t.suspects[address] == nil {
		clear(t.suspects)
	}
	if len(t.suspects[address]) < mostEach {
		t.suspects[address] = append(t.suspects[address], t.next.Clone())
	}
}
