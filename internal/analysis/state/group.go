package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/kafka"
)

// Group is a group of consumers, or of Connect workers.
type Group struct {
	Slots
	Cluster *Cluster
	Name    string
	Type    event.GroupType
	// ProtocolType is consumer or connect, for example, and Protocol the assignor.
	ProtocolType, Protocol string
	// Members are the clients that were seen to take part, also those that left.
	Members []*Member
	// Rebalanced is the end of the last rebalance.
	Rebalanced Instant
	// InSight is true if that rebalance showed every member to be in the traffic,
	// and OutOfSight if it showed one that is not.
	InSight, OutOfSight bool
	// Commits is true if the group keeps its offsets in Kafka.
	Commits bool
	// Shed is true once it was forgotten to save memory.
	Shed bool

	listed int
	seen   Instant
}

// Member is a client's place in a group. It lasts through leaving and joining again.
type Member struct {
	Slots
	Group  *Group
	Client *Client
	// Conn is the one that it last used for the group.
	Conn *Conn
	// Topics and Assignors are what it last offered.
	Topics, Assignors                []string
	SessionTimeout, RebalanceTimeout time.Duration
	// Joined is when it was last accepted, and Heard when the coordinator last
	// heard from it without objecting.
	Joined, Heard Instant
	// ToldToRejoin is the first heartbeat that was answered with a rebalance since it
	// joined, and Troubled the last request for the group that waited or met no coordinator.
	ToldToRejoin, Troubled Instant
	// Since is when it last became active.
	Since Instant
	// Active is true from a join or a heartbeat until it leaves or is evicted.
	Active bool
	// Departure is the last time that it dropped out.
	Departure Departure
	// Returns counts the times that it joined again after that.
	Returns int
}

// Departure is a member's dropping out of its group.
type Departure struct {
	At Instant
	// Evicted is true if the coordinator dropped it. Otherwise it left.
	Evicted bool
	// Reason is what the member said. Only Java's client says anything.
	Reason string
	// Stayed is how long it had been in, and Silence how long it had sent no
	// heartbeat. Stayed is 0 if the join was not seen.
	Stayed, Silence time.Duration
	Place           Place
}

// OverranPoll reports whether the member said that it had not polled in time.
func (d Departure) OverranPoll() bool {
	return strings.Contains(d.Reason, "poll timeout") || strings.Contains(d.Reason, "max.poll.interval")
}

// IsConsumer is false for the groups that do not read partitions, such as Connect's.
func (g *Group) IsConsumer() bool { return g.ProtocolType == "" || g.ProtocolType == "consumer" }

// Size is the number of members that the group is known to have.
func (g *Group) Size() int {
	alive := 0
	for _, m := range g.Members {
		if m.Alive() {
			alive++
		}
	}
	return max(alive, g.listed)
}

// Group returns a group by its name.
func (s *State) Group(c *Cluster, name string) *Group {
	g, _ := entry(s, s.groups, nameKey{c, name}, s.Limits.Groups, "groups")
	g.Cluster = c
	g.Name = name
	g.seen = s.Now
	return g
}

// Member returns a connection's client as a member of a group.
func (s *State) Member(c *Conn, group string) *Member {
	for _, m := range c.Client.Memberships {
		if m.Group.Name == group && m.Group.Cluster == c.Cluster {
			m.Group.seen = s.Now
			return m
		}
	}
	const mostGroups, mostMembers = 64, 4096
	g := s.Group(c.Cluster, group)
	m := &Member{Group: g, Client: c.Client, Conn: c}
	if s.Room(len(c.Client.Memberships), Fixed(mostGroups), "groups of one client") && s.Room(len(g.Members), Fixed(mostMembers), "members of one group") {
		c.Client.Memberships = append(c.Client.Memberships, m)
		g.Members = append(g.Members, m)
	}
	return m
}

// IsMemberAPI is true for the requests that only a group's members send.
func IsMemberAPI(key int16) bool {
	return key == kafka.JoinGroup || key == kafka.SyncGroup || key == kafka.OffsetCommit || kafka.IsHeartbeat(key)
}

func (s *State) groupExchange(e *event.Event, c *Conn) {
	key := e.APIKey.Value
	if !IsMemberAPI(key) {
		return
	}
	m := s.Member(c, e.Group)
	m.Conn = c
	accepted := e.Outcome == event.OutcomeAnswered && len(e.Errors) == 0
	if key != kafka.OffsetCommit && len(e.Topics) > 0 && !slices.Equal(m.Topics, e.Topics) {
		m.Topics = slices.Clone(e.Topics)
	}
	m.RebalanceTimeout = cmp.Or(max(Millis(e.RebalanceTimeoutMillis), 0), m.RebalanceTimeout)
	switch {
	case key == kafka.JoinGroup:
		m.offer(e)
	case key == kafka.OffsetCommit:
		m.Group.Commits = m.Group.Commits || accepted
	case !accepted || e.Generation.Value < 0:
	case key == kafka.SyncGroup, key != kafka.Heartbeat && e.Generation.Is(0):
		m.join(s.At)
	default:
		m.activate(s.At)
	}
	switch {
	case accepted:
		m.Heard = s.At
	case slices.Contains(e.Errors, kafka.ErrorName(kafka.RebalanceInProgress)):
		m.Heard = s.At
		m.ToldToRejoin = cmp.Or(m.ToldToRejoin, s.At)
	case e.Outcome != event.OutcomeAnswered:
		m.Troubled = s.Now
	}
}

func (m *Member) offer(e *event.Event) {
	m.SessionTimeout = Millis(e.SessionTimeoutMillis)
	m.Assignors = slices.Clone(e.Protocols)
	m.Group.ProtocolType = cmp.Or(m.Group.ProtocolType, e.ProtocolType)
	m.Client.Library = cmp.Or(m.Client.Library, identity.LibraryOfAssignors(e.Protocols))
}

func (m *Member) join(at Instant) {
	if m.Departure.At > m.Joined {
		m.Returns++
	}
	m.Joined = at
	m.ToldToRejoin = 0
	m.activate(at)
}

func (m *Member) activate(at Instant) {
	if !m.Active {
		m.Since = at
	}
	m.Active = true
}

func (m *Member) depart(e *event.Event, at Instant) {
	m.Active = false
	m.Departure = Departure{At: at, Reason: e.Reason, Evicted: e.Kind != event.MemberLeft, Place: PlaceOf(e)}
	if m.Joined != 0 {
		m.Departure.Stayed = at - m.Joined
	}
	if m.Heard != 0 {
		m.Departure.Silence = at - m.Heard
	}
}

func (s *State) memberLeft(e *event.Event, c *Conn) {
	if e.Source == event.SourceZooKeeper {
		s.zooKeeperMemberLeft(e)
		return
	}
	// An admin tool can remove another client's member.
	if e.ClientID == c.Client.ID {
		s.Member(c, e.Group).depart(e, s.At)
	}
}

func (s *State) evicted(e *event.Event, c *Conn) {
	if !IsMemberAPI(e.APIKey.Value) {
		return
	}
	// A commit that crosses a rebalance is refused for its generation, and no more.
	crossed := e.APIKey.Is(kafka.OffsetCommit) && e.ErrorCode.Is(kafka.IllegalGeneration)
	if m := s.Member(c, e.Group); m.Active && !crossed {
		m.depart(e, s.At)
	}
}

func (s *State) membersListed(e *event.Event) {
	g := s.Group(s.Cluster(e), e.Group)
	g.Type = cmp.Or(e.GroupType, g.Type)
	g.Protocol = cmp.Or(e.Protocol, g.Protocol)
	g.ProtocolType = cmp.Or(e.ProtocolType, g.ProtocolType)
	if g.Type == event.GroupZooKeeper {
		g.Commits = true
		s.zooKeeperMembersListed(e, g)
	}
	if e.Kind != event.Rebalance {
		return
	}
	g.Rebalanced = s.At
	g.listed = len(e.Members)
	g.OutOfSight = slices.ContainsFunc(e.Members, func(m event.Member) bool { return m.Host == "" })
	g.InSight = e.Complete && !g.OutOfSight
}

// Listed returns the member that an entry of a rebalance stands for, or nil if
// it is not in the traffic.
func (g *Group) Listed(listed *event.Member) *Member {
	for _, m := range g.Members {
		isNamed := m.Client.ID == listed.ClientID || g.Type == event.GroupZooKeeper && m.Active
		if isNamed && m.Client.Host == listed.Host {
			return m
		}
	}
	return nil
}

// Alive reports whether the member is in the group, and its process still there.
func (m *Member) Alive() bool {
	return m.Active && (m.Client.Conns > 0 || m.Client.Unwatched > m.Client.Left)
}

func (s *State) sweepGroups() {
	maps.DeleteFunc(s.groups, func(_ nameKey, g *Group) bool {
		g.Members = slices.DeleteFunc(g.Members, func(m *Member) bool { return m.Client.Forgotten })
		g.Shed = g.seen < s.shedBefore
		return s.expendable(g.seen)
	})
	for _, c := range s.clients {
		c.Memberships = slices.DeleteFunc(c.Memberships, func(m *Member) bool { return s.expendable(m.Group.seen) })
	}
}

// IsCooperative is true if a partition changes hands in two rounds, while the others are read on.
func (g *Group) IsCooperative() bool {
	return strings.Contains(g.Protocol, "cooperative") || g.Protocol == "stream" || g.Type != "" && g.Type != event.GroupClassic
}
