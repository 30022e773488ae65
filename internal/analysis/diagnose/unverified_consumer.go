package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// A consumer that was stuck before the capture began cannot be told from one with
// nothing to do. Saying nothing would read as an all-clear.
var _ = register[unverifiedConsumer](kind{
	name: "unverified_consumer", level: event.Info,
	when: "A member that joined before the capture sends heartbeats for 15 s and never fetches, or gets records and never commits. It may be stuck, and the traffic cannot tell.",
	apis: []int16{kafka.Heartbeat, kafka.ConsumerGroupHeartbeat},
})

// unverifiedAfter is three of the usual intervals between commits.
const unverifiedAfter = 15 * time.Second

type unverifiedConsumer struct{ base }

type unverified struct {
	finding
	members []*state.Member
	fetches bool
}

// notedUnverified is true once a member is in a finding.
var notedUnverified = state.NewSlot[*state.Member, bool]()

func (x *unverifiedConsumer) observe(e *event.Event, c *state.Conn) {
	if e.Group == "" || len(e.Errors) > 0 {
		return
	}
	m := x.Member(c, e.Group)
	if m.Joined != 0 || !m.Active || x.At-m.Since < unverifiedAfter || !m.Group.IsConsumer() || !x.SawAll(c.Client, m.Since) {
		return
	}
	activity := x.ledger.Activity(c.Client)
	fetches := activity.FirstDelivery != 0 && x.At-activity.FirstDelivery >= unverifiedAfter
	if activity.Commits || m.Group.Commits && activity.Fetches || activity.Fetches && !fetches {
		return
	}
	u := open[unverified](&x.base, fmt.Sprint(fetches), e)
	u.span(m.Since, x.At)
	if noted := notedUnverified.Of(m); !*noted {
		*noted = true
		u.count++
		u.cite(state.PlaceOf(e))
		u.clients.add(c.Client.Name())
		u.members = append(u.members, m)[:min(u.count, maxParts)]
	}
	u.fetches = fetches
	u.likely = true
	u.leaveOutBroker()
	if slices.ContainsFunc(u.members, func(other *state.Member) bool { return other.Group.Name != u.about.Group }) {
		u.about = event.Subject{}
	}
}

func (u *unverified) review() {
	if u.count > 0 {
		u.raise()
	}
	u.finding.review()
}

func (u *unverified) describe() (msg, advice string) {
	who := u.clients.String() + when(u.clients.more, " ("+text.Counted(u.count, "member")+")")
	advice = "Run kafka-consumer-groups --describe twice, and see whether the group's offsets move."
	if u.fetches {
		return sentences(fmt.Sprintf("%s got records for %s and committed none", who, text.Duration(u.last-u.first)),
			"That is normal for a consumer that commits seldom or never. It is also how one looks that was stuck before the capture began, while its library fetches ahead"), advice
	}
	return sentences(fmt.Sprintf("%s sent heartbeats for %s and never fetched", who, text.Duration(u.last-u.first)),
		"That is normal for a member without partitions, or one whose leaders are not in the capture. It is also how one looks that was stuck before the capture began"), advice
}
