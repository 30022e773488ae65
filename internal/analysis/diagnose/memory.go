package diagnose

import (
	"maps"
	"net/netip"
	"regexp"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

// These bound what is remembered. Past one, a thing is still diagnosed as far
// as a single event allows.
const (
	maxConns     = 1 << 18
	maxEntries   = 1 << 16 // of each other table
	maxClusters  = 1 << 10
	maxPartition = 1 << 20 // slots for offsets, of all topics and groups together

	// idleExpiry is above the 10 minutes after which a broker closes an idle
	// connection, and the 5 in which a client refreshes its metadata.
	idleExpiry    = time.Hour
	sweepInterval = time.Minute
	// departedExpiry is for a client with no connection and nothing pending.
	// It is longer than the window of any habit.
	departedExpiry = 5 * time.Minute
)

// memory is what is known of the traffic, apart from the open cases.
type memory struct {
	conns     map[uint64]*conn
	clients   map[clientKey]*client
	listeners map[string]*listener
	clusters  map[string]*cluster
	brokers   map[brokerKey]*broker
	topics    map[nameKey]*topic
	readers   map[readerKey]*reader
	producers map[nameKey]*producer
	// home stands in for a cluster that is not known, and is the first that is.
	home *cluster
	// stallCount, slotCount and laggingCount count towards their limits.
	stallCount, slotCount, laggingCount int
	// lostAt is the last gap that cannot be laid to one client.
	lostAt instant
}

func newMemory() memory {
	return memory{
		conns: map[uint64]*conn{}, clients: map[clientKey]*client{}, listeners: map[string]*listener{}, clusters: map[string]*cluster{},
		brokers: map[brokerKey]*broker{}, topics: map[nameKey]*topic{}, readers: map[readerKey]*reader{}, producers: map[nameKey]*producer{},
		home: &cluster{},
	}
}

type cluster struct {
	id      string
	outages []*outage
	lagging []*underReplication
	// disturbed is the last sign that clients cannot get where they want to.
	// Their retries are then no habit of theirs.
	disturbed       instant
	voted, answered instant
	// lastDelay is the longest of the latest stalls, which ended at delayedAt.
	lastDelay delay
	delayedAt instant
	// quickest is the listener that has lately answered fastest.
	quickest *listener
}

type nameKey struct {
	cluster *cluster
	name    string
}

type brokerKey struct {
	cluster *cluster
	id      int32
}

type broker struct {
	seen instant
	// shuttingDown is when it announced its end, handedOver when it last gave up
	// a partition, refused when it last told a client so, and dropped when it
	// last hung up on one.
	shuttingDown, handedOver, refused, dropped instant
	// unreached is the case that holds the failed dials of an address of its own.
	unreached *unreachable
}

// listener is one address of a broker.
type listener struct {
	address        string
	seen, answered instant
	// dropped is the first hang-up or lost write since the last answer.
	dropped instant
	// roster is the list that advertises it.
	roster *roster
	// wantsSASL and needsNoSASL say how clients have got through.
	wantsSASL, needsNoSASL bool
	// before4 is true if it is known to run a Kafka older than 4.
	before4 bool
	apis    event.Lists
	pace    pace
}

type clientKey struct{ host, family string }

// client is an application on one host.
type client struct {
	clientKey
	seen, lostAt instant
	// left is when it last closed a connection.
	left   instant
	stalls map[stallKey]*stall
	// seeking is set from a Metadata answer until the client acts on it.
	seeking *seeker
	// arrivals are the first answers on its latest connections.
	arrivals                 [4]arrival
	batches, lookups, visits habit
}

// entry returns a table's entry, which it makes if there is none. Past the
// limit the entry is not kept.
func entry[K comparable, V any](d *diagnoser, table map[K]*V, key K, limit int, what string) *V {
	v := table[key]
	if v == nil {
		v = new(V)
		if d.room(len(table), limit, what) {
			table[key] = v
		}
	}
	return v
}

func (d *diagnoser) cluster(e *event.Event) *cluster {
	d.tap = e.Tap
	if d.home.id == "" {
		d.home.id = e.ClusterID
	}
	if e.ClusterID == "" || e.ClusterID == d.home.id || len(d.clusters) >= maxClusters && d.clusters[e.ClusterID] == nil {
		return d.home
	}
	c := entry(d, d.clusters, e.ClusterID, maxClusters, "clusters")
	c.id = e.ClusterID
	return c
}

// broker returns a blank that nobody shares if the id is not known.
func (d *diagnoser) broker(c *cluster, id event.Opt[int32]) *broker {
	if !id.Known {
		return &broker{}
	}
	b := entry(d, d.brokers, brokerKey{c, id.Value}, maxEntries, "brokers")
	b.seen = d.now
	return b
}

func (d *diagnoser) listener(address string) *listener {
	l := entry(d, d.listeners, address, maxEntries, "broker addresses")
	l.address = address
	l.seen = d.now
	return l
}

func (d *diagnoser) client(e *event.Event) *client {
	key := clientKey{netaddr.Host(e.Client), family(e.ClientID)}
	c := entry(d, d.clients, key, maxEntries, "clients")
	c.clientKey = key
	c.seen = d.now
	return c
}

// sweep forgets what has been idle. Its result does not depend on map order.
func (d *diagnoser) sweep() {
	idle := func(seen instant) bool { return (d.now - seen).Abs() > idleExpiry }
	maps.DeleteFunc(d.conns, func(_ uint64, c *conn) bool { return idle(c.seen) })
	for _, c := range d.conns {
		c.listener.seen = d.now
		c.topic = nil
		if c.client != nil {
			c.client.seen = d.now
		}
	}
	d.stallCount = 0
	d.slotCount = 0
	maps.DeleteFunc(d.clients, func(_ clientKey, c *client) bool {
		maps.DeleteFunc(c.stalls, func(_ stallKey, s *stall) bool { return (d.now - s.last).Abs() > stallExpiry })
		if len(c.stalls) == 0 {
			c.stalls = nil
		}
		d.stallCount += len(c.stalls)
		return idle(c.seen) || c.stalls == nil && c.seeking == nil && (d.now-c.seen).Abs() > departedExpiry
	})
	maps.DeleteFunc(d.listeners, func(_ string, l *listener) bool { return idle(l.seen) })
	maps.DeleteFunc(d.brokers, func(_ brokerKey, b *broker) bool { return idle(b.seen) })
	maps.DeleteFunc(d.producers, func(_ nameKey, p *producer) bool { return idle(p.started) })
	maps.DeleteFunc(d.topics, func(_ nameKey, t *topic) bool { return idle(t.seen) })
	maps.DeleteFunc(d.readers, func(_ readerKey, r *reader) bool { return idle(r.seen) })
	for _, t := range d.topics {
		d.slotCount += len(t.ends)
	}
	for _, r := range d.readers {
		d.slotCount += len(r.positions)
	}
}

// numberedID matches the ids that the Java client makes up for each instance.
var numberedID = regexp.MustCompile(`^(producer|adminclient|consumer(?:-.+)?)-\d+$`)

// family returns a client id without the number of its instance.
func family(clientID string) string {
	if n := len(clientID); n > 0 && clientID[n-1] <= '9' {
		if parts := numberedID.FindStringSubmatch(clientID); parts != nil {
			return parts[1]
		}
	}
	return clientID
}

func isLoopback(address string) bool {
	host := netaddr.Host(address)
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
