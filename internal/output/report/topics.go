package report

import (
	"cmp"
	"slices"

	"kafkatap/decode/event"
)

// topicKey has an id, or else a name.
type topicKey struct{ cluster, name, id string }

type topicFacts struct {
	name    string
	deleted bool
	// described is true once an event has given its state, or a partition's.
	described bool
	// superseded is true once the name belongs to another row.
	superseded bool
	// site is where it was last heard of, which tells its cluster later.
	site  serial
	moved Moved
	lastUse
}

// lastUse is when a topic's records were last written and read, in Unix milliseconds.
type lastUse struct{ written, read int64 }

func (u *lastUse) add(other lastUse) {
	u.written = max(u.written, other.written)
	u.read = max(u.read, other.read)
}

// isLeftUnread is true if its readers stopped, and its writers did not.
func (u *lastUse) isLeftUnread() bool { return u.read != 0 && u.written-u.read > shortPause }

type topicRow = row[topicKey, topicFacts]

type partitionKey struct {
	topic serial
	index int32
}

type partitionFacts struct {
	leader, epoch event.Opt[int32]
	// countedEpoch is that of the last change that was counted.
	countedEpoch  event.Opt[int32]
	replicas, isr []int32
	reassignment  *reassignment
	highWatermark event.Opt[int64]
	lastStable    event.Opt[int64]
	// described and measured are when the state and the watermark were last
	// set, in Unix milliseconds.
	described, measured    int64
	written, read, changes int64
}

type reassignment struct{ adding, removing []int32 }

// watermark takes a lower value only after a while: a follower trails its
// leader, but a log can also be truncated, or its topic made again.
func (p *partitionFacts) watermark(offset, now int64) {
	const trailingMillis = 30_000
	if offset >= p.highWatermark.Value || now-p.measured > trailingMillis {
		p.highWatermark = event.Some(offset)
		p.measured = now
	}
}

func (c *Collector) topic(cluster, name, id string) *topicRow {
	cluster = clip(cluster)
	name = clip(name)
	byName := topicKey{cluster: cluster, name: name}
	if id == "" {
		if r := c.named[byName]; r.touch(c.now) {
			return r
		}
		r := c.topics.get(byName, c.now)
		r.value.name = name
		return r
	}
	r := c.topics.get(topicKey{cluster: cluster, id: clip(id)}, c.now)
	if r.value.name == "" && name != "" {
		if former := cmp.Or(c.named[byName], c.topics.index[byName]); former != nil {
			former.value.superseded = true
			delete(c.topics.index, byName)
		}
		if len(c.named) > 2*c.topics.limit {
			clear(c.named)
		}
		r.value.name = name
		if r.seen != forgottenMark {
			c.named[byName] = r
		}
	}
	return r
}

func (c *Collector) topicOf(e *event.Event) *topicRow {
	r := c.topic(e.ClusterID, e.Topic, e.TopicID)
	if e.ClusterID == "" {
		r.value.site = c.site(e).serial
	}
	return r
}

func (c *Collector) topicState(e *event.Event) {
	r := c.topicOf(e)
	r.value.described = true
	if e.State == "deleted" {
		r.value.deleted = true
		r.value.superseded = true
		byName := topicKey{cluster: r.key.cluster, name: r.value.name}
		delete(c.topics.index, byName)
		if c.named[byName] == r {
			delete(c.named, byName)
		}
	}
}

func (c *Collector) partitionState(e *event.Event) {
	if !e.Partition.Known {
		return
	}
	topic := c.topicOf(e)
	topic.value.described = true
	p := &c.partitions.get(partitionKey{topic.serial, e.Partition.Value}, c.now).value
	p.leader = cmp.Or(e.Leader, p.leader)
	p.epoch = cmp.Or(e.LeaderEpoch, p.epoch)
	p.described = c.now
	if e.Replicas != nil {
		if !slices.Equal(e.Replicas, p.replicas) {
			p.reassignment = nil
		}
		p.replicas = e.Replicas
	}
	if e.ISR != nil {
		p.isr = e.ISR
	}
	if e.State == "reassigning" {
		p.reassignment = &reassignment{e.AddingReplicas, e.RemovingReplicas}
	}
	if e.Kind == event.LeaderChange && c.isNews(e.LeaderEpoch, p.countedEpoch) {
		p.countedEpoch = e.LeaderEpoch
		p.changes += c.weight(e)
	}
}

func (t *Topic) name() string { return cmp.Or(t.Topic, t.TopicID) }

func (b *builder) buildTopics() {
	b.Topics = []*Topic{}
	b.topicAt = make(map[serial]*Topic, len(b.topics))
	b.topicCalled = make(map[topicKey]*Topic, len(b.topics))
	b.topicNames = map[string]string{}
	for _, r := range b.topics {
		if r.key.id != "" && r.value.name != "" {
			b.topicNames[r.key.id] = r.value.name
		}
	}
	for _, r := range b.topics {
		cluster := b.clusterOf(r.key.cluster, r.value.site)
		name := cmp.Or(r.value.name, b.topicNames[r.key.id])
		id := r.key.id
		byName := topicKey{cluster: cluster, name: name}
		byID := topicKey{cluster: cluster, id: id}
		t := b.topicCalled[byID]
		// Fetches that were under way still name a topic after its deletion.
		isOnlyNamed := id == "" && !r.value.described && r.value.moved == Moved{}
		if same := b.topicCalled[byName]; t == nil && same != nil && (!same.Deleted || isOnlyNamed) && (id == "" || same.TopicID == "") {
			t = same
		}
		if t == nil {
			t = &Topic{ClusterID: cluster, Topic: name, Partitions: []Partition{}}
			b.Topics = append(b.Topics, t)
		}
		t.TopicID = cmp.Or(t.TopicID, id)
		t.Deleted = t.Deleted || r.value.deleted
		t.merge(r.value.moved)
		t.use.add(r.value.lastUse)
		b.topicAt[r.serial] = t
		if id != "" {
			b.topicCalled[byID] = t
		}
		if name != "" {
			b.topicCalled[byName] = t
		}
	}
	b.buildPartitions()
	slices.SortStableFunc(b.Topics, func(x, y *Topic) int {
		return cmp.Or(cmp.Compare(x.ClusterID, y.ClusterID), trueFirst(x.Topic != "", y.Topic != ""), cmp.Compare(x.name(), y.name()))
	})
}

func (b *builder) buildPartitions() {
	rowsOf := make(map[*Topic][]*row[partitionKey, partitionFacts], len(b.Topics))
	for i := range b.partitions {
		t := b.topicAt[b.partitions[i].key.topic]
		rowsOf[t] = append(rowsOf[t], &b.partitions[i])
	}
	brokers := map[brokerKey]*Broker{}
	for _, broker := range b.Brokers {
		brokers[brokerKey{broker.ClusterID, broker.BrokerID}] = broker
	}
	for _, t := range b.Topics {
		rows := rowsOf[t]
		slices.SortStableFunc(rows, func(x, y *row[partitionKey, partitionFacts]) int {
			return cmp.Or(cmp.Compare(x.key.index, y.key.index), cmp.Compare(x.value.described, y.value.described))
		})
		t.Partitions = slices.Grow(t.Partitions, len(rows))
		for i, r := range rows {
			if i == 0 || rows[i-1].key.index != r.key.index {
				t.Partitions = append(t.Partitions, Partition{Partition: r.key.index})
			}
			t.Partitions[len(t.Partitions)-1].update(&r.value)
		}
		for i := 0; i < len(t.Partitions) && !t.Deleted; i++ {
			p := &t.Partitions[i]
			if leader := brokers[brokerKey{t.ClusterID, p.Leader}]; leader != nil && p.Leader.Known {
				leader.Leads++
			}
			for _, id := range p.Replicas {
				if holder := brokers[brokerKey{t.ClusterID, event.Some(id)}]; holder != nil {
					holder.Holds++
				}
			}
		}
	}
}

// update lays newer facts over a partition.
func (p *Partition) update(facts *partitionFacts) {
	p.Leader = cmp.Or(facts.leader, p.Leader)
	p.LeaderEpoch = cmp.Or(facts.epoch, p.LeaderEpoch)
	if facts.replicas != nil {
		p.Replicas = facts.replicas
	}
	if facts.isr != nil {
		p.ISR = facts.isr
	}
	if facts.highWatermark.Known && facts.highWatermark.Value >= p.HighWatermark.Value {
		p.HighWatermark = facts.highWatermark
	}
	if facts.lastStable.Known && facts.lastStable.Value < p.HighWatermark.Value {
		p.LastStableOffset = facts.lastStable
	}
	if moving := facts.reassignment; moving != nil {
		p.AddingReplicas = moving.adding
		p.RemovingReplicas = moving.removing
	}
	p.RecordsWritten += facts.written
	p.RecordsRead += facts.read
	p.LeaderChanges += facts.changes
	p.State = ""
	switch {
	case p.Leader.Known && p.Leader.Value < 0:
		p.State = "offline"
	case len(p.AddingReplicas)+len(p.RemovingReplicas) > 0:
		p.State = "reassigning"
	case p.ISR != nil && len(p.ISR) < len(p.Replicas):
		p.State = "under_replicated"
	}
}

// partition returns the zero Partition for one that was not seen.
func (t *Topic) partition(index int32) Partition {
	i, found := slices.BinarySearchFunc(t.Partitions, index, func(p Partition, want int32) int { return cmp.Compare(p.Partition, want) })
	if !found {
		return Partition{}
	}
	return t.Partitions[i]
}

// markIdleTopics finds those that the traffic only lists.
func (b *builder) markIdleTopics() {
	if b.Summary.Source == Cluster || b.Summary.Exchanges == 0 {
		return
	}
	named := map[string]bool{}
	for _, e := range slices.Concat(b.Impacts, b.Findings) {
		named[e.Topic] = true
		for _, topic := range e.Topics {
			named[topic] = true
		}
	}
	for _, g := range b.Groups {
		for _, o := range g.Offsets {
			named[cmp.Or(o.Topic, o.TopicID)] = true
		}
	}
	isNotable := func(p Partition) bool { return p.State != "" || p.LeaderChanges > 0 || p.HighWatermark.Known }
	for _, t := range b.Topics {
		isUsed := len(t.Writers)+len(t.Readers) > 0 || named[t.name()]
		t.Idle = !isUsed && !t.Deleted && !slices.ContainsFunc(t.Partitions, isNotable)
	}
}
