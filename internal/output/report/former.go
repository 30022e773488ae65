package report

import (
	"slices"
	"time"

	"kafkatap/decode/event"
)

// FormerMember was in a group, but not in its last generation.
type FormerMember struct {
	event.Member
	// LeftAt is when it said so, or else when the rebalance without it began.
	LeftAt time.Time `json:"left_at"`
	Reason string    `json:"reason,omitzero"`
}

// buildFormerMembers goes through the history of each group.
func (b *builder) buildFormerMembers(groupAt map[serial]*Group) {
	present := map[*Group][]event.Member{}
	for _, change := range b.memberships {
		g := groupAt[change.group]
		if g == nil {
			continue
		}
		if change.kind == event.MemberLeft {
			leaver := event.Member{MemberID: change.leaver, ClientID: change.leaverClientID}
			if i := slices.IndexFunc(present[g], func(m event.Member) bool { return m.MemberID == leaver.MemberID }); i >= 0 {
				leaver = present[g][i]
			}
			g.FormerMembers = append(g.FormerMembers, FormerMember{leaver, change.time, change.why})
			continue
		}
		staying := memberIDs(change.members)
		for _, m := range present[g] {
			if !staying[m.MemberID] {
				g.FormerMembers = append(g.FormerMembers, FormerMember{Member: m, LeftAt: change.time.Add(-change.took)})
			}
		}
		present[g] = change.members
	}
	for _, g := range b.Groups {
		b.listOnce(g)
	}
}

// listOnce keeps the first word of each member's leaving, which has the reason.
func (b *builder) listOnce(g *Group) {
	listed := map[string]bool{}
	for _, m := range g.Members {
		listed[m.MemberID] = true
	}
	all := g.FormerMembers
	g.FormerMembers = nil
	for _, m := range all {
		if !listed[m.MemberID] {
			listed[m.MemberID] = true
			m.Assignment = b.nameAssignment(m.Assignment)
			g.FormerMembers = append(g.FormerMembers, m)
		}
	}
}

func memberIDs(members []event.Member) map[string]bool {
	ids := make(map[string]bool, len(members))
	for _, m := range members {
		ids[m.MemberID] = true
	}
	return ids
}
