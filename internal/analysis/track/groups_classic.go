package track

import (
	"cmp"
	"regexp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/wire"
)

// A classic rebalance is a JoinGroup from every member, answered together with
// a new generation, then a SyncGroup from each. The leader's carry everyone's
// subscriptions and assignments.

func describeJoin(x *exchange) {
	request, _ := parse[*kmsg.JoinGroupRequest, *kmsg.JoinGroupResponse](x)
	e := &x.event
	e.ProtocolType = request.ProtocolType
	e.SessionTimeoutMillis = event.Some(request.SessionTimeoutMillis)
	// In version 0 the session timeout serves as both.
	e.RebalanceTimeoutMillis = cmp.Or(event.Natural(request.RebalanceTimeoutMillis), e.SessionTimeoutMillis)
	for _, offer := range request.Protocols {
		e.Protocols = append(e.Protocols, offer.Name)
	}
	// Each assignor that a consumer offers comes with the same topics.
	if request.ProtocolType == "consumer" && len(request.Protocols) > 0 {
		x.listTopics(wire.Subscription(request.Protocols[0].Metadata).Get("topics"))
	}
}

// describeGeneration gives the generation that a member believes in. One that
// commits from outside any group has none.
func describeGeneration(x *exchange) {
	if generation := x.request.Get("generation"); generation.Exists() {
		x.event.Generation = event.Natural(int32(generation.Int()))
	}
}

func (gs *groups) followJoin(x *exchange) {
	request, response := parse[*kmsg.JoinGroupRequest, *kmsg.JoinGroupResponse](x)
	g := gs.get(x, request.Group)
	if response == nil || response.ErrorCode != 0 {
		return
	}
	switch {
	case !g.generation.Is(response.Generation):
		gs.endGeneration(g)
	case g.round != nil:
	case g.members[response.MemberID] != nil:
		return // a member that asked again, and was told what it already had
	default:
		resumed := gs.resumeStatic(x, g, deref(request.InstanceID), response.MemberID)
		if resumed {
			return
		}
	}
	g.groupType = event.GroupClassic
	g.protocolType = request.ProtocolType
	g.protocol = deref(response.Protocol)
	g.generation = event.Some(response.Generation)
	r := gs.advance(x, g)
	if reason := deref(request.Reason); reason != "" {
		g.addReason(x.ClientID+" joined", reason)
	}
	self := gs.sender(x, g, response.MemberID)
	self.InstanceID = deref(request.InstanceID)
	for _, offer := range request.Protocols {
		if offer.Name == g.protocol {
			self.Subscription = x.texts(wire.Subscription(offer.Metadata).Get("topics"))
		}
	}
	r.leaderSeen = r.leaderSeen || len(response.Members) > 0
	for _, listed := range response.Members {
		m := gs.listedMember(x, g, listed.MemberID)
		m.InstanceID = deref(listed.InstanceID)
		m.Subscription = x.texts(wire.Subscription(listed.ProtocolMetadata).Get("topics"))
	}
}

// resumeStatic gives a static member that restarted its new member id. It keeps
// its partitions, and its group does not rebalance.
func (gs *groups) resumeStatic(x *exchange, g *group, instanceID, memberID string) bool {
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
	gs.removeMember(g, former.MemberID)
	m := gs.sender(x, g, memberID)
	m.InstanceID = instanceID
	m.Subscription = former.Subscription
	m.Assignment = former.Assignment
	return true
}

func (gs *groups) endGeneration(g *group) {
	g.finishRound()
	gs.limit.count -= len(g.members)
	clear(g.members)
}

// memberIDPattern is how a broker makes a member id from a client id.
var memberIDPattern = regexp.MustCompile(`^(.*)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// listedMember returns a member that another one speaks of.
func (gs *groups) listedMember(x *exchange, g *group, id string) *member {
	m := gs.member(x, g, id)
	if m.ClientID == "" && m.InstanceID == "" {
		if parts := memberIDPattern.FindStringSubmatch(id); parts != nil {
			m.ClientID = parts[1]
		}
	}
	return m
}

func (gs *groups) followSync(x *exchange) {
	request, response := parse[*kmsg.SyncGroupRequest, *kmsg.SyncGroupResponse](x)
	g := gs.get(x, request.Group)
	if response == nil || response.ErrorCode != 0 || g.generation.Is(request.Generation) && g.round == nil {
		return
	}
	if !g.generation.Is(request.Generation) {
		// The JoinGroup was missed.
		gs.endGeneration(g)
		g.groupType = event.GroupClassic
		g.protocolType = cmp.Or(deref(request.ProtocolType), g.protocolType)
		g.protocol = deref(request.Protocol)
		g.generation = event.Some(request.Generation)
	}
	r := gs.advance(x, g)
	gs.sender(x, g, request.MemberID).Assignment = x.classicAssignment(response.MemberAssignment)
	for _, given := range request.GroupAssignment {
		gs.listedMember(x, g, given.MemberID).Assignment = x.classicAssignment(given.MemberAssignment)
	}
	r.complete = len(request.GroupAssignment) > 0
	if r.complete || !r.leaderSeen && g.allAssigned() {
		g.finishRound()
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

// followClassicHeartbeat finds the members of a group that was formed before the capture.
func (gs *groups) followClassicHeartbeat(x *exchange) {
	if !x.succeeded() {
		return
	}
	g := gs.get(x, x.event.Group)
	generation := x.event.Generation.Value
	if m := g.members[x.event.MemberID]; m != nil {
		m.lastSeen = x.now
		return
	}
	if g.round != nil || g.generation.Known && generation < g.generation.Value {
		return
	}
	g.groupType = event.GroupClassic
	g.generation = event.Some(generation)
	m := gs.sender(x, g, x.event.MemberID)
	m.InstanceID = x.request.Get("instance_id").Text()
	reportDiscovered(x, g, m)
}

// reportDiscovered reports a member that was in its group already. In a large group
// it waits until the list has doubled, which keeps the output linear.
func reportDiscovered(x *exchange, g *group, m *member) {
	const small = 32
	if n := len(g.members); g.members[m.MemberID] == m && (n <= small || n&(n-1) == 0) {
		x.beginGroup(event.GroupState, event.Debug, g)
		x.send()
	}
}

func (gs *groups) followLeave(x *exchange) {
	request, response := parse[*kmsg.LeaveGroupRequest, *kmsg.LeaveGroupResponse](x)
	if response != nil && response.ErrorCode != 0 {
		return
	}
	g := gs.get(x, request.Group)
	g.groupType = event.GroupClassic
	if request.Version < 3 {
		gs.memberLeft(x, g, request.MemberID, "")
	}
	for i, m := range request.Members {
		if response == nil || i >= len(response.Members) || response.Members[i].ErrorCode == 0 {
			gs.memberLeft(x, g, m.MemberID, deref(m.Reason))
		}
	}
}
