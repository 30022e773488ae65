package state

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// Topic is a topic by its name or, until that is known, by its id.
type Topic struct {
	Slots
	Cluster  *Cluster
	Name, ID string
	// Described is when its partitions were first listed.
	Described Instant
	// Deleted is when it was seen to go, until it is seen again.
	Deleted Instant
	// Denied is the last time that Metadata said that there is no such topic.
	Denied Instant
	// Merged is true once it has proved to be another entry, which goes on in its place.
	Merged bool
	// Partitions are in the order in which they were first seen.
	Partitions []*Partition
	// Shed is true once it was forgotten to save memory.
	Shed bool

	byIndex map[int32]*Partition
	seen    Instant
}

// Partition is one partition. Its Index is -1 if it stands for the whole topic.
type Partition struct {
	Slots
	Topic *Topic
	Index int32
	// A Leader of -1 means that there is none.
	Leader        event.Opt[int32]
	Replicas, ISR []int32
	// Listed is when it was first described, and Moved when its leader last changed.
	Listed, Moved Instant
	// End is the highest offset known to be written. Readable is the part of it
	// that is known to be replicated, and Grew when End last rose.
	End, Readable event.Opt[int64]
	Grew          Instant
	// Written is the last accepted write that was seen.
	Written Instant
	// Resets counts the times that its topic was made again.
	Resets int
	// Holds are the transactions that wrote to it last, oldest first.
	Holds []Hold
}

// Label is the topic's name, or else its id.
func (t *Topic) Label() string { return cmp.Or(t.Name, t.ID) }

// Name is "orders-0", or the topic alone.
func (p *Partition) Name() string {
	if p.Index < 0 {
		return p.Topic.Label()
	}
	return p.Topic.Label() + "-" + strconv.Itoa(int(p.Index))
}

// Subject names the partition as an event would.
func (p *Partition) Subject() event.Subject {
	return event.Subject{Topic: p.Topic.Name, TopicID: p.Topic.ID, Partition: event.Natural(p.Index)}
}

// Topic returns a topic by its name or id. Lists of topics give an id in place of
// a name that is not known, so name may be an id too.
func (s *State) Topic(c *Cluster, name, id string) *Topic {
	if name != "" && id != "" {
		if known := s.topics[nameKey{c, id}]; known != nil && known.Label() == id {
			s.nameLearnt(known, name, id)
		}
	}
	t, isNew := entry(s, s.topics, nameKey{c, cmp.Or(name, id)}, s.Limits.Partitions, "topics")
	if isNew {
		t.Cluster = c
		t.Name = name
	}
	t.ID = cmp.Or(id, t.ID)
	t.seen = s.Now
	return t
}

func (s *State) nameLearnt(t *Topic, name, id string) {
	t.ID = id
	if named := s.topics[nameKey{t.Cluster, name}]; named != nil {
		s.Identify(t, named)
		return
	}
	t.Name = name
	s.topics[nameKey{t.Cluster, name}] = t
}

// Identify takes a topic that is known only by its id for one that is known only by name.
func (s *State) Identify(nameless, named *Topic) {
	nameless.Merged = true
	named.ID = nameless.ID
	s.topics[nameKey{named.Cluster, named.ID}] = named
	for _, c := range s.conns {
		c.topic = nil
	}
}

// Partition returns one of a topic's partitions, or with -1 the whole topic.
func (s *State) Partition(t *Topic, index int32) *Partition {
	if p := t.byIndex[index]; p != nil {
		return p
	}
	p := &Partition{Topic: t, Index: index}
	if !s.Room(s.partitionCount, s.Limits.Partitions, "partitions") {
		return p
	}
	if t.byIndex == nil {
		t.byIndex = map[int32]*Partition{}
	}
	s.partitionCount++
	t.byIndex[index] = p
	if index >= 0 {
		t.Partitions = append(t.Partitions, p)
	}
	return p
}

// PartitionOf returns the partition, or else the whole topic, that an event is about.
func (s *State) PartitionOf(e *event.Event) *Partition {
	index := int32(-1)
	if e.Partition.Known {
		index = e.Partition.Value
	}
	return s.Partition(s.Topic(s.Cluster(e), e.Topic, e.TopicID), index)
}

func (s *State) resolvePartitions(e *event.Event, c *Conn) {
	s.Partitions = s.Partitions[:0]
	for i := range e.Partitions {
		p := &e.Partitions[i]
		if t := c.topic; t == nil || p.Topic != "" && t.Name != p.Topic || p.Topic == "" && t.ID != p.TopicID {
			c.topic = s.Topic(c.Cluster, p.Topic, p.TopicID)
		}
		c.topic.seen = s.Now
		s.Partitions = append(s.Partitions, s.Partition(c.topic, p.Partition))
	}
}

func (s *State) produced(e *event.Event, c *Conn) {
	replicated := e.Acks.Is(-1)
	if replicated && s.At-c.Started >= DetectionTime {
		c.Cluster.replicationHeld = c.Started
	}
	for i, p := range s.Partitions {
		written := &e.Partitions[i]
		if written.ErrorCode != 0 || !written.Offset.Known {
			continue
		}
		end := written.Offset.Value + written.Records
		p.extend(end, s.At)
		p.Written = s.At
		if replicated || len(p.Replicas) == 1 {
			p.Readable = event.Some(max(end, p.Readable.Value))
		}
	}
}

func (s *State) fetched(e *event.Event, c *Conn) {
	// Only a request that was read has a wait, and shows whether a replica sent it.
	if e.ReplicaID.Known || e.MaxWaitMillis.Known && !e.Partial && c.Client.HasNumberForID() {
		c.Client.IsBroker = e.ReplicaID.Known
	}
	for i, p := range s.Partitions {
		read := &e.Partitions[i]
		if read.ErrorCode != 0 || !read.HighWatermark.Known {
			continue
		}
		end := read.HighWatermark.Value
		if w := c.Stall; w != nil && w.Last == s.At && s.At-w.Due >= DetectionTime && end < p.Readable.Value && p.Written > w.Due+time.Second {
			// The answer is as old as the request, so the wait was on its way back.
			c.troubled().loss = Trouble{From: event.PartyBroker, Since: w.Due, Until: s.At, Over: true, Bytes: e.ResponseBytes, Place: PlaceOf(e)}
		}
		if end < p.Readable.Value && c.Sent > p.Grew+DetectionTime && p.Leader == c.Broker.ID {
			// The log is shorter than it was.
			p.End = read.HighWatermark
			p.Readable = read.HighWatermark
		}
		p.extend(end, s.At)
		p.Readable = event.Some(max(end, p.Readable.Value))
	}
}

func (p *Partition) extend(end int64, at Instant) {
	if !p.End.Known || end > p.End.Value {
		p.End = event.Some(end)
		p.Grew = at
	}
}

func (s *State) metadataAnswered(e *event.Event, c *Conn) {
	if len(e.Advertised) == 0 {
		return
	}
	cluster := c.Cluster
	same := slices.EqualFunc(cluster.Advertised, e.Advertised, func(a, b event.Advertised) bool { return a.Address == b.Address })
	if !same {
		for _, a := range e.Advertised {
			s.Listener(a.Address).Advertised = true
		}
	}
	cluster.Advertised = append(cluster.Advertised[:0], e.Advertised...)
	if len(cluster.Absences) > 0 {
		cluster.stillListed(e.Advertised, c.Started)
	}
}

func (s *State) partitionChanged(e *event.Event) {
	p := s.PartitionOf(e)
	c := p.Topic.Cluster
	if e.State == event.StateReassigning {
		return
	}
	p.Topic.Deleted = 0
	p.Topic.Described = cmp.Or(p.Topic.Described, s.At)
	p.Listed = cmp.Or(p.Listed, s.At)
	p.Leader = cmp.Or(e.Leader, p.Leader)
	if e.Replicas != nil {
		p.Replicas = e.Replicas
	}
	if e.ISR != nil {
		p.ISR = e.ISR
	}
	if e.Kind != event.LeaderChange {
		return
	}
	p.Moved = s.At
	c.Disturbed = s.At
	if e.PreviousLeader.Known && e.PreviousLeader.Value >= 0 {
		s.BrokerWithID(c, e.PreviousLeader.Value).handOver(s.At)
	}
	for _, a := range c.Absences {
		if a.Back == 0 && e.Leader.Value >= 0 && (!e.PreviousLeader.Known || e.PreviousLeader == a.Broker.ID) {
			a.Moves++
			break
		}
	}
}

func (s *State) topicChanged(e *event.Event) {
	t := s.Topic(s.Cluster(e), e.Topic, e.TopicID)
	t.Deleted = 0
	if e.State == event.StateDeleted {
		t.Deleted = s.At
	}
	if e.State != event.StateDeleted && e.State != event.StateRecreated {
		return
	}
	for _, p := range t.Partitions {
		p.End = event.Opt[int64]{}
		p.Readable = event.Opt[int64]{}
		p.Resets++
	}
}

// IsInternal is true for the topics that Kafka keeps for itself.
func (t *Topic) IsInternal() bool {
	return t.Name == kafka.MetadataLogTopic || t.Name == "__consumer_offsets" || t.Name == "__transaction_state" || t.Name == "__share_group_state"
}

func (s *State) sweepTopics() {
	s.partitionCount = 0
	maps.DeleteFunc(s.topics, func(_ nameKey, t *Topic) bool {
		t.Shed = t.seen < s.shedBefore
		return s.expendable(t.seen)
	})
	for _, t := range s.topics {
		s.partitionCount += len(t.byIndex)
	}
}
