package report

import (
	"cmp"
	"slices"

	"kafkatap/decode/event"
)

type groupKey struct{ cluster, name string }

type groupFacts struct {
	groupType, protocol, state string
	generation                 event.Opt[int32]
	// site is its coordinator's, unless a change has named the coordinator since.
	site        serial
	coordinator event.Opt[int32]
	rebalances  int64
	// countedGeneration is that of the last rebalance that was counted.
	countedGeneration event.Opt[int32]
	members           []event.Member
	// left holds the ids of those who left since members was set.
	left []string
}

type offsetKey struct {
	group serial
	partitionKey
}

func (c *Collector) groupEvent(e *event.Event) {
	if e.Group == "" {
		return
	}
	r := c.groups.get(groupKey{clip(e.ClusterID), clip(e.Group)}, c.now)
	g := &r.value
	if e.Kind == event.CoordinatorChange {
		g.coordinator = e.Coordinator
		return
	}
	g.site = c.site(e).serial
	g.coordinator = event.Opt[int32]{}
	g.groupType = cmp.Or(string(e.GroupType), g.groupType)
	switch e.Kind {
	case event.OffsetCommit:
		if e.Partition.Known && e.Offset.Known {
			c.offsets.get(offsetKey{r.serial, partitionKey{c.topicOf(e).serial, e.Partition.Value}}, c.now).value = e.Offset.Value
		}
		return
	case event.Admin:
		g.state = "Deleted"
		g.members = nil
	case event.MemberLeft:
		// Members that were never listed leave too, and must not fill the table.
		g.state = ""
		if len(g.left) <= 2*len(g.members) {
			g.left = append(g.left, e.MemberID)
		}
	case event.Rebalance:
		if c.isNews(e.Generation, g.countedGeneration) {
			g.countedGeneration = e.Generation
			g.rebalances += c.weight(e)
		}
		fallthrough
	default:
		g.protocol = cmp.Or(clip(e.Protocol), g.protocol)
		g.generation = cmp.Or(e.Generation, g.generation)
		g.state = clip(string(e.State))
		g.members = e.Members
		g.left = nil
	}
	if c.relevance != tooEarly {
		c.history.add(r.serial, e)
	}
}

func (b *builder) buildGroups() {
	b.Groups = []*Group{}
	found := map[groupKey]*Group{}
	groupAt := make(map[serial]*Group, len(b.groups))
	// A group has two rows if it was seen before its cluster was known.
	slices.SortStableFunc(b.groups, func(x, y row[groupKey, groupFacts]) int { return cmp.Compare(x.seen, y.seen) })
	for _, r := range b.groups {
		key := groupKey{b.clusterOf(r.key.cluster, r.value.site), r.key.name}
		if found[key] == nil {
			found[key] = &Group{ClusterID: key.cluster, Group: key.name, Members: []Member{}, Offsets: []Offset{}}
			b.Groups = append(b.Groups, found[key])
		}
		groupAt[r.serial] = found[key]
		b.updateGroup(found[key], &r.value)
	}
	b.buildOffsets(groupAt)
	if b.Summary.Source != Cluster {
		b.buildLanes(groupAt)
		b.buildFormerMembers(groupAt)
	}
	slices.SortStableFunc(b.Groups, func(x, y *Group) int {
		return cmp.Or(cmp.Compare(x.ClusterID, y.ClusterID), cmp.Compare(x.Group, y.Group))
	})
}

func (b *builder) updateGroup(g *Group, facts *groupFacts) {
	g.GroupType = cmp.Or(facts.groupType, g.GroupType)
	g.Protocol = cmp.Or(facts.protocol, g.Protocol)
	g.State = facts.state
	g.Generation = cmp.Or(facts.generation, g.Generation)
	g.Rebalances += facts.rebalances
	g.Coordinator = facts.coordinator
	if !g.Coordinator.Known && b.brokerAt[facts.site] != nil {
		g.Coordinator = b.brokerAt[facts.site].BrokerID
	}
	if facts.members != nil {
		g.Members = make([]Member, len(facts.members))
		for i, m := range facts.members {
			m.Assignment = b.nameAssignment(m.Assignment)
			g.Members[i].Member = m
		}
	}
	left := sortedSet(slices.Clone(facts.left))
	for i := range g.Members {
		_, g.Members[i].Left = slices.BinarySearch(left, g.Members[i].MemberID)
	}
}

func (b *builder) nameAssignment(assignment event.Lists) event.Lists {
	assignment = slices.Clone(assignment)
	for i := range assignment {
		assignment[i].Name = cmp.Or(b.topicNames[assignment[i].Name], assignment[i].Name)
	}
	return assignment
}

func (b *builder) buildOffsets(groupAt map[serial]*Group) {
	type place struct {
		group     *Group
		topic     string
		partition int32
	}
	positions := make(map[place]int, len(b.offsets))
	offset := func(g *Group, t *Topic, partition int32) *Offset {
		i, ok := positions[place{g, t.name(), partition}]
		if !ok {
			i = len(g.Offsets)
			g.Offsets = append(g.Offsets, Offset{Topic: t.Topic, Partition: partition})
			g.Offsets[i].measure(t)
			positions[place{g, t.name(), partition}] = i
		}
		return &g.Offsets[i]
	}
	slices.SortStableFunc(b.offsets, func(x, y row[offsetKey, int64]) int { return cmp.Compare(x.seen, y.seen) })
	for _, r := range b.offsets {
		if g, t := groupAt[r.key.group], b.topicAt[r.key.topic]; g != nil && t != nil && !t.Deleted {
			o := offset(g, t, r.key.index)
			o.Committed = event.Some(r.value)
			o.measure(t)
		}
	}
	for _, g := range b.Groups {
		for _, m := range g.Members {
			// A streams group is assigned tasks, not partitions.
			if m.Left || g.GroupType == "streams" {
				continue
			}
			for _, given := range m.Assignment {
				t := cmp.Or(b.topicCalled[topicKey{cluster: g.ClusterID, name: given.Name}], b.topicCalled[topicKey{cluster: g.ClusterID, id: given.Name}], &Topic{Topic: given.Name})
				for _, partition := range given.Numbers {
					o := offset(g, t, partition)
					o.Owners = append(o.Owners, cmp.Or(m.ClientID, m.MemberID))
				}
			}
		}
		g.sumLag()
	}
}

// measure takes the ends of the partition from its topic.
func (o *Offset) measure(t *Topic) {
	p := t.partition(o.Partition)
	o.TopicID = t.TopicID
	o.HighWatermark = p.HighWatermark
	o.LastStableOffset = p.LastStableOffset
}

func (g *Group) sumLag() {
	for i := range g.Offsets {
		if o := &g.Offsets[i]; o.Committed.Known && o.HighWatermark.Known {
			// The watermark may be the older of the two.
			o.Lag = event.Some(max(o.HighWatermark.Value-o.Committed.Value, 0))
			g.Lag = event.Some(g.Lag.Value + o.Lag.Value)
		}
	}
	slices.SortStableFunc(g.Offsets, func(x, y Offset) int {
		return cmp.Or(cmp.Compare(cmp.Or(x.Topic, x.TopicID), cmp.Or(y.Topic, y.TopicID)), cmp.Compare(x.Partition, y.Partition))
	})
}
