package track

import (
	"maps"
	"slices"
	"time"

	"kafkatap/decode/event"
)

type cluster struct {
	// id is empty until the traffic shows it. Kafka before 0.10.1 has none.
	id           string
	brokers      map[int32]*broker
	topicsByID   map[[16]byte]*topic
	topicsByName map[string]*topic
	groups       map[groupKey]*group
	// listed is true once a client was told of its brokers.
	listed bool

	controller, controllerEpoch event.Opt[int32]
	controllerChanged           time.Time
	// logOffset is the next record of the metadata log that has not been seen.
	logOffset int64
}

func newCluster() *cluster {
	return &cluster{brokers: map[int32]*broker{}, topicsByID: map[[16]byte]*topic{}, topicsByName: map[string]*topic{}, groups: map[groupKey]*group{}}
}

type broker struct {
	// epoch is that of its registration, or 0.
	epoch              int64
	fenced             event.Opt[bool]
	shuttingDown, gone bool
}

func (c *cluster) broker(id int32) *broker {
	b := c.brokers[id]
	if b == nil {
		b = &broker{}
		if len(c.brokers) < maxEndpoints {
			c.brokers[id] = b
		}
	}
	return b
}

// listener is the brokers as the clients of one listener are told of them.
// A broker has another address on each listener, and has moved only if its
// address changes within one.
type listener struct {
	members map[int32]*listing
}

type listing struct {
	address string
	absent  bool
	changed time.Time
}

// advert is one broker in a list of them.
type advert struct {
	id         int32
	host, rack string
	port       int32
	// endpoint is set by placeAdverts.
	endpoint *endpoint
}

// staleList is how long after a change another broker may still deny it.
const staleList = 2 * time.Second

// placeAdverts learns which cluster the current connection belongs to, and
// where its brokers are. It sends no event.
func (t *Tracker) placeAdverts(clusterID string, adverts []advert) {
	here := t.call.conn.endpoint
	likely := here.cluster
	for i := range adverts {
		a := &adverts[i]
		if a.endpoint == nil {
			a.endpoint = t.endpoints[joinHostPort(a.host, a.port)]
		}
		if likely == nil && a.endpoint != nil {
			likely = a.endpoint.cluster
		}
	}
	if likely == nil {
		likely = t.call.conn.cluster
		// Brokers that nobody has heard of, with no ids to compare, are another cluster.
		incomparable := clusterID == "" && len(likely.brokers) > 0 || likely.id == "" && likely.listed && t.findCluster(clusterID) == nil
		if incomparable && t.scene.origin.ClusterID == "" && !t.scene.origin.BrokerID.Known && len(adverts) > 0 {
			likely = t.addCluster()
		}
	}
	c := t.clusterNamed(clusterID, likely)
	c.listed = c.listed || len(adverts) > 0
	for i := range adverts {
		a := &adverts[i]
		if e := a.endpoint; e == nil || e.cluster != c || !e.id.Is(a.id) || e.port == 0 {
			a.endpoint = t.locate(c, a.id, a.host, a.port)
			c.broker(a.id)
		}
		a.endpoint.shared = false
	}
	for _, a := range adverts {
		// Two brokers advertise this address, and nothing says which is there.
		if !a.endpoint.id.Is(a.id) && a.host != "" {
			a.endpoint.shared = true
		}
	}
	if len(adverts) == 1 && len(c.brokers) == 1 {
		t.assign(here, c, adverts[0].id)
	}
	t.joinCluster(c)
}

// joinCluster notes the cluster of the current connection's broker.
func (t *Tracker) joinCluster(c *cluster) {
	if here := t.call.conn.endpoint; here.cluster != c {
		here.cluster = c
		t.edition++
	}
	t.relocate()
}

// identifyHere notes the cluster and the id that a request gives its receiver.
func (t *Tracker) identifyHere(clusterID *string, id int32) {
	conn := t.call.conn
	if deref(clusterID) != "" {
		t.joinCluster(t.clusterNamed(*clusterID, conn.cluster))
	}
	if id >= 0 && !conn.endpoint.shared {
		t.assign(conn.endpoint, conn.cluster, id)
		t.relocate()
	}
}

// observeAdverts compares a complete list of live brokers with the last one.
func (t *Tracker) observeAdverts(adverts []advert) {
	if len(adverts) == 0 {
		return
	}
	l := t.listenerOf(adverts)
	now := t.scene.time
	present := 0
	for _, a := range adverts {
		t.observeAdvert(l, a)
	}
	for _, m := range l.members {
		if !m.absent {
			present++
		}
	}
	if present <= len(adverts) {
		return
	}
	listed := make(map[int32]bool, len(adverts))
	for _, a := range adverts {
		listed[a.id] = true
	}
	for _, id := range slices.Sorted(maps.Keys(l.members)) {
		if m := l.members[id]; !listed[id] && !m.absent && now.Sub(m.changed) >= staleList {
			m.absent = true
			m.changed = now
			t.brokerGone(id, m.address)
		}
	}
}

func (t *Tracker) listenerOf(adverts []advert) *listener {
	here := t.call.conn.endpoint
	for _, a := range adverts {
		if a.endpoint.listener != nil {
			here.listener = a.endpoint.listener
			break
		}
	}
	if here.listener == nil {
		here.listener = &listener{members: map[int32]*listing{}}
	}
	return here.listener
}

func (t *Tracker) observeAdvert(l *listener, a advert) {
	now := t.scene.time
	address := a.endpoint.address
	a.endpoint.listener = l
	m := l.members[a.id]
	switch {
	case m == nil:
		if len(l.members) < maxEndpoints {
			l.members[a.id] = &listing{address: address}
		}
	case m.address == address && !m.absent, now.Sub(m.changed) < staleList:
		return
	case m.address != address:
		e := t.beginBroker(event.BrokerChange, a.id, address)
		e.Change = "moved"
		e.PreviousAddress = m.address
		t.send()
		fallthrough
	default:
		*m = listing{address: address, changed: now}
	}
	if b := t.call.conn.cluster.broker(a.id); b.gone && m != nil {
		*b = broker{}
		t.brokerChange(a.id, address, "registered")
	}
	t.beginBroker(event.BrokerState, a.id, address).Rack = a.rack
	t.send()
}

// beginBroker starts an event whose broker is its subject, not its source.
func (t *Tracker) beginBroker(kind event.Kind, id int32, address string) *event.Event {
	level := event.Info
	if kind == event.BrokerState {
		level = event.Debug
	}
	e := t.begin(kind, level)
	if !e.BrokerID.Is(id) {
		e.Broker = ""
		e.BrokerID = event.Some(id)
	}
	e.Address = address
	return e
}

func (t *Tracker) brokerChange(id int32, address, change string) {
	t.beginBroker(event.BrokerChange, id, address).Change = event.Change(change)
	t.send()
}

func (t *Tracker) brokerGone(id int32, address string) {
	if b := t.call.conn.cluster.broker(id); !b.gone && !b.fenced.Value {
		b.gone = true
		t.brokerChange(id, address, "gone")
	}
}

func (t *Tracker) brokerRegistered(id int32, epoch int64) {
	if b := t.call.conn.cluster.broker(id); epoch > b.epoch {
		*b = broker{epoch: epoch, fenced: event.Some(true)}
		t.brokerChange(id, "", "registered")
	}
}

// brokerFenced notes whether a broker is fenced. isChange is true if the
// source says that this is new.
func (t *Tracker) brokerFenced(id int32, epoch int64, fenced, isChange bool) {
	b := t.call.conn.cluster.broker(id)
	if epoch < b.epoch || b.fenced.Is(fenced) {
		return
	}
	isChange = isChange || b.fenced.Known
	b.epoch = epoch
	b.fenced = event.Some(fenced)
	b.gone = b.gone && fenced
	switch {
	case isChange && fenced:
		t.brokerChange(id, "", "fenced")
	case isChange:
		t.brokerChange(id, "", "unfenced")
	}
}

func (t *Tracker) brokerShuttingDown(id int32) {
	if b := t.call.conn.cluster.broker(id); !b.shuttingDown {
		b.shuttingDown = true
		t.brokerChange(id, "", "shutting_down")
	}
}
