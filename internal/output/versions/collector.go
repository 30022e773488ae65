// Package versions lists the API versions that brokers offer and clients use.
package versions

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

// These bound memory. What is past them is told in a note.
const (
	maxListeners = 10_000
	// usesPerClient is an average: a consumer uses about ten APIs.
	usesPerClient = 16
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

	maxClients                                       int
	listenersLeftOut, clientsLeftOut, refusedLeftOut bool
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
func New(maxClients int) *Collector {
	return &Collector{maxClients: maxClients, listeners: map[listenerKey]*listener{}, advertised: map[brokerKey]*advertisedBroker{}, clients: map[clientKey]*Client{}, uses: map[useKey]int64{}}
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
		if client := c.client(e, false); client != nil && e.Software != "" {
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
	c.listenersLeftOut = c.listenersLeftOut || m[key] == nil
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

// client returns nil past the limit. Those that Kafka 4 would refuse are what
// the list is for, so they have a limit of their own.
func (c *Collector) client(e *event.Event, refused bool) *Client {
	key := clientKey{e.Tap, e.ClientID, netaddr.Host(e.Client)}
	if client := c.clients[key]; client != nil {
		return client
	}
	switch {
	case len(c.clients) < c.maxClients:
	case refused && len(c.clients)-c.maxClients < c.maxClients:
	case refused:
		c.refusedLeftOut = true
		return nil
	default:
		c.clientsLeftOut = true
		return nil
	}
	client := &Client{Tap: key.tap, ClientID: key.id, Host: key.host}
	c.clients[key] = client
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
	refused := isRefused(e.APIKey.Value, e.APIVersion.Value)
	use := useKey{c.client(e, refused), e.APIKey.Value, e.APIVersion.Value}
	switch {
	case use.client == nil:
	case c.uses[use] == 0 && len(c.uses)/usesPerClient >= c.maxClients && (!refused || len(c.uses)/usesPerClient/2 >= c.maxClients):
		c.clientsLeftOut = true
		c.refusedLeftOut = c.refusedLeftOut || refused
	default:
		c.uses[use]++
	}
}

// limitNotes say what the limits left out.
func (c *Collector) limitNotes() (notes []string) {
	if c.listenersLeftOut {
		notes = append(notes, fmt.Sprintf("only the first %d broker addresses are listed; this limit is fixed", maxListeners))
	}
	switch {
	case c.refusedLeftOut:
		notes = append(notes, fmt.Sprintf("more than %d clients; some are left out, also some that Kafka 4 would refuse: raise --max-clients", c.maxClients))
	case c.clientsLeftOut:
		notes = append(notes, fmt.Sprintf("more than %d clients; the later ones are listed only if Kafka 4 would refuse them: raise --max-clients", c.maxClients))
	}
	return notes
}
