package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[cannotJoin](kind{
	name: "cannot_join", level: event.Error, rank: ofPartition,
	when:   "A group refuses or fences a member, or the member gives up waiting for it again and again.",
	events: []event.Kind{event.ConnectionClose, event.APIError},
})

type cannotJoin struct{ base }

type failedJoin struct {
	finding
	member *state.Member
	// abandoned counts the joins that the client gave up, the last after patience.
	abandoned abandonedJoins
}

type abandonedJoins struct {
	count int64
	after time.Duration
	last  state.Instant
}

var abandonedJoinsOf = state.NewSlot[*state.Client, abandonedJoins]()

func (x *cannotJoin) observe(e *event.Event, c *state.Conn) {
	// A static member that is fenced stops for good, whichever request finds it out.
	if e.ErrorCode.Is(kafka.FencedInstanceID) && e.Group != "" {
		j := open[failedJoin](&x.base, fmt.Sprint(e.Group, " ", kafka.FencedInstanceID), e)
		j.noteClient(e)
		j.about = event.Subject{Group: e.Group}
		j.member = x.Member(c, e.Group)
		j.raise()
	}
	if e.ClosedBy != event.PartyClient || c.Waiting.Sent == 0 || !c.Waiting.API.Is(kafka.JoinGroup) || x.At-c.Waiting.Sent < time.Second {
		return
	}
	joins := abandonedJoinsOf.Of(c.Client)
	if x.At-joins.last > x.kind.quiet {
		joins.count = 0
	}
	joins.count++
	joins.after = x.At - c.Waiting.Sent
	joins.last = x.At
}

func refusesMember(code int16) bool {
	return kafka.IsFinalForMember(code) || code == kafka.UnreleasedInstanceID
}

func (x *cannotJoin) explain(i *progress.Impact, s *progress.Sign) incident {
	if i.Group != nil && s.Symptom >= progress.NotFetching && s.Symptom <= progress.Vacated {
		if j := find[failedJoin](&x.base, i.Group.Cluster, fmt.Sprint(i.Group.Name, " ", kafka.FencedInstanceID)); j != nil && j.client == i.Client {
			return j
		}
	}
	joins := abandonedJoinsOf.Value(i.Client)
	// A coordinator that answers nobody is the broker's trouble.
	givesUp := s.Symptom == progress.Joining && joins.count > 1 && joins.last >= i.First && joins.after < s.Member.RebalanceTimeout
	if !givesUp && (!s.IsRefusal(refusesMember) || s.Member == nil) {
		return nil
	}
	j := openFor[failedJoin](&x.base, fmt.Sprint(s.Member.Group.Name, " ", s.Code), i, s)
	j.member = s.Member
	j.abandoned = joins
	j.count = choose(givesUp, joins.count, s.Count)
	j.clients.add(i.Client.Name())
	return j
}

func (j *failedJoin) describe() (msg, advice string) {
	m := j.member
	library := j.library()
	what := fmt.Sprintf("%s cannot join the group %s", j.clients, m.Group.Name)
	code := j.problem.ErrorCode.Value
	switch code {
	case 0:
		return sentences(
				fmt.Sprintf("%s: it gave up JoinGroup after %s, %s, though it asked for a rebalance timeout of %s", what, text.Duration(j.abandoned.after), times(j.count), text.Duration(m.RebalanceTimeout)),
				"The coordinator may wait that long for the other members"),
			"Raise " + library.name(requestTimeout) + " above the rebalance timeout, and any timeout that the application or a proxy puts on the connection."
	case kafka.InconsistentGroupProtocol:
		return sentences(what+", since it has no assignor in common with it", j.assignors()),
			"Give " + library.name(assignors) + " one that all members have. To change assignors, first roll out a list with both the old and the new."
	case kafka.InvalidSessionTimeout:
		return sentences(what + ": the broker does not allow its session timeout of " + text.Duration(m.SessionTimeout)),
			"Keep " + library.name(sessionTimeout) + " between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms."
	case kafka.GroupMaxSizeReached:
		return sentences(what + ", which is full"), "Stop other members, or raise the broker's group.max.size (group.consumer.max.size for the new group protocol)."
	case kafka.FencedInstanceID, kafka.UnreleasedInstanceID:
		return sentences(fmt.Sprintf("%s was shut out of the group %s (%s): another member has the same static id", j.clients, m.Group.Name, j.problem.Error), j.brokerSaid()), "Give each running instance its own value of " + library.name(instanceID) + "."
	case kafka.UnsupportedAssignor:
		return sentences(what+": the broker lacks the assignor that it asks for", j.brokerSaid()), "Ask for one of the broker's group.consumer.assignors."
	}
	return sentences(what+": "+errorWithMeaning(code), j.brokerSaid()), "Give the consumer a group id that is not empty."
}

func (j *failedJoin) assignors() string {
	group := j.member.Group
	var others []string
	for _, m := range group.Members {
		if m != j.member && m.Active {
			others = m.Assignors
		}
	}
	theirs := cmp.Or(enumerate(others...), group.Protocol)
	return "It offers " + enumerate(j.member.Assignors...) + choose(theirs != "", ", and the group uses "+theirs, ". kafka-consumer-groups --describe --state shows the group's")
}
