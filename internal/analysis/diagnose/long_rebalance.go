package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[longRebalance](kind{
	name: "long_rebalance", level: event.Warn, rank: lastResort,
	when: "A member reads nothing for 5 s, or a new one for 10 s, while it waits for its group to rebalance.",
})

type longRebalance struct{ base }

type slowRebalance struct {
	finding
	// late are the members that had not asked to join, and gone those that had vanished.
	late, gone names
	longest    time.Duration
}

func (x *longRebalance) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Joining || s.Length < noticeableStall {
		return nil
	}
	group := s.Member.Group
	r := openFor[slowRebalance](&x.base, group.Name, i, s)
	r.about = event.Subject{Group: group.Name}
	r.follows(x.findingOf(event.FindingRebalanceStorm, group.Cluster, group.Name))
	r.longest = max(r.longest, s.Length)
	m := s.Member
	switch asked := m.Conn.Waiting.Sent; {
	case i.Over:
	case asked != 0 && x.Now-asked >= s.Length/3:
		r.noteLate(group, i.First)
	case asked == 0 && m.Heard > max(m.Joined, s.Since)+time.Second:
		// It sends heartbeats, and has itself not asked to join.
		r.late = names{}
		r.late.add(m.Client.Name())
	}
	return r
}

func (r *slowRebalance) noteLate(g *state.Group, since state.Instant) {
	var late, gone names
	for _, m := range g.Members {
		waiting := m.Conn.Waiting
		joining := waiting.Sent != 0 && (waiting.API.Is(kafka.JoinGroup) || waiting.API.Is(kafka.SyncGroup))
		switch {
		case joining || !m.Active || m.Joined > since:
		case m.Alive() && r.d.Now-m.Heard < missedHeartbeats:
			late.add(m.Client.Name())
		case m.Heard > since-m.SessionTimeout:
			gone.add(m.Client.Name())
		}
	}
	// The group waits for whoever is the last.
	if !late.empty() || !gone.empty() {
		r.late = late
		r.gone = gone
	}
}

func (r *slowRebalance) describe() (msg, advice string) {
	what := fmt.Sprintf("The group %s took %s to rebalance", r.about.Group, text.Duration(r.longest))
	switch {
	case !r.gone.empty():
		return sentences(what, "It waited for "+r.gone.String()+", which had gone silent without leaving: it was killed or frozen"),
			"Close consumers when they stop, so that they leave the group. After a crash the group waits for " + r.library().sessionTimeoutIn(r.sign.Member.Group) + "."
	case !r.late.empty():
		return sentences(what, "It waited for "+r.late.String()+" to join again"),
			sentences("A member joins only between two polls. Make "+r.late.String()+" poll more often",
				when(!r.sign.Member.Group.IsCooperative(), "With a cooperative assignor the others keep reading meanwhile"))
	}
	return sentences(what, "The member that it waited for is not in the traffic"),
		"A group waits for each member that is busy, or has died without leaving. The coordinator's log names it."
}
