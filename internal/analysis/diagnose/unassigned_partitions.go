package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[unassignedPartitions](kind{
	name: "unassigned_partitions", level: event.Warn, rank: lastResort,
	when: "A group has members, and none of them owns a partition that it subscribes to.",
})

type unassignedPartitions struct{ base }

type unowned struct {
	finding
	partitions names
	// wholeTopic is true if the group has no partition of the topic, and added if
	// the partition is newer than the assignment.
	wholeTopic, added bool
	// keptFor is the session timeout of a member that went away without leaving.
	keptFor time.Duration
}

func (x *unassignedPartitions) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Unassigned && s.Symptom != progress.Vacated {
		return nil
	}
	group := s.Member.Group
	u := openFor[unowned](&x.base, fmt.Sprint(group.Name, " ", s.Symptom), i, s)
	topic := s.Partition.Topic
	u.wholeTopic = !slices.ContainsFunc(topic.Partitions, func(p *state.Partition) bool { return !slices.Contains(i.Partitions, p) })
	u.added = u.added || s.Partition.Listed > group.Rebalanced && topic.Described <= group.Rebalanced
	if s.Symptom == progress.Vacated && s.Member.Active {
		u.keptFor = s.Member.SessionTimeout
	}
	for _, p := range i.Partitions {
		u.partitions.add(p.Name())
	}
	return u
}

func (u *unowned) describe() (msg, advice string) {
	group := u.about.Group
	switch {
	case u.sign.Symptom == progress.Vacated:
		return sentences(fmt.Sprintf("%s went away, and meanwhile no other member of %s took over %s", u.client.Name(), group, u.partitions),
				when(u.keptFor > 0, "It did not leave the group, which keeps a member's partitions for its session timeout of "+text.Duration(u.keptFor))),
			"A group waits for a member that did not leave until its session times out. Close consumers when they stop, or lower " + u.library().sessionTimeoutIn(u.sign.Member.Group) + "."
	case u.added:
		return sentences(fmt.Sprintf("Nobody in the group %s owns %s: it was added after the group last rebalanced", group, u.partitions)),
			"The group's leader has not noticed the new partitions. Restart a member to force a rebalance, and lower " + u.library().name(metadataAge) + "."
	}
	what := choose(u.wholeTopic, "the subscribed topic "+u.sign.Partition.Topic.Label(), u.partitions.String()+", which it subscribes to")
	return sentences(fmt.Sprintf("Nobody in the group %s owns %s: the last rebalance gave it to no member", group, what)),
		"Give all members of the group the same subscription, or use one group for each. Some assignors consider only the topics of the group's leader. Then restart a member to force a rebalance."
}
