package track

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/wire"
)

// A classic rebalance is a JoinGroup from every member, answered together with
// a new generation, then a SyncGroup from each. The leader's carry everyone's
// subscriptions and assignments.

func (t *Tracker) joinGroup() {
	request, response := parse[*kmsg.JoinGroupRequest, *kmsg.JoinGroupResponse](t)
	g := t.group(groupKey{name: request.Group})
	if response == nil || response.ErrorCode != 0 {
		return
	}
	if !g.generation.Is(response.Generation) {
		t.endGeneration(g)
	} else if g.round == nil && g.members[response.MemberID] != nil {
		return // a member that asked again, and was told what it already had
	} else if g.round == nil && t.resumeStatic(g, deref(request.InstanceID), response.MemberID) {
		return
	}
	g.groupType = "classic"
	g.protocol = deref(response.Protocol)
	g.generation = event.Some(response.Generation)
	r := t.advance(g)
	if reason := deref(request.Reason); reason != "" {
		g.addReason(t.call.ClientID+" joined", reason)
	}
	self := t.speaker(g, response.MemberID)
	self.InstanceID = deref(request.InstanceID)
	for _, offer := range request.Protocols {
		if offer.Name == g.protocol {
			self.Subscription = t.texts(wire.Subscription(offer.Metadata).Get("topics"))
		}
	}
	r.leaderSeen = r.leaderSeen || len(response.Members) > 0
	for _, listed := range response.Members {
		m := t.listedMember(g, listed.MemberID)
		m.InstanceID = deref(listed.InstanceID)
		m.Subscription = t.texts(wire.Subscription(listed.ProtocolMetadata).Get("topics"))
	}
}

// resumeStatic gives a static member that restarted its new member id. It keeps
// its partitions, and its group does not rebalance.
func (t *Tracker) resumeStatic(g *group, instanceID, memberID string) bool {
	if instanceID == "" {
		return false
	}
	var former *member
	for _, m := range g.members {
		if m.InstanceID == instanceID && (former == nil || m.MemberID < former.MemberID) {
			former = m
		}
	}
	if former == nil {
		return false
	}
	t.removeMember(g, former.MemberID)
	m := t.speaker(g, memberID)
	m.InstanceID = instanceID
	m.Subscription = former.Subscription
	m.Assignment = former.Assignment
	return true
}

func (t *Tracker) endGeneration(g *group) {
	t.finishRound(g)
	t.groupCount -= len(g.members)
	clear(g.members)
}

// memberIDPattern is how a broker makes a member id from a client id.
var memberIDPattern = regexp.MustCompile(`^(.*)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// listedMember returns a member that another one speaks of.
func (t *Tracker) listedMember(g *group, id string) *member {
	m := t.member(g, id)
	if m.ClientID == "" && m.InstanceID == "" {
		if parts := memberIDPattern.FindStringSubmatch(id); parts != nil {
			m.ClientID = parts[1]
		}
	}
	return m
}

func (t *Tracker) syncGroup() {
	request, response := parse[*kmsg.SyncGroupRequest, *kmsg.SyncGroupResponse](t)
	g := t.group(groupKey{name: request.Group})
	if response == nil || response.ErrorCode != 0 || g.generation.Is(request.Generation) && g.round == nil {
		return
	}
	if !g.generation.Is(request.Generation) {
		// The JoinGroup was missed.
		t.endGeneration(g)
		g.groupType = "classic"
		g.protocol = deref(request.Protocol)
		g.generation = event.Some(request.Generation)
	}
	r := t.advance(g)
	t.speaker(g, request.MemberID).Assignment = t.classicAssignment(response.MemberAssignment)
	for _, given := range request.GroupAssignment {
		t.listedMember(g, given.MemberID).Assignment = t.classicAssignment(given.MemberAssignment)
	}
	if len(request.GroupAssignment) > 0 || !r.leaderSeen && g.allAssigned() {
		t.finishRound(g)
	}
}

func (g *group) allAssigned() bool {
	for _, m := range g.members {
		if m.Assignment == nil {
			return false
		}
	}
	return true
}

// heartbeat finds the members of a group that was formed before the capture.
func (t *Tracker) heartbeat() {
	c := &t.call
	if !c.response.Exists() || c.hasError {
		return
	}
	g := t.group(groupKey{name: c.event.Group})
	generation := int32(c.request.Get("generation").Int())
	if m := g.members[c.event.MemberID]; m != nil {
		m.lastSeen = t.now
		return
	}
	if g.round != nil || g.generation.Known && generation < g.generation.Value {
		return
	}
	g.groupType = "classic"
	g.generation = event.Some(generation)
	m := t.speaker(g, c.event.MemberID)
	m.InstanceID = c.request.Get("instance_id").Text()
	t.discovered(g, m)
}

// discovered reports a member that was in its group already. In a large group
// it waits until the list has doubled, which keeps the output linear.
func (t *Tracker) discovered(g *group, m *member) {
	const small = 32
	if n := len(g.members); g.members[m.MemberID] == m && (n <= small || n&(n-1) == 0) {
		t.beginGroup(g, event.GroupState, event.Debug)
		t.send()
	}
}

func (t *Tracker) leaveGroup() {
	request, response := parse[*kmsg.LeaveGroupRequest, *kmsg.LeaveGroupResponse](t)
	if response != nil && response.ErrorCode != 0 {
		return
	}
	g := t.group(groupKey{name: request.Group})
	g.groupType = "classic"
	if request.Version < 3 {
		t.memberLeft(g, request.MemberID, "")
	}
	for i, m := range request.Members {
		if response == nil || i >= len(response.Members) || response.Members[i].ErrorCode == 0 {
			t.memberLeft(g, m.MemberID, deref(m.Reason))
		}
	}
}
