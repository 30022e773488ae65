// Package state keeps what the events have shown of connections, clients,
// brokers, partitions and groups. It holds facts and draws no conclusions: the
// progress ledger and the detectors share it, and hang their own state on it.
package state

import (
	"maps"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
)

// Instant is a time as its distance from the Unix epoch, and 0 is never. It is
// cheaper to store and compare than a time.Time.
type Instant = time.Duration

// InstantOf converts a time.
func InstantOf(t time.Time) Instant { return Instant(t.UnixNano()) }

// TimeOf converts back.
func TimeOf(at Instant) time.Time { return time.Unix(0, int64(at)).UTC() }

// Millis converts an event's milliseconds.
func Millis[T int32 | int64 | float64](ms event.Opt[T]) time.Duration {
	return time.Duration(float64(ms.Value) * float64(time.Millisecond))
}

// Place is where a packet is. Each file numbers its own.
type Place struct {
	File   string
	Packet uint64
}

// PlaceOf returns the packet that an event comes from.
func PlaceOf(e *event.Event) Place { return Place{File: e.File, Packet: e.Packet} }

const (
	// idleExpiry is above the 10 minutes after which a broker closes an idle
	// connection, and the 5 in which a client refreshes its metadata.
	idleExpiry = time.Hour
	// departedExpiry is for a client with no connection. It is longer than any
	// window in which a detector counts.
	departedExpiry = 5 * time.Minute
	sweepInterval  = time.Minute
	// longestPause is above every library's default request timeout. A longer
	// time without any packet may not have been captured.
	longestPause = 2 * time.Minute
)

// State is what is known of one source's traffic.
type State struct {
	// At is the time of the current event, and Now the latest time seen.
	At, Now Instant
	Tap     string
	// Partitions are those of the current event's list, in its order.
	Partitions []*Partition
	// Began is the time of the first event.
	Began  Instant
	Limits Limits

	conns     map[uint64]*Conn
	clients   map[identity.Client]*Client
	hosts     map[string]*Host
	listeners map[string]*Listener
	clusters  map[string]*Cluster
	brokers   map[brokerKey]*Broker
	topics    map[nameKey]*Topic
	groups    map[nameKey]*Group
	producers map[nameKey]*Producer
	stalled   []stalledConn
	// hostedMembers holds the members of the groups in ZooKeeper, by host.
	hostedMembers map[string][]hostedMember
	// home stands in for a cluster that is not known, and is the first that is.
	home *Cluster
	// ordered holds the clusters as they were first seen.
	ordered        []*Cluster
	partitionCount int

	// lostAt is the last gap that may hide anybody's traffic.
	lostAt, swept Instant
	limitsHit     map[string]Instant
	onLimit       func(what, reason string)
	// shedBefore is set during Shed.
	shedBefore Instant
}

type nameKey struct {
	cluster *Cluster
	name    string
}

// New returns an empty State. onLimit is told when a table is full.
func New(limits Limits, onLimit func(what, reason string)) *State {
	home := &Cluster{}
	return &State{
		conns: map[uint64]*Conn{}, clients: map[identity.Client]*Client{}, hosts: map[string]*Host{}, listeners: map[string]*Listener{},
		clusters: map[string]*Cluster{}, brokers: map[brokerKey]*Broker{}, topics: map[nameKey]*Topic{}, groups: map[nameKey]*Group{},
		producers: map[nameKey]*Producer{},
		home:      home, ordered: []*Cluster{home}, limitsHit: map[string]Instant{}, onLimit: onLimit, Limits: limits,
	}
}

// Advance moves the clock.
func (s *State) Advance(now Instant) {
	if s.Now != 0 && now-s.Now > longestPause {
		s.lostAt = now - 1
	}
	s.Now = now
}

// Update takes in an event. It returns the event's connection, or nil if the
// event is not about what passes on one.
func (s *State) Update(e *event.Event) *Conn {
	s.At = InstantOf(e.Time)
	if s.Began == 0 {
		s.Began = s.At
	}
	if e.Kind == event.Exchange {
		c := s.conn(e)
		s.exchange(e, c)
		if len(s.hostedMembers) > 0 {
			s.joinByHost(e, c)
		}
		return c
	}
	s.Tap = e.Tap
	switch e.Kind {
	case event.ConnectionOpen:
		return s.opened(e)
	case event.ConnectionFailed:
		s.dialFailed(e)
	case event.Gap:
		return s.gap(e)
	case event.BrokerChange:
		s.brokerChanged(e)
	case event.LeaderChange, event.ISRChange, event.PartitionState:
		s.partitionChanged(e)
	case event.TopicState:
		s.topicChanged(e)
	case event.Rebalance, event.GroupState:
		s.membersListed(e)
	case event.RequestWaiting, event.EncryptedExchange, event.ConnectionClose, event.VersionNegotiation, event.Auth, event.Throttle, event.Network,
		event.APIError, event.LeaderError, event.OffsetCommit, event.MemberLeft, event.Transaction, event.ProtocolViolation, event.ProtocolMismatch, event.ClusterChange:
		c := s.conn(e)
		s.onConn(e, c)
		return c
	}
	return nil
}

// Review lets time pass for the facts that wait on it.
func (s *State) Review() {
	s.reviewStalls()
	for _, c := range s.ordered {
		s.reviewAbsences(c)
		s.reviewSilences(c)
	}
	if (s.Now - s.swept).Abs() >= sweepInterval {
		s.swept = s.Now
		s.sweep()
	}
}

// Clusters returns the clusters in the order in which they were first seen.
func (s *State) Clusters() []*Cluster { return s.ordered }

// SawAll reports whether none of a client's traffic was missed since a time.
// With a nil client it speaks of the gaps that may hide anybody's.
func (s *State) SawAll(c *Client, since Instant) bool {
	return s.lostAt < since && (c == nil || max(c.lostAt, c.Machine.lostAt) < since)
}

// gap notes lost traffic, across which nothing's absence counts.
func (s *State) gap(e *event.Event) *Conn {
	if c := s.conns[e.Conn]; c != nil && e.Cause == event.CauseCutOff {
		c.CutOff = s.At
		c.CutOffBytes = e.Bytes.Value
	}
	if e.Level < event.Warn || e.LeftOut != "" {
		return nil
	}
	if e.Conn == 0 {
		s.lostAt = s.Now
		return nil
	}
	c := s.conn(e)
	if e.Cause == event.CauseNetworkLoss {
		c.troubled().lost(e, s.At)
		return c
	}
	c.Lossy = true
	c.Lost = s.At
	c.Client.lostAt = s.Now
	if e.ClientID == "" {
		c.Client.Machine.lostAt = s.Now
	}
	return c
}

// sweep forgets what has been idle. Its result does not depend on map order.
func (s *State) sweep() {
	maps.DeleteFunc(s.conns, func(_ uint64, c *Conn) bool {
		if s.idle(c.Seen) {
			c.release(s.Now)
		}
		return c.Closed != 0 && (s.idle(c.Seen) || s.Now-c.Closed >= sweepInterval)
	})
	for _, c := range s.conns {
		c.Listener.seen = s.Now
		c.Broker.seen = s.Now
		c.Client.Seen = s.Now
		c.Client.Family.Seen = s.Now
		c.topic = nil
	}
	s.sweepClients()
	s.sweepTopics()
	s.sweepGroups()
	s.sweepProducers()
	maps.DeleteFunc(s.listeners, func(_ string, l *Listener) bool { return s.idle(l.seen) })
	maps.DeleteFunc(s.brokers, func(_ brokerKey, b *Broker) bool { return s.idle(b.seen) })
}

func (s *State) idle(seen Instant) bool { return (s.Now - seen).Abs() > idleExpiry }
