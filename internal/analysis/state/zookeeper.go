package state

import (
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka"
)

// A consumer that keeps its group in ZooKeeper never names that group to a broker.
// This file ties its fetches to the group by its host.

// hostedMember is a member of such a group, as its last rebalance listed it.
type hostedMember struct {
	group  *Group
	id     string
	topics []string
}

func (s *State) zooKeeperMembersListed(e *event.Event, g *Group) {
	const mostHosts, mostOnAHost = 65_536, 64
	for host := range s.hostedMembers {
		s.unhost(host, func(m hostedMember) bool { return m.group == g })
	}
	for _, listed := range e.Members {
		if others := s.hostedMembers[listed.Host]; listed.Host != "" && len(others) < mostOnAHost && !budget.Full() {
			bounded.Put(&s.hostedMembers, mostHosts, listed.Host, append(others, hostedMember{g, listed.MemberID, listed.Subscription}))
		}
	}
	for _, m := range g.Members {
		if !m.Active && s.isHosted(g, m.Client.Host) {
			m.join(s.At)
		}
	}
}

func (s *State) unhost(host string, gone func(hostedMember) bool) {
	s.hostedMembers[host] = slices.DeleteFunc(s.hostedMembers[host], gone)
	if len(s.hostedMembers[host]) == 0 {
		delete(s.hostedMembers, host)
	}
}

func (s *State) isHosted(g *Group, host string) bool {
	return slices.ContainsFunc(s.hostedMembers[host], func(m hostedMember) bool { return m.group == g })
}

// joinByHost makes a client that fetches a member of the group on its host: the one
// whose name is its client id, as by default, or else the only one with its topic.
func (s *State) joinByHost(e *event.Event, c *Conn) {
	if !e.APIKey.Is(kafka.Fetch) || len(e.Topics) == 0 || len(c.Client.Memberships) > 0 || c.Client.IsBroker {
		return
	}
	hosted := s.hostedMembers[c.Client.Host]
	at := slices.IndexFunc(hosted, func(m hostedMember) bool { return m.group.Name == c.Client.ID })
	if at < 0 && len(hosted) == 1 && len(hosted[0].group.hostedAt(c.Client.Host)) == 0 && slices.Contains(hosted[0].topics, e.Topics[0]) {
		at = 0
	}
	if at >= 0 && hosted[at].group.Cluster == c.Cluster {
		s.Member(c, hosted[at].group.Name).join(s.At)
	}
}

func (g *Group) hostedAt(host string) (members []*Member) {
	for _, m := range g.Members {
		if m.Client.Host == host && m.Active {
			members = append(members, m)
		}
	}
	return members
}

func (s *State) zooKeeperMemberLeft(e *event.Event) {
	if len(e.Members) == 0 || s.hostedMembers[e.Members[0].Host] == nil {
		return
	}
	g := s.Group(s.Cluster(e), e.Group)
	host := e.Members[0].Host
	s.unhost(host, func(m hostedMember) bool { return m.group == g && m.id == e.MemberID })
	if s.isHosted(g, host) {
		return
	}
	for _, m := range g.hostedAt(host) {
		// Its process may have gone long before its session did.
		at := s.At
		if m.Client.Conns == 0 && m.Client.Left != 0 {
			at = m.Client.Left
		}
		m.depart(e, at)
	}
}
