package progress

import (
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// unassignedThreshold applies where no record is known to wait. It is several
// times what the two rounds of a cooperative rebalance take.
const unassignedThreshold = 15 * time.Second

// assignment is what a group's rebalances say of a position.
type assignment struct {
	// given is true if a rebalance gave it to its account, at givenAt.
	given   bool
	givenAt state.Instant
	round   int
	// unassigned is true if the group subscribes to it and gave it to nobody, and
	// added if it was made after the group had last rebalanced.
	unassigned, added bool
	// elsewhere is true while it may be read out of sight, and interrupted until
	// the first fetch after that.
	elsewhere, interrupted bool
	// private is true for a reader that only shares a member's client id.
	private bool
	// usualGap is the reader's time between commits before they stopped.
	usualGap time.Duration
	place    state.Place
}

// groupBook holds a group's positions.
type groupBook struct {
	group      *state.Group
	positionOf map[*state.Partition]*position
	// positions are in the order in which they were made.
	positions []*position
	round     int
	// subscribed is as of the last rebalance that was seen whole.
	subscribed []subscription
	// reviewed is true while it is among the ledger's groups.
	reviewed bool
	// unsettled is until when a change in a newer protocol's group may still be unreported.
	unsettled state.Instant
}

type subscription struct {
	topic *state.Topic
	// member is the first in sight that subscribes.
	member *state.Member
	// checked counts the topic's partitions that were looked at.
	checked int
}

var bookOf = state.NewSlot[*state.Group, groupBook]()

func (l *Ledger) book(g *state.Group) *groupBook {
	b := bookOf.Of(g)
	if b.group == nil {
		b.group = g
		b.positionOf = map[*state.Partition]*position{}
	}
	return b
}

func (b *groupBook) put(p *position) {
	b.positionOf[p.partition] = p
	b.positions = append(b.positions, p)
}

func (l *Ledger) groupPosition(g *state.Group, partition *state.Partition) *position {
	b := l.book(g)
	p := b.positionOf[partition]
	if p == nil || p.retired {
		p = l.newPosition(partition)
		p.group = g
		if !p.retired {
			b.put(p)
		}
	}
	return p
}

func (l *Ledger) rebalanced(e *event.Event) {
	cluster := l.state.Cluster(e)
	g := l.state.Group(cluster, e.Group)
	if !g.IsConsumer() || e.GroupType == event.GroupShare || e.GroupType == event.GroupStreams {
		return
	}
	b := l.book(g)
	b.round++
	b.unsettled = 0
	var told []*state.Member
	for i := range e.Members {
		listed := &e.Members[i]
		m := g.Listed(listed)
		if listed.Assignment != nil {
			told = append(told, m)
		}
		for _, list := range listed.Assignment {
			topic := l.state.Topic(cluster, list.Name, "")
			for _, index := range list.Numbers {
				l.assign(l.groupPosition(g, l.state.Partition(topic, index)), m, b.round)
			}
		}
	}
	l.subscribe(b, e)
	b.positions = slices.DeleteFunc(b.positions, func(p *position) bool { return p.retired })
	for _, p := range b.positions {
		if p.round != b.round && (e.Complete || slices.Contains(told, p.member)) {
			l.revoke(b, p, e.Complete)
		}
	}
}

func (l *Ledger) assign(p *position, m *state.Member, round int) {
	p.round = round
	p.unassigned = false
	if m == nil {
		l.loseSight(p)
		return
	}
	if p.member != m && p.stall.open() && p.stall.impact == nil {
		p.stall.dismiss()
	}
	l.handTo(p, l.account(m.Client))
	p.member = m
	p.given = true
	p.givenAt = l.state.At
	p.elsewhere = false
}

// loseSight is for a position that passes to a member whose traffic is not seen.
func (l *Ledger) loseSight(p *position) {
	l.recover(p.stall, l.state.At)
	l.end(p.commitStall)
	l.end(p.repeating)
	p.account = nil
	p.member = nil
	p.given = false
	p.elsewhere = true
	p.interrupted = true
	p.next = event.Opt[int64]{}
	p.committed = event.Opt[int64]{}
}

func (l *Ledger) revoke(b *groupBook, p *position, complete bool) {
	at := slices.IndexFunc(b.subscribed, func(s subscription) bool { return s.topic == p.partition.Topic })
	h := p.stall
	switch {
	case h.open() && h.latest != nil && h.latest.IsRefusal(kafka.IsUnknownTopic) && l.state.Now-h.until < insistence:
		// Nobody has got it: the topic is missing, and the reader goes on asking for it.
	case !complete:
		l.loseSight(p)
	case at < 0:
		l.retire(p)
	default:
		l.leaveUnassigned(p, b.subscribed[at].member)
	}
}

func (l *Ledger) leaveUnassigned(p *position, subscriber *state.Member) {
	if !p.unassigned {
		p.givenAt = l.state.At
	}
	l.handTo(p, l.account(subscriber.Client))
	p.member = subscriber
	p.unassigned = true
	p.given = false
	p.elsewhere = false
}

func (l *Ledger) subscribe(b *groupBook, e *event.Event) {
	g := b.group
	b.subscribed = nil
	if !e.Complete {
		return
	}
	var anyone *state.Member
	for i := range e.Members {
		if m := g.Listed(&e.Members[i]); m != nil && anyone == nil {
			anyone = m
		}
	}
	seen := map[string]int{}
	for i := range e.Members {
		m := g.Listed(&e.Members[i])
		for _, name := range e.Members[i].Subscription {
			at, known := seen[name]
			switch {
			case anyone == nil:
			case !known:
				seen[name] = len(b.subscribed)
				b.subscribed = append(b.subscribed, subscription{topic: l.state.Topic(g.Cluster, name, ""), member: m})
			case b.subscribed[at].member == nil:
				b.subscribed[at].member = m
			}
		}
	}
	for i := range b.subscribed {
		if b.subscribed[i].member == nil {
			b.subscribed[i].member = anyone
		}
	}
	if len(b.subscribed) > 0 && !b.reviewed {
		b.reviewed = true
		l.groups = append(l.groups, b)
	}
}

// reviewGroups finds the partitions of subscribed topics that have no position.
func (l *Ledger) reviewGroups() {
	l.groups = slices.DeleteFunc(l.groups, func(b *groupBook) bool {
		b.reviewed = len(b.subscribed) > 0 && len(b.group.Members) > 0
		return !b.reviewed
	})
	for _, b := range l.groups {
		for i := range b.subscribed {
			s := &b.subscribed[i]
			for _, partition := range s.topic.Partitions[s.checked:] {
				if p := b.positionOf[partition]; p == nil || p.retired {
					p = l.groupPosition(b.group, partition)
					l.leaveUnassigned(p, s.member)
					p.added = partition.Listed == 0 || partition.Listed > b.group.Rebalanced
				}
			}
			s.checked = len(s.topic.Partitions)
		}
	}
}

// isVacated reports whether the member that read the position has left, or its process has gone.
func (p *position) isVacated() bool {
	m := p.member
	if m == nil {
		return false
	}
	client := m.Client
	left := m.Departure.At != 0 && !m.Active
	return left || client.Conns == 0 && client.Left > max(client.Unwatched, client.Dropped)
}

// vacatedAt is when it was vacated.
func (p *position) vacatedAt() state.Instant {
	if m := p.member; !m.Active && m.Departure.At != 0 {
		return m.Departure.At
	}
	return p.member.Client.Left
}

// allInSight reports whether nobody out of sight can have taken a position over.
func (l *Ledger) allInSight(p *position) bool {
	g := p.group
	if g == nil || g.OutOfSight {
		return false
	}
	if g.InSight {
		return true
	}
	// A member that had every partition of its topic had no partner.
	topic := p.partition.Topic
	b := l.book(g)
	return !slices.ContainsFunc(topic.Partitions, func(other *state.Partition) bool {
		sibling := b.positionOf[other]
		return sibling == nil || sibling.account == nil
	})
}

// isThrowaway is true for a group that nobody will come back to.
func isThrowaway(g *state.Group) bool {
	return !g.Commits || strings.HasPrefix(g.Name, "console-consumer-") || strings.HasPrefix(g.Name, "perf-consumer-")
}
