package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

// Consumer (KIP-848), share and streams groups have no moment at which all
// members agree: the coordinator moves each along in its heartbeats. A
// rebalance is reported when every member that is seen has the newest epoch and
// no partition is between owners, or else when nothing more happens.

func (t *Tracker) groupHeartbeat() {
	c := &t.call
	if !c.response.Exists() || c.hasError {
		return
	}
	g := t.group(groupKey{name: c.event.Group})
	g.groupType = groupTypes[kmsg.Key(c.APIKey)]
	g.protocol = g.groupType
	id := cmp.Or(t.intern(c.response.Get("member_id").Bytes()), c.event.MemberID)
	sent := c.request.Get("member_epoch").Int()
	epoch := int32(c.response.Get("member_epoch").Int())
	if sent < 0 {
		t.memberLeft(g, id, "")
		t.finishIfSettled(g)
		return
	}
	isNew := g.members[id] == nil
	m := t.speaker(g, id)
	if topics := c.request.Get("subscribed_topic_names"); !topics.IsNull() {
		m.Subscription = t.texts(topics)
	}
	moved := epoch != m.epoch && (!isNew || int64(epoch) != sent)
	m.epoch = epoch
	g.generation = event.Some(max(epoch, g.generation.Value))
	if sent == 0 {
		// A newcomer gets the newest epoch, which is lower if the group was made again.
		g.generation.Value = epoch
		g.addReason(c.ClientID+" joined", "")
	}
	assignment, given := t.heartbeatAssignment()
	switch {
	case given && m.Assignment == nil && int64(epoch) == sent && g.round == nil:
		// A member that reconnects is told again what it had before the capture.
		m.Assignment = assignment
		if isNew {
			t.discovered(g, m)
		}
		return
	case given && !sameAssignment(assignment, m.Assignment):
		t.advanceLiving(g).reassign(m, assignment, g.groupType != "share")
	case moved:
		t.advanceLiving(g)
	case isNew:
		t.discovered(g, m)
		return
	default:
		return
	}
	t.finishIfSettled(g)
}

// longestSilence is twice the longest heartbeat interval that a broker allows
// by default, and less than the session timeout that ends a membership.
const longestSilence = 30 * time.Second

// advanceLiving is advance without the members that died, which say no goodbye.
func (t *Tracker) advanceLiving(g *group) *round {
	if g.round == nil {
		for id, m := range g.members {
			if t.now.Sub(m.lastSeen) > longestSilence {
				t.removeMember(g, id)
			}
		}
	}
	return t.advance(g)
}

func (t *Tracker) heartbeatAssignment() (assignment event.Lists, given bool) {
	list := t.call.response.First("assignment", "active_tasks")
	if list.IsNull() {
		return nil, false
	}
	if !list.IsArray() {
		list = list.First("topics", "topic_partitions")
	}
	return t.assignment(list), true
}

func sameAssignment(a, b event.Lists) bool {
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

func (t *Tracker) finishIfSettled(g *group) {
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
		t.finishRound(g)
	}
}
