package track

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

// Consumer (KIP-848), share and streams groups have no moment at which all
// members agree: the coordinator moves each along in its heartbeats. A
// rebalance is reported when every member that is seen has the newest epoch and
// no partition is between owners, or else when nothing more happens.

// describeHeartbeat gives what a member says, which is only what has changed
// since its last heartbeat. Its epoch is 0 to join, and negative to leave.
func describeHeartbeat(x *exchange) {
	x.event.Generation = event.Some(int32(x.request.Get("member_epoch").Int()))
	if timeout := x.request.Get("rebalance_timeout_millis"); timeout.Exists() {
		x.event.RebalanceTimeoutMillis = event.Natural(int32(timeout.Int()))
	}
	x.listTopics(x.request.Get("subscribed_topic_names"))
}

func (gs *groups) followHeartbeat(x *exchange) {
	if !x.succeeded() {
		return
	}
	g := gs.get(x, x.event.Group)
	g.groupType = groupTypes[x.key()]
	g.protocol = string(g.groupType)
	id := cmp.Or(x.names.intern(x.response.Get("member_id").Bytes()), x.event.MemberID)
	sent := x.event.Generation.Value
	epoch := int32(x.response.Get("member_epoch").Int())
	if sent < 0 {
		gs.memberLeft(x, g, id, "")
		g.finishIfSettled()
		return
	}
	isNew := g.members[id] == nil
	m := gs.sender(x, g, id)
	if topics := x.request.Get("subscribed_topic_names"); !topics.IsNull() {
		m.Subscription = x.texts(topics)
	}
	moved := epoch != m.epoch && (!isNew || epoch != sent)
	m.epoch = epoch
	g.generation = event.Some(max(epoch, g.generation.Value))
	if sent == 0 {
		// A newcomer gets the newest epoch, which is lower if the group was made again.
		g.generation.Value = epoch
		g.addReason(x.ClientID+" joined", "")
	}
	assignment, given := x.heartbeatAssignment()
	switch {
	case given && m.Assignment == nil && epoch == sent && g.round == nil:
		// A member that reconnects is told again what it had before the capture.
		m.Assignment = assignment
		if isNew {
			reportDiscovered(x, g, m)
		}
		return
	case given && !sameLists(assignment, m.Assignment):
		gs.advanceLiving(x, g).reassign(m, assignment, g.groupType != event.GroupShare)
	case moved:
		gs.advanceLiving(x, g)
	case isNew:
		reportDiscovered(x, g, m)
		return
	default:
		return
	}
	g.finishIfSettled()
}

// longestSilence is twice the longest heartbeat interval that a broker allows
// by default, and less than the session timeout that ends a membership.
const longestSilence = 30 * time.Second

// advanceLiving is advance without the members that died, which say no goodbye.
func (gs *groups) advanceLiving(x *exchange, g *group) *round {
	if g.round == nil {
		for id, m := range g.members {
			if x.now.Sub(m.lastSeen) > longestSilence {
				gs.removeMember(g, id)
			}
		}
	}
	return gs.advance(x, g)
}

func (x *exchange) heartbeatAssignment() (assignment event.Lists, given bool) {
	list := x.response.First("assignment", "active_tasks")
	if list.IsNull() {
		return nil, false
	}
	if !list.IsArray() {
		list = list.First("topics", "topic_partitions")
	}
	return x.assignment(list), true
}

func sameLists(a, b event.Lists) bool {
	return (a == nil) == (b == nil) && slices.EqualFunc(a, b, func(x, y event.List) bool { return x.Name == y.Name && slices.Equal(x.Numbers, y.Numbers) })
}

// reassign gives a member its new partitions. Where each has one owner, those
// that it loses are awaited at another member.
func (r *round) reassign(m *member, assignment event.Lists, exclusive bool) {
	if r.unowned == nil {
		r.unowned = map[partitionKey]bool{}
	}
	for _, topic := range m.Assignment {
		for _, partition := range topic.Numbers {
			if exclusive {
				r.unowned[partitionKey{topic.Name, partition}] = true
			}
		}
	}
	for _, topic := range assignment {
		for _, partition := range topic.Numbers {
			delete(r.unowned, partitionKey{topic.Name, partition})
		}
	}
	m.Assignment = assignment
}

func (g *group) finishIfSettled() {
	if g.round == nil || len(g.round.unowned) > 0 {
		return
	}
	assigned := false
	for _, m := range g.members {
		if m.epoch != g.generation.Value {
			return
		}
		assigned = assigned || len(m.Assignment) > 0
	}
	if assigned {
		g.finishRound()
	}
}
