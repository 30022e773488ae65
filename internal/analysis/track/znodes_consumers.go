package track

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/zookeeper"
)

// The oldest consumers keep their group in ZooKeeper. Nobody leads a rebalance:
// each member works out the same assignment, lets go of its partitions, and
// claims its share by making a znode for each.

// claimRest is how long such a rebalance may rest before it is reported. A member
// that finds a partition taken tries again after 2 s.
const claimRest = 3 * time.Second

func (z *zooKeeper) group(x *exchange, name string) *group {
	g := z.groups.get(x, name)
	g.groupType = event.GroupZooKeeper
	return g
}

// stir notes progress in a group's rebalance.
func (z *zooKeeper) stir(x *exchange, g *group) {
	r := z.groups.advance(x, g)
	r.rest = claimRest
	r.complete = g.listed
}

// member follows /consumers/GROUP/ids/MEMBER.
func (z *zooKeeper) member(x *exchange, s *session, st *step) {
	topics, ok := zookeeper.ReadSubscription(st.Data())
	if !ok {
		return
	}
	g := z.group(x, st.Group)
	isNew := g.members[st.Name] == nil
	m := z.groups.member(x, g, st.Name)
	m.Subscription = topics
	if holder := z.holders[st.Path]; holder != nil {
		m.Host = holder.conn.host().String()
	}
	switch {
	case st.Op.IsCreate():
		m.Host = s.conn.host().String()
		m.Assignment = event.Lists{}
		g.addReason(st.Name+" joined", "")
		z.stir(x, g)
	case isNew:
		z.reportGroup(x, g)
	}
}

// reportGroup tells what a reader of the znodes has shown, unless a rebalance is about to.
func (z *zooKeeper) reportGroup(x *exchange, g *group) {
	if g.round == nil {
		x.beginGroup(event.GroupState, event.Debug, g)
		x.send()
	}
}

// membersListed compares the children of /consumers/GROUP/ids with the known members.
func (z *zooKeeper) membersListed(x *exchange, t *tree, st *step, names []string) {
	g := z.group(x, st.Group)
	slices.Sort(names)
	for _, id := range slices.Sorted(maps.Keys(g.members)) {
		if _, isListed := slices.BinarySearch(names, id); !isListed && !z.memberVanished(x, t, st, id) {
			z.memberGone(x, zookeeper.Node{Group: g.name, Name: id}, nil)
		}
	}
	// In mid-stream, the session that commits for a group may be all that is known of a member.
	if s := z.lostSession(x.time); s != nil && s.group == g.name && s.ended == "" {
		s.ended = event.StateExpired
		s.expiry = &expiry{x.context, event.ConfidenceLikely, "its group rebalanced without it"}
		z.reportExpiry(s)
		g.addReason("a member left", event.ReasonSessionExpired)
	}
	known := len(g.members)
	for _, id := range names {
		z.groups.member(x, g, id)
	}
	g.listed = true
	if len(g.members) > known {
		z.reportGroup(x, g)
	}
}

// memberVanished reports whether a member's absence is a session's expiry, which then accounts for it.
func (z *zooKeeper) memberVanished(x *exchange, t *tree, list *step, id string) bool {
	path := list.Path + "/" + id
	if z.holders[path] == nil {
		s := z.onlySession(func(s *session) bool { return s.owner == memberOwner(t, list.Group, id) && s.ended == "" })
		s = cmp.Or(s, z.lostSession(x.time))
		if s != nil && s.role != event.RoleBroker {
			s.owner = memberOwner(t, list.Group, id)
			z.hold(x, s, path, 0)
		}
	}
	return z.vanished(x.context, path)
}

// memberGone follows a member's end. s is its session, if that is known.
func (z *zooKeeper) memberGone(x *exchange, node zookeeper.Node, s *session) {
	g := z.group(x, node.Group)
	m := g.members[node.Name]
	if m == nil {
		return
	}
	reason := reasonOfEnd(s)
	if g.round != nil && g.isClaimed(z.partitionCounts(x, g)) {
		g.finishRound()
	}
	g.addReason(node.Name+" left", reason)
	z.groups.removeMember(g, node.Name)
	e := x.begin(event.MemberLeft, event.Info)
	e.Group = g.name
	e.GroupType = g.groupType
	e.MemberID = node.Name
	e.Members = []event.Member{m.Member}
	e.Reason = reason
	x.send()
	if len(g.members) == 0 {
		g.round = nil
		g.reasons = nil
	}
}

// partitionOwner follows /consumers/GROUP/owners/TOPIC/N.
func (z *zooKeeper) partitionOwner(x *exchange, st *step) {
	id, ok := zookeeper.ReadOwner(st.Group, st.Data())
	if !ok {
		return
	}
	g := z.group(x, st.Group)
	id = g.memberNamed(id)
	if g.ownerOf(st.Topic, st.Number) == id {
		return
	}
	g.disown(st.Topic, st.Number)
	m := z.groups.member(x, g, id)
	m.Assignment = withPartition(m.Assignment, st.Topic, st.Number)
	if st.Op == zookeeper.GetData {
		z.reportGroup(x, g)
		return
	}
	m.Host = x.Conn.Client.Addr().Unmap().String()
	z.stir(x, g)
	if g.isClaimed(z.partitionCounts(x, g)) {
		g.finishRound()
	}
}

// memberNamed allows for the libraries that add to a member's id in their own way.
func (g *group) memberNamed(written string) string {
	if dash := strings.LastIndexByte(written, '-'); dash > 0 && g.members[written] == nil && g.members[written[:dash]] != nil {
		return written[:dash]
	}
	return written
}

func (z *zooKeeper) ownerGone(x *exchange, node zookeeper.Node) {
	g := z.group(x, node.Group)
	// A member that shuts down lets go too, and that alone is no rebalance.
	if g.disown(node.Topic, node.Number) && g.round != nil {
		z.stir(x, g)
	}
}

// contested keeps a rebalance open while a member waits for a partition.
func (z *zooKeeper) contested(x *exchange, st *step) { z.stir(x, z.group(x, st.Group)) }

// heldBy says who has the partition that a member tried to claim, if that is known.
func (z *zooKeeper) heldBy(st *step) string {
	t := z.findTree(st.Chroot)
	if t == nil {
		return ""
	}
	if g := z.groups.all[groupKey{cluster: t.cluster(), name: st.Group}]; g != nil && g.ownerOf(st.Topic, st.Number) != "" {
		return "held by " + g.ownerOf(st.Topic, st.Number)
	}
	return ""
}

func (g *group) ownerOf(topic string, partition int32) string {
	for id, m := range g.members {
		for _, list := range m.Assignment {
			if list.Name == topic && slices.Contains(list.Numbers, partition) {
				return id
			}
		}
	}
	return ""
}

// disown reports whether the partition had an owner. Events share the lists, so they are replaced.
func (g *group) disown(topic string, partition int32) bool {
	m := g.members[g.ownerOf(topic, partition)]
	if m == nil {
		return false
	}
	kept := event.Lists{}
	for _, list := range m.Assignment {
		if list.Name == topic {
			list.Numbers = slices.DeleteFunc(slices.Clone(list.Numbers), func(n int32) bool { return n == partition })
		}
		if len(list.Numbers) > 0 {
			kept = append(kept, list)
		}
	}
	m.Assignment = kept
	return true
}

func withPartition(assignment event.Lists, topic string, partition int32) event.Lists {
	assignment = slices.Clone(assignment)
	i, found := slices.BinarySearchFunc(assignment, topic, func(list event.List, name string) int { return cmp.Compare(list.Name, name) })
	if !found {
		assignment = slices.Insert(assignment, i, event.List{Name: topic})
	}
	at, _ := slices.BinarySearch(assignment[i].Numbers, partition)
	assignment[i].Numbers = slices.Insert(slices.Clone(assignment[i].Numbers), at, partition)
	return assignment
}

// partitionCounts gives the size of each topic that the group reads, or 0 if it is not known.
func (z *zooKeeper) partitionCounts(x *exchange, g *group) map[string]int {
	counts := map[string]int{}
	for _, m := range g.members {
		for _, name := range m.Subscription {
			counts[name] = 0
			if tp := z.topics.find(x, name, noID); tp != nil {
				counts[name] = len(tp.partitions)
			}
		}
	}
	return counts
}

// isClaimed reports whether every partition has an owner, and every member a partition.
func (g *group) isClaimed(unowned map[string]int) bool {
	for _, m := range g.members {
		if len(m.Assignment) == 0 {
			return false
		}
		for _, list := range m.Assignment {
			unowned[list.Name] -= len(list.Numbers)
		}
	}
	for _, n := range unowned {
		if n != 0 {
			return false
		}
	}
	return g.listed
}

// offset follows /consumers/GROUP/offsets/TOPIC/N.
func (z *zooKeeper) offset(x *exchange, st *step) {
	offset, ok := zookeeper.ReadNumber(st.Data())
	if !ok || offset < 0 {
		return
	}
	e := x.beginPartition(event.OffsetCommit, event.Debug, &event.PartitionData{Topic: st.Topic, Partition: st.Number})
	e.Group = st.Group
	e.GroupType = event.GroupZooKeeper
	e.Offset = event.Some(offset)
	x.send()
}
