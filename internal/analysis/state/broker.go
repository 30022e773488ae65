package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// Cluster is one Kafka cluster.
type Cluster struct {
	Slots
	ID string
	// Absences are the brokers that have gone, and Silences those that have
	// stopped answering. Each stays for a while after its end.
	Absences []*Absence
	Silences []*Silence
	// Advertised is the last list of brokers that a client was given.
	Advertised []event.Advertised
	// Disturbed is the last sign that clients cannot get where they want to.
	// Their retries are then no fault of theirs.
	Disturbed, Answered Instant

	// replicationHeld is when the last acks=all write that waited long was sent.
	replicationHeld Instant
}

// Broker is a broker by its id or, until that is known, by an address.
type Broker struct {
	Slots
	Cluster *Cluster
	ID      event.Opt[int32]
	Address string
	// Answered is its last answer. Reached is the opening of the last new
	// connection that it answered.
	Answered, Reached Instant
	// Dials are the failed ones since it was last reached.
	Dials Dials
	// Silence is set while it answers nothing.
	Silence *Silence
	// ShuttingDown is when it announced its end.
	ShuttingDown Instant

	// named is set once a silent broker that had only an address has got its id.
	named *Broker
	seen  Instant
	// handedOver is when it began to give up partitions, refused when it last told
	// a client so, and dropped when it last hung up on one.
	handedOver, refused, dropped Instant
	// spoke is the end of its last long silence.
	spoke Instant
}

// Dials is a run of failed attempts to connect.
type Dials struct {
	Count       int64
	First, Last Instant
	Reason      string
	Place       Place
}

func (d *Dials) add(e *event.Event, at Instant) {
	if d.Count == 0 {
		d.First = at
		d.Place = PlaceOf(e)
	}
	d.Count++
	d.Last = at
	d.Reason = e.Reason
}

// Name is "broker 1", or else the address.
func (b *Broker) Name() string {
	if b.ID.Known {
		return "broker " + strconv.Itoa(int(b.ID.Value))
	}
	return cmp.Or(b.Address, "a broker")
}

// Origin names the broker as an event would.
func (b *Broker) Origin() event.Origin { return event.Origin{Broker: b.Address, BrokerID: b.ID} }

// Listener is one address of a broker.
type Listener struct {
	Slots
	Address  string
	Answered Instant
	// reachedEarlier is true if a connection to it was open when the input began.
	reachedEarlier bool
	// Advertised is true if Metadata has named this address.
	Advertised bool
	// WantsSASL and NeedsNoSASL say how clients have got through.
	WantsSASL, NeedsNoSASL bool
	// Before4 is true if it is known to run a Kafka older than 4.
	Before4 bool
	// Confluent is true if it offers the APIs of Confluent Server.
	Confluent bool

	seen Instant
	// dropped is the first hang-up since the last answer.
	dropped Instant
	apis    event.Lists
}

type brokerKey struct {
	cluster *Cluster
	id      event.Opt[int32]
	address string
}

// Cluster returns the cluster that an event comes from.
func (s *State) Cluster(e *event.Event) *Cluster {
	if s.home.ID == "" {
		s.home.ID = e.ClusterID
	}
	if e.ClusterID == "" || e.ClusterID == s.home.ID {
		return s.home
	}
	c := s.clusters[e.ClusterID]
	if c == nil {
		if !s.Room(len(s.clusters), Fixed(maxClusters), "clusters") {
			return s.home
		}
		c = &Cluster{ID: e.ClusterID}
		s.clusters[c.ID] = c
		s.ordered = append(s.ordered, c)
	}
	return c
}

// Broker returns the broker that an event comes from, or is about.
func (s *State) Broker(e *event.Event) *Broker {
	address := cmp.Or(e.Broker, e.Address, e.Host)
	key := brokerKey{cluster: s.Cluster(e), id: e.BrokerID}
	if !key.id.Known {
		key.address = address
	}
	b := s.broker(key)
	b.Address = cmp.Or(b.Address, address)
	if b.ID.Known {
		b.adoptSilences(address)
	}
	return b
}

// BrokerWithID returns one of a cluster's brokers.
func (s *State) BrokerWithID(c *Cluster, id int32) *Broker {
	return s.broker(brokerKey{cluster: c, id: event.Some(id)})
}

func (s *State) broker(key brokerKey) *Broker {
	b, _ := entry(s, s.brokers, key, Fixed(maxBrokers), "brokers")
	b.Cluster = key.cluster
	b.ID = key.id
	b.seen = s.Now
	return b
}

// Listener returns the listener at a host:port.
func (s *State) Listener(address string) *Listener {
	l, _ := entry(s, s.listeners, address, Fixed(maxBrokers), "broker addresses")
	l.Address = address
	l.seen = s.Now
	return l
}

func (l *Listener) negotiated(e *event.Event) {
	if e.APIs == nil {
		return
	}
	l.apis = e.APIs
	major, _, _ := strings.Cut(e.BrokerRelease, ".")
	l.Before4 = len(major) == 1 && major < "4"
	l.Confluent = slices.ContainsFunc(l.apis, func(api event.List) bool {
		var key int16
		_, err := fmt.Sscanf(api.Name, "UNKNOWN(%d)", &key)
		return err == nil && kafka.IsVendorKey(key)
	})
}

// Versions returns the range of an API's versions that the listener offers.
func (l *Listener) Versions(api string) (lowest, highest int16, listed bool) {
	for _, offer := range l.apis {
		if offer.Name == api && len(offer.Numbers) == 2 {
			return int16(offer.Numbers[0]), int16(offer.Numbers[1]), true
		}
	}
	return 0, 0, false
}

// Calm reports whether clients have had no reason lately to retry.
func (s *State) Calm(c *Cluster) bool {
	const settling = 5 * time.Second
	return s.At-c.Disturbed >= settling
}

// Lists reports whether the last Metadata answer named a broker.
func (c *Cluster) Lists(id int32) bool { return c.AddressOf(id) != "" }

// AddressOf returns where the last Metadata answer sent clients for a broker, or "".
func (c *Cluster) AddressOf(id int32) string {
	for _, a := range c.Advertised {
		if a.BrokerID == id {
			return a.Address
		}
	}
	return ""
}
