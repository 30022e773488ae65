package track

import (
	"maps"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
)

// brokers follows the brokers of each cluster as they come, go and move.
type brokers struct {
	all map[brokerKey]*broker
	// listeners has the list of brokers that Metadata gives at each endpoint.
	listeners map[listenerKey]listener
}

// listenerKey has the cluster, since an endpoint can pass from one to another.
type listenerKey struct {
	cluster  *identity.Cluster
	endpoint *identity.Endpoint
}

type brokerKey struct {
	cluster *identity.Cluster
	id      int32
}

type broker struct {
	// epoch is that of its registration, or 0.
	epoch              int64
	fenced             event.Opt[bool]
	shuttingDown, gone bool
	// registered and addresses are what ZooKeeper has shown.
	registered time.Time
	addresses  []string
}

// listener is the brokers as the clients of one listener are told of them, by
// id. A broker has another address on each listener, and has moved only if its
// address changes within one.
type listener map[int32]*listing

type listing struct {
	address string
	absent  bool
	changed time.Time
}

// staleList is how long after a change another broker may still deny it.
const staleList = 2 * time.Second

func newBrokers() *brokers { return &brokers{all: map[brokerKey]*broker{}} }

// get returns a broker of the exchange's cluster. Past the limit it is not kept.
func (bs *brokers) get(x *exchange, id int32) *broker {
	key := brokerKey{x.cluster(), id}
	b := bs.all[key]
	if b == nil {
		b = &broker{}
		key.cluster.AddBroker(id)
		if len(bs.all) < identity.MaxEndpoints {
			bs.all[key] = b
		}
	}
	return b
}

// present lists the brokers of a cluster that are not known to have gone.
func (bs *brokers) present(cluster *identity.Cluster) (ids []int32) {
	for key, b := range bs.all {
		if key.cluster == cluster && !b.gone {
			ids = append(ids, key.id)
		}
	}
	return ids
}

// observeList compares the exchange's complete list of live brokers with the last one.
func (bs *brokers) observeList(x *exchange) {
	if len(x.brokers) == 0 {
		return
	}
	l := bs.listenerOf(x)
	for _, b := range x.brokers {
		bs.observeListed(x, l, b)
	}
	present := 0
	for _, m := range l {
		if !m.absent {
			present++
		}
	}
	if present <= len(x.brokers) {
		return
	}
	listed := make(map[int32]bool, len(x.brokers))
	for _, b := range x.brokers {
		listed[b.ID] = true
	}
	for _, id := range slices.Sorted(maps.Keys(l)) {
		if m := l[id]; !listed[id] && !m.absent && x.time.Sub(m.changed) >= staleList {
			m.absent = true
			m.changed = x.time
			bs.gone(x, id, m.address)
		}
	}
}

// listenerOf finds the listener that the exchange's list is of, by any of its addresses.
func (bs *brokers) listenerOf(x *exchange) listener {
	here := listenerKey{x.cluster(), x.conn.peer.Endpoint}
	l := bs.listeners[here]
	for _, b := range x.brokers {
		if known := bs.listeners[listenerKey{x.cluster(), b.Endpoint}]; known != nil {
			l = known
			break
		}
	}
	if l == nil {
		l = listener{}
	}
	bounded.Put(&bs.listeners, identity.MaxEndpoints, here, l)
	for _, b := range x.brokers {
		bounded.Put(&bs.listeners, identity.MaxEndpoints, listenerKey{x.cluster(), b.Endpoint}, l)
	}
	return l
}

func (bs *brokers) observeListed(x *exchange, l listener, listed identity.Broker) {
	address := listed.Endpoint.Address
	m := l[listed.ID]
	switch {
	case m == nil:
		if len(l) < identity.MaxEndpoints {
			l[listed.ID] = &listing{address: address}
		}
	case m.address == address && !m.absent, x.time.Sub(m.changed) < staleList:
		return
	case m.address != address:
		e := x.beginBroker(event.BrokerChange, event.Info, listed.ID, address)
		e.Change = event.ChangeMoved
		e.PreviousAddress = m.address
		x.send()
		fallthrough
	default:
		*m = listing{address: address, changed: x.time}
	}
	if b := bs.get(x, listed.ID); b.gone && m != nil {
		*b = broker{}
		x.reportBrokerChange(listed.ID, address, event.ChangeRegistered)
	}
	x.beginBroker(event.BrokerState, event.Debug, listed.ID, address).Rack = listed.Rack
	x.send()
}

// beginBroker starts an event whose broker is its subject, not its source.
func (c *context) beginBroker(kind event.Kind, level event.Level, id int32, address string) *event.Event {
	e := c.begin(kind, level)
	if !e.BrokerID.Is(id) {
		e.Broker = ""
		e.BrokerID = event.Some(id)
	}
	e.Address = address
	return e
}

func (c *context) reportBrokerChange(id int32, address string, change event.Change) {
	c.beginBroker(event.BrokerChange, event.Info, id, address).Change = change
	c.send()
}

func (bs *brokers) gone(x *exchange, id int32, address string) {
	if b := bs.get(x, id); !b.gone && !b.fenced.Value && x.time.Sub(b.registered) >= staleList {
		b.gone = true
		x.reportBrokerChange(id, address, event.ChangeGone)
	}
}

func (bs *brokers) registered(x *exchange, id int32, epoch int64) {
	if b := bs.get(x, id); epoch > b.epoch {
		*b = broker{epoch: epoch, fenced: event.Some(true)}
		x.reportBrokerChange(id, "", event.ChangeRegistered)
	}
}

// setFenced notes whether a broker is fenced. isChange is true if the source
// says that this is new.
func (bs *brokers) setFenced(x *exchange, id int32, epoch int64, fenced, isChange bool) {
	b := bs.get(x, id)
	if epoch < b.epoch || b.fenced.Is(fenced) {
		return
	}
	isChange = isChange || b.fenced.Known
	b.epoch = epoch
	b.fenced = event.Some(fenced)
	b.gone = b.gone && fenced
	switch {
	case isChange && fenced:
		x.reportBrokerChange(id, "", event.ChangeFenced)
	case isChange:
		x.reportBrokerChange(id, "", event.ChangeUnfenced)
	}
}

func (bs *brokers) shuttingDown(x *exchange, id int32) {
	if b := bs.get(x, id); !b.shuttingDown {
		b.shuttingDown = true
		x.reportBrokerChange(id, "", event.ChangeShuttingDown)
	}
}
