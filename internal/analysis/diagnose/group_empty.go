package diagnose

import (
	"fmt"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

var _ = register[groupEmpty](kind{
	name: "group_empty", level: event.Warn, rank: ofClient,
	when: "A group that commits has lost its last member, and records are still being written.",
})

type groupEmpty struct{ base }

type emptyGroup struct {
	finding
	// departure is as it was then. Its time is 0 if the member only vanished.
	departure state.Departure
}

func (x *groupEmpty) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Vacated {
		return nil
	}
	group := s.Member.Group
	g := find[emptyGroup](&x.base, group.Cluster, group.Name)
	if g != nil && g.hurting() {
		return g
	}
	if slices.ContainsFunc(group.Members, func(m *state.Member) bool { return m != s.Member && m.Alive() && m.Since < s.Since+state.DetectionTime }) {
		return nil
	}
	g = openFor[emptyGroup](&x.base, group.Name, i, s)
	if s.Member.Departure.At >= s.Since-state.DetectionTime || !s.Member.Active {
		g.departure = s.Member.Departure
		g.cite(g.departure.Place)
	}
	return g
}

func (g *emptyGroup) describe() (msg, advice string) {
	how := "closed its connections without leaving, as a process does that is killed"
	switch d := g.departure; {
	case d.Evicted:
		how = "was dropped by the coordinator"
	case d.At != 0:
		how = "left" + when(d.Reason != "", " ("+d.Reason+")")
	}
	return sentences(fmt.Sprintf("The group %s lost its last member: %s %s", g.about.Group, g.client.Name(), how), "Records went on being written to "+g.about.PartitionName()+", and nobody read them"),
		"Unless the consumer was meant to stop, find out from its log why it did, and start it again. Unread records are lost once they are older than the topic's retention.ms."
}
