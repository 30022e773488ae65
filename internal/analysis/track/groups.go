package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// groupKey names what a coordinator looks after: a group or a transactional id.
type groupKey struct {
	name          string
	isTransaction bool
}

type group struct {
	name, groupType, protocol string
	generation, coordinator   event.Opt[int32]
	members                   map[string]*member
	// reasons are those given since the last rebalance.
	reasons []string
	// round is the rebalance under way, if any.
	round    *round
	lastSeen time.Time
}

type member struct {
	event.Member
	epoch    int32
	lastSeen time.Time
}

// round is a rebalance that has not been reported yet.
type round struct {
	started time.Time
	// latest is where it last made progress.
	latest scene
	// leaderSeen is true if a classic group's leader is on the wire, so that
	// everyone's assignment will be.
	leaderSeen bool
	// unowned holds the partitions given up and not yet given to another.
	unowned map[partitionKey]bool
}

// roundPatience is how long a rebalance may rest before it is reported as far
// as it was seen: two heartbeats of the newer protocols, and a little more.
const roundPatience = 12 * time.Second

// group returns a group of the current cluster. Past the limit it is not kept.
func (t *Tracker) group(key groupKey) *group {
	c := t.call.conn.cluster
	g := c.groups[key]
	if g == nil {
		g = &group{name: key.name, members: map[string]*member{}}
		if t.roomForGroup() {
			c.groups[key] = g
		}
	}
	g.lastSeen = t.now
	return g
}

func (t *Tracker) member(g *group, id string) *member {
	m := g.members[id]
	if m == nil {
		m = &member{Member: event.Member{MemberID: id}}
		if t.roomForGroup() {
			g.members[id] = m
		}
	}
	m.lastSeen = t.now
	return m
}

// speaker returns the member that sent the current request.
func (t *Tracker) speaker(g *group, id string) *member {
	m := t.member(g, id)
	m.ClientID = t.call.ClientID
	if m.Host == "" {
		m.Host = t.call.Conn.Client.Addr().Unmap().String()
	}
	return m
}

func (t *Tracker) removeMember(g *group, id string) {
	if g.members[id] != nil {
		delete(g.members, id)
		t.groupCount--
	}
}

func (t *Tracker) memberLeft(g *group, id, reason string) {
	who := t.call.ClientID
	if m := g.members[id]; m != nil {
		who = cmp.Or(m.ClientID, who)
	}
	g.addReason(who+" left", reason)
	t.removeMember(g, id)
	e := t.begin(event.MemberLeft, event.Info)
	e.ClientID = who
	e.Group = g.name
	e.GroupType = event.GroupType(g.groupType)
	e.MemberID = id
	e.Reason = reason
	t.send()
}

func (g *group) addReason(what, why string) {
	const mostReasons = 32
	if why != "" {
		what += ": " + why
	}
	if len(g.reasons) < mostReasons && !slices.Contains(g.reasons, what) {
		g.reasons = append(g.reasons, what)
	}
}

// advance notes progress in a group's rebalance, which it starts if need be.
func (t *Tracker) advance(g *group) *round {
	asked := t.call.Request.At.Time
	if g.round == nil {
		g.round = &round{started: asked}
		t.unsettled = append(t.unsettled, g)
	}
	g.round.latest = t.scene
	if asked.Before(g.round.started) {
		g.round.started = asked
	}
	return g.round
}

func (t *Tracker) finishRound(g *group) {
	r := g.round
	if r == nil {
		return
	}
	t.within(r.latest, func() {
		e := t.beginGroup(g, event.Rebalance, event.Info)
		e.DurationMillis = event.Millis(max(r.latest.time.Sub(r.started), 0))
		e.Reasons = g.reasons
		t.send()
	})
	g.round = nil
	g.reasons = nil
}

func (t *Tracker) settleGroups(all bool) {
	t.unsettled = slices.DeleteFunc(t.unsettled, func(g *group) bool {
		if g.round != nil && (all || t.now.Sub(g.round.latest.time) >= roundPatience) {
			t.finishRound(g)
		}
		return g.round == nil
	})
}

func (t *Tracker) beginGroup(g *group, kind event.Kind, level event.Level) *event.Event {
	e := t.begin(kind, level)
	e.Group = g.name
	e.GroupType = event.GroupType(g.groupType)
	e.Protocol = g.protocol
	e.Generation = g.generation
	e.Members = make([]event.Member, 0, len(g.members))
	for _, m := range g.members {
		e.Members = append(e.Members, m.Member)
	}
	slices.SortFunc(e.Members, func(a, b event.Member) int {
		return cmp.Or(cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.MemberID, b.MemberID))
	})
	return e
}

// assignment reads an array of topics, or subtopologies, with their partitions.
func (t *Tracker) assignment(list schema.Value) event.Lists {
	assignment := event.Lists{}
	for item := range list.All() {
		if partitions := item.Get("partitions").Int32s(); len(partitions) > 0 {
			slices.Sort(partitions)
			assignment = append(assignment, event.List{Name: cmp.Or(t.topicLabel(item), item.Get("subtopology_id").Text()), Numbers: partitions})
		}
	}
	slices.SortFunc(assignment, func(a, b event.List) int { return cmp.Compare(a.Name, b.Name) })
	return assignment
}

// classicAssignment reads a consumer's assignment, or gives nil for another's.
func (t *Tracker) classicAssignment(raw []byte) event.Lists {
	if decoded := wire.Assignment(raw); decoded.Exists() || len(raw) == 0 {
		return t.assignment(decoded.Get("topics"))
	}
	return nil
}

var groupTypes = map[kmsg.Key]string{
	kmsg.DescribeGroups: "classic", kmsg.ConsumerGroupHeartbeat: "consumer", kmsg.ConsumerGroupDescribe: "consumer",
	kmsg.ShareGroupHeartbeat: "share", kmsg.ShareGroupDescribe: "share", kmsg.StreamsGroupHeartbeat: "streams", kmsg.StreamsGroupDescribe: "streams",
}
