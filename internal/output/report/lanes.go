package report

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// historyBytes is about what the groups' past may hold on to.
const historyBytes = 4 << 20

// history is the latest changes of membership, in all groups together.
type history struct {
	changes   []*membershipChange
	bytes     int
	forgotten int64
}

type membershipChange struct {
	group      serial
	kind       event.Kind
	time       time.Time
	took       time.Duration
	generation event.Opt[int32]
	members    []event.Member
	reasons    []string
	// These are for a member that left.
	leaver, leaverClientID, why string
	bytes                       int
}

func (h *history) add(group serial, e *event.Event) {
	const changeBytes, memberBytes, listBytes = 200, 120, 48
	change := &membershipChange{
		group: group, kind: e.Kind, time: e.Time.UTC(), generation: e.Generation, members: e.Members, reasons: e.Reasons,
		leaver: e.MemberID, leaverClientID: clip(e.ClientID), why: e.Reason,
		took:  time.Duration(min(max(e.DurationMillis.Value, 0), float64(24*time.Hour/time.Millisecond)) * float64(time.Millisecond)),
		bytes: changeBytes + len(e.MemberID) + len(e.Reason),
	}
	for _, m := range e.Members {
		change.bytes += memberBytes + len(m.MemberID) + listBytes*len(m.Subscription)
		for _, list := range m.Assignment {
			change.bytes += listBytes + 4*len(list.Numbers)
		}
	}
	for _, reason := range e.Reasons {
		change.bytes += len(reason)
	}
	for h.bytes += change.bytes; h.bytes > historyBytes && len(h.changes) > 0; h.forgotten++ {
		h.bytes -= h.changes[0].bytes
		h.changes[0] = nil
		h.changes = h.changes[1:]
	}
	h.changes = append(h.changes, change)
}

// laneLayout gives each of a group's members a lane. One that comes back under
// a new member id gets the lane that its client left.
type laneLayout struct {
	group *Group
	// occupied is by member id, and free by name.
	occupied map[string]*Lane
	free     map[string][]*Lane
}

func (b *builder) buildLanes(groupAt map[serial]*Group) {
	layouts := map[*Group]*laneLayout{}
	for _, change := range b.memberships {
		g := groupAt[change.group]
		if g == nil {
			continue
		}
		if layouts[g] == nil {
			layouts[g] = &laneLayout{group: g, occupied: map[string]*Lane{}, free: map[string][]*Lane{}}
		}
		if change.kind == event.MemberLeft {
			if span := layouts[g].vacate(change.leaver, change.time); span != nil {
				span.Left = true
				span.Reason = change.why
			}
			continue
		}
		if change.kind == event.Rebalance {
			g.Rounds = append(g.Rounds, Round{change.time.Add(-change.took), change.time, change.generation, change.reasons})
		}
		b.placeMembers(layouts[g], change)
	}
	for g := range layouts {
		slices.SortStableFunc(g.Lanes, func(x, y *Lane) int { return cmp.Compare(x.Name, y.Name) })
	}
}

func (l *laneLayout) vacate(member string, at time.Time) *Span {
	lane := l.occupied[member]
	if lane == nil {
		return nil
	}
	delete(l.occupied, member)
	l.free[lane.Name] = append(l.free[lane.Name], lane)
	return lane.end(at)
}

func (l *Lane) end(at time.Time) *Span {
	span := &l.Spans[len(l.Spans)-1]
	span.Last = at
	if at.Before(span.First) {
		span.Last = span.First
	}
	return span
}

// placeMembers makes the lanes agree with a new list of members.
func (b *builder) placeMembers(l *laneLayout, change *membershipChange) {
	staying := memberIDs(change.members)
	var missing []string
	for id := range l.occupied {
		if !staying[id] {
			missing = append(missing, id)
		}
	}
	began := change.time.Add(-change.took)
	for _, id := range sortedSet(missing) {
		l.vacate(id, began)
	}
	for _, m := range change.members {
		span := Span{First: change.time, Last: b.Summary.Last.UTC(), Generation: change.generation, Owns: owned(b.nameAssignment(m.Assignment))}
		lane := l.occupied[m.MemberID]
		name := cmp.Or(m.InstanceID, m.ClientID, m.MemberID)
		switch free := l.free[name]; {
		case lane != nil:
			if last := lane.Spans[len(lane.Spans)-1]; change.kind != event.Rebalance && (span.Owns == "" || span.Owns == last.Owns) {
				continue
			}
			lane.end(change.time)
		case len(free) > 0:
			lane = free[0]
			l.free[name] = free[1:]
		default:
			lane = &Lane{Name: name}
			l.group.Lanes = append(l.group.Lanes, lane)
		}
		lane.Spans = append(lane.Spans, span)
		l.occupied[m.MemberID] = lane
	}
}

// owned puts an assignment into words.
func owned(assignment event.Lists) string {
	if assignment != nil && len(assignment) == 0 {
		return "nothing"
	}
	var topics []string
	for _, list := range assignment {
		topics = append(topics, list.Name+" "+text.Numbers(list.Numbers))
	}
	return text.Listed(topics, 4)
}
