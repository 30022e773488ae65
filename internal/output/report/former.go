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
	listed := map[*Group]map[string]bool{}
	// The first word of a member's leaving is the one with the reason.
	listOnce := func(g *Group, m FormerMember) {
		if listed[g] == nil {
			listed[g] = map[string]bool{}
			for _, current := range g.Members {
				listed[g][current.MemberID] = true
			}
		}
		if !listed[g][m.MemberID] {
			listed[g][m.MemberID] = true
			m.Assignment = b.nameAssignment(m.Assignment)
			g.FormerMembers = append(g.FormerMembers, m)
		}
	}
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
			listOnce(g, FormerMember{leaver, change.time, change.why})
			continue
		}
		staying := memberIDs(change.members)
		for _, m := range present[g] {
			if !staying[m.MemberID] {
				listOnce(g, FormerMember{Member: m, LeftAt: change.time.Add(-change.took)})
			}
		}
		present[g] = change.members
	}
}

func memberIDs(members []event.Member) map[string]bool {
	ids := make(map[string]bool, len(members))
	for _, m := range members {
		ids[m.MemberID] = true
	}
	return ids
}
