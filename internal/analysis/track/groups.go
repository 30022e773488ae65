package track

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/text"
)

// groups follows the members, rebalances and coordinators of groups.
type groups struct {
	all map[groupKey]*group
	// unsettled holds those that may have a rebalance to report.
	unsettled []*group
	limit     limit
}

// groupKey names what a coordinator looks after: a group or a transactional id.
type groupKey struct {
	cluster       *identity.Cluster
	name          string
	isTransaction bool
}

type group struct {
	name, protocolType, protocol string
	groupType                    event.GroupType
	generation, coordinator      event.Opt[int32]
	members                      map[string]*member
	// reasons are those given since the last rebalance.
	reasons []string
	// round is the rebalance under way, if any.
	round    *round
	lastSeen time.Time
	// listed is true once ZooKeeper has given all the members.
	listed bool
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
	latest context
	// leaderSeen is true if a classic group's leader is on the wire, so that
	// everyone's assignment will be.
	leaderSeen bool
	// complete is true once that assignment has been seen.
	complete bool
	// unowned holds the partitions given up and not yet given to another.
	unowned map[partitionKey]bool
	// rest stands in for roundTimeout, if it is set.
	rest time.Duration
}

// roundTimeout is how long a rebalance may rest before it is reported as far
// as it was seen: two heartbeats of the newer protocols, and a little more.
const roundTimeout = 12 * time.Second

func newGroups(maxGroups int) *groups {
	return &groups{all: map[groupKey]*group{}, limit: limit{max: maxGroups, what: "groups and members", flag: "--max-groups"}}
}

// get returns a group of the exchange's cluster. Past the limit it is not kept.
func (gs *groups) get(x *exchange, name string) *group {
	return gs.getKey(x, groupKey{cluster: x.cluster(), name: name})
}

func (gs *groups) getKey(x *exchange, key groupKey) *group {
	key.name = text.Name(key.name)
	g := gs.all[key]
	if g == nil {
		g = &group{name: key.name, members: map[string]*member{}}
		if gs.limit.take(&x.context) {
			gs.all[key] = g
		}
	}
	g.lastSeen = x.now
	return g
}

func (gs *groups) member(x *exchange, g *group, id string) *member {
	id = text.Name(id)
	m := g.members[id]
	if m == nil {
		m = &member{Member: event.Member{MemberID: id}}
		if gs.limit.take(&x.context) {
			g.members[id] = m
		}
	}
	m.lastSeen = x.now
	return m
}

// sender returns the member that sent the current request.
func (gs *groups) sender(x *exchange, g *group, id string) *member {
	m := gs.member(x, g, id)
	m.ClientID = x.ClientID
	if m.Host == "" {
		m.Host = x.Conn.Client.Addr().Unmap().String()
	}
	return m
}

func (gs *groups) removeMember(g *group, id string) {
	id = text.Name(id)
	if g.members[id] != nil {
		delete(g.members, id)
		gs.limit.count--
	}
}

func (gs *groups) memberLeft(x *exchange, g *group, id, reason string) {
	who := x.ClientID
	if m := g.members[id]; m != nil {
		who = cmp.Or(m.ClientID, who)
	}
	g.addReason(who+" left", reason)
	gs.removeMember(g, id)
	e := x.begin(event.MemberLeft, event.Info)
	e.ClientID = who
	e.Group = g.name
	e.GroupType = g.groupType
	e.MemberID = id
	e.Reason = reason
	x.send()
}

func (g *group) addReason(what, why string) {
	const maxReasons = 32
	if why != "" {
		what += ": " + text.Name(why)
	}
	if len(g.reasons) < maxReasons && !slices.Contains(g.reasons, what) {
		g.reasons = append(g.reasons, what)
	}
}

// advance notes progress in a group's rebalance, which it starts if need be.
func (gs *groups) advance(x *exchange, g *group) *round {
	asked := x.Request.At.Time
	if g.round == nil {
		g.round = &round{started: asked}
		gs.unsettled = append(gs.unsettled, g)
	}
	g.round.latest = x.context
	if asked.Before(g.round.started) {
		g.round.started = asked
	}
	return g.round
}

// finishRound reports the rebalance under way, if any, from where it last made progress.
func (g *group) finishRound() {
	r := g.round
	if r == nil {
		return
	}
	e := r.latest.beginGroup(event.Rebalance, event.Info, g)
	e.DurationMillis = event.Millis(max(r.latest.time.Sub(r.started), 0))
	e.Reasons = g.reasons
	e.Complete = r.complete
	r.latest.send()
	g.round = nil
	g.reasons = nil
}

// settle reports the rebalances that have rested long enough, or all of them.
func (gs *groups) settle(now time.Time, all bool) {
	for _, g := range gs.unsettled {
		if g.round != nil && (all || now.Sub(g.round.latest.time) >= cmp.Or(g.round.rest, roundTimeout)) {
			g.finishRound()
		}
	}
	gs.unsettled = slices.DeleteFunc(gs.unsettled, func(g *group) bool { return g.round == nil })
}

// forgetIdle forgets the groups and members that have been idle, and counts what is left.
func (gs *groups) forgetIdle(before time.Time) {
	maps.DeleteFunc(gs.all, func(_ groupKey, g *group) bool { return g.lastSeen.Before(before) })
	count := 0
	for _, g := range gs.all {
		maps.DeleteFunc(g.members, func(_ string, m *member) bool { return m.lastSeen.Before(before) })
		count += 1 + len(g.members)
	}
	gs.limit.recount(count)
}

func (c *context) beginGroup(kind event.Kind, level event.Level, g *group) *event.Event {
	e := c.begin(kind, level)
	e.Group = g.name
	e.GroupType = g.groupType
	e.ProtocolType = g.protocolType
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
func (x *exchange) assignment(list schema.Value) event.Lists {
	assignment := event.Lists{}
	for item := range list.All() {
		if partitions := item.Get("partitions").Int32s(); len(partitions) > 0 {
			slices.Sort(partitions)
			assignment = append(assignment, event.List{Name: cmp.Or(x.topicLabel(item), item.Get("subtopology_id").Text()), Numbers: partitions})
		}
	}
	slices.SortFunc(assignment, func(a, b event.List) int { return cmp.Compare(a.Name, b.Name) })
	return assignment
}

// classicAssignment reads a consumer's assignment, or gives nil for another's.
func (x *exchange) classicAssignment(raw []byte) event.Lists {
	if decoded := wire.Assignment(raw); decoded.Exists() || len(raw) == 0 {
		return x.assignment(decoded.Get("topics"))
	}
	return nil
}

var groupTypes = map[kmsg.Key]event.GroupType{
	kmsg.DescribeGroups: event.GroupClassic, kmsg.ConsumerGroupHeartbeat: event.GroupConsumer, kmsg.ConsumerGroupDescribe: event.GroupConsumer,
	kmsg.ShareGroupHeartbeat: event.GroupShare, kmsg.ShareGroupDescribe: event.GroupShare, kmsg.StreamsGroupHeartbeat: event.GroupStreams, kmsg.StreamsGroupDescribe: event.GroupStreams,
}
