// Package versions lists the API versions that brokers offer and clients use.
package versions

import (
	"cmp"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

// These bound memory. What is past them is counted in a note.
const (
	maxListeners = 10_000
	maxClients   = 20_000
	maxUses      = 200_000
)

// Collector is the event.Consumer that a Table is made from.
type Collector struct {
	listeners  map[listenerKey]*listener
	advertised map[brokerKey]*advertisedBroker
	clients    map[clientKey]*Client
	uses       map[useKey]int64
	// latest saves looking up the last exchange's listener again.
	latest    listenerKey
	exchanges int64
	leftOut   bool
}

type brokerKey struct {
	cluster string
	id      event.Opt[int32]
}

// listenerKey is an address, with what was known of it at the time.
type listenerKey struct {
	tap, address string
	brokerKey
}

type listener struct {
	// order is that of first sight.
	order            int
	apis             event.Lists
	release, failure string
}

type advertisedBroker struct {
	addresses []string
	rack      string
	fenced    bool
	// failure is why a probe could not ask it.
	failure string
}

type clientKey struct{ tap, id, host string }

type useKey struct {
	client       *Client
	key, version int16
}

// New returns an empty Collector.
func New() *Collector {
	return &Collector{listeners: map[listenerKey]*listener{}, advertised: map[brokerKey]*advertisedBroker{}, clients: map[clientKey]*Client{}, uses: map[useKey]int64{}}
}

// Event implements event.Consumer.
func (c *Collector) Event(e *event.Event) {
	switch e.Kind {
	case event.Exchange:
		c.exchange(e)
	case event.VersionNegotiation:
		l := c.listener(e)
		if e.APIs != nil {
			l.apis = e.APIs
			l.release = e.BrokerRelease
		}
		if client := c.client(e); client != nil && e.Software != "" {
			client.Software = e.Software
			client.SoftwareVersion = e.SoftwareVersion
		}
	case event.ConnectionFailed:
		c.listener(e).failure = e.Message()
	case event.BrokerState, event.BrokerChange:
		c.learnBroker(e)
	}
}

// Tick implements event.Consumer.
func (*Collector) Tick(time.Time) {}

// End implements event.Consumer.
func (*Collector) End() {}

// Unreachable says why a probe could not ask a broker. Call it after End.
func (c *Collector) Unreachable(id int32, why string) {
	for key, a := range c.advertised {
		if key.id.Is(id) {
			a.failure = why
		}
	}
}

func keyOf(e *event.Event) listenerKey {
	return listenerKey{e.Tap, cmp.Or(e.Broker, e.Host), brokerKey{e.ClusterID, e.BrokerID}}
}

// entry returns a map's value, which it adds if there is room. Otherwise it is nil.
func entry[K comparable, V any](c *Collector, m map[K]*V, key K, limit int) *V {
	if m[key] == nil && len(m) < limit {
		m[key] = new(V)
	}
	c.leftOut = c.leftOut || m[key] == nil
	return m[key]
}

func (c *Collector) listener(e *event.Event) *listener {
	l := cmp.Or(entry(c, c.listeners, keyOf(e), maxListeners), &listener{})
	l.order = cmp.Or(l.order, len(c.listeners))
	return l
}

func (c *Collector) learnBroker(e *event.Event) {
	const mostAddresses = 16
	a := entry(c, c.advertised, brokerKey{e.ClusterID, e.BrokerID}, maxListeners)
	if a == nil {
		return
	}
	if e.Kind == event.BrokerState {
		a.rack = e.Rack
		a.addresses = append([]string{e.Address}, a.addresses[:min(len(a.addresses), mostAddresses)]...)
	}
	a.fenced = e.Change == "fenced" || a.fenced && e.Change != "unfenced"
}

func (c *Collector) client(e *event.Event) *Client {
	key := clientKey{e.Tap, e.ClientID, netaddr.Host(e.Client)}
	if client := c.clients[key]; client != nil {
		return client
	}
	client := entry(c, c.clients, key, maxClients)
	if client != nil {
		client.Tap = key.tap
		client.ClientID = key.id
		client.Host = key.host
	}
	return client
}

func (c *Collector) exchange(e *event.Event) {
	c.exchanges++
	if keyOf(e) != c.latest {
		c.latest = keyOf(e)
		c.listener(e)
	}
	if !e.APIKey.Known || !e.APIVersion.Known {
		return
	}
	use := useKey{c.client(e), e.APIKey.Value, e.APIVersion.Value}
	if use.client == nil || len(c.uses) >= maxUses && c.uses[use] == 0 {
		c.leftOut = true
		return
	}
	c.uses[use]++
}
