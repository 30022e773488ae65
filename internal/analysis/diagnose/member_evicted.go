package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// The quiet time is just above the default poll interval.
var _ = register[memberEvicted](kind{
	name: "member_evicted", level: event.Warn, rank: ofPartition, quiet: 6 * time.Minute,
	when:   "A member drops out of its group because it polled or sent heartbeats too late.",
	events: []event.Kind{event.MemberLeft, event.APIError},
})

// missedHeartbeats is more than two of the usual intervals.
const missedHeartbeats = 7 * time.Second

type memberEvicted struct{ base }

// lapse is why a member dropped out.
type lapse uint8

const (
	noLapse lapse = iota
	// saidSo is a member that gave its poll timeout as the reason, and leftOnTime one
	// that left without a reason when that timeout had passed.
	saidSo
	leftOnTime
	noHeartbeat
	didNotRejoin
)

type eviction struct {
	finding
	member    *state.Member
	departure state.Departure
	lapse     lapse
}

func (x *memberEvicted) observe(e *event.Event, c *state.Conn) {
	if e.Group == "" || e.Source == event.SourceZooKeeper || e.Kind == event.APIError && (!kafka.IsEviction(e.ErrorCode.Value) || !state.IsMemberAPI(e.APIKey.Value)) {
		return
	}
	m := x.Member(c, e.Group)
	if m.Departure.Place != state.PlaceOf(e) || m.Departure.At != x.At {
		return
	}
	why := x.lapseOf(m)
	if why == noLapse {
		return
	}
	v := open[eviction](&x.base, e.Group, e)
	if v.departure.At == x.At {
		return
	}
	v.noteClient(e)
	v.leaveOutBroker()
	v.about = event.Subject{Group: e.Group}
	v.member = m
	v.departure = m.Departure
	v.lapse = why
	v.likely = why == leftOnTime || why == didNotRejoin
}

func (x *memberEvicted) lapseOf(m *state.Member) lapse {
	d := m.Departure
	about := func(timeout time.Duration) time.Duration { return timeout * 9 / 10 }
	switch {
	case d.OverranPoll():
		return saidSo
	case !d.Evicted:
		// Java's client would have said so, and most others have no such timeout.
		mayOverrun := m.Client.Library != identity.Java && d.Reason == ""
		return choose(mayOverrun && (d.Stayed == 0 || d.Stayed >= about(m.RebalanceTimeout)), leftOnTime, noLapse)
	case x.wasCutOff(m):
		return noLapse
	case d.Silence >= about(m.SessionTimeout) && (m.SessionTimeout > 0 || d.Silence >= 2*state.DetectionTime):
		return noHeartbeat
	case m.ToldToRejoin != 0 && m.RebalanceTimeout > 0 && x.At-m.ToldToRejoin >= about(m.RebalanceTimeout):
		return didNotRejoin
	}
	return noLapse
}

// wasCutOff reports whether a member's silence may not have been its own doing.
func (x *memberEvicted) wasCutOff(m *state.Member) bool {
	c := m.Group.Cluster
	return m.Troubled >= m.Heard || !x.SawAll(m.Client, m.Heard) ||
		slices.ContainsFunc(c.Absences, func(a *state.Absence) bool { return a.During(m.Heard, x.At) }) ||
		slices.ContainsFunc(c.Silences, func(q *state.Silence) bool { return q.During(m.Heard, x.At) })
}

func (x *memberEvicted) explain(i *progress.Impact, s *progress.Sign) incident {
	if i.Group == nil || !s.IsRefusal(kafka.IsEviction) && !slices.Contains(evictionSymptoms, s.Symptom) {
		return nil
	}
	v := find[eviction](&x.base, i.Group.Cluster, i.Group.Name)
	if v == nil || v.departure.At < i.First-state.DetectionTime || !v.isCertainEnough() {
		return nil
	}
	// A member that leaves because it stops must have been stuck for its whole timeout.
	stuck := v.departure.At - i.First
	if v.lapse == leftOnTime && v.count == 1 && stuck < v.member.RebalanceTimeout/2 {
		return nil
	}
	return v
}

var evictionSymptoms = []progress.Symptom{progress.NotFetching, progress.NotCommitting, progress.Vacated, progress.Repeating, progress.Joining}

// isCertainEnough is false for a member that may simply have been closed.
func (v *eviction) isCertainEnough() bool {
	m := v.member
	livesOn := m.Joined > v.departure.At || m.Conn.Closed == 0 && v.d.Now-v.departure.At >= time.Second
	return v.lapse != leftOnTime || v.count > 1 || livesOn
}

func (v *eviction) review() {
	m := v.member
	// A job that runs again and again leaves as regularly, but closes its connections.
	stayedConnected := m.Conn.Closed == 0 && v.d.Now-v.departure.At >= time.Second
	repeats := v.count > 2 && m.Returns > 1 || v.count > 1 && v.departure.Stayed > 0 && stayedConnected
	if v.lapse != leftOnTime || repeats && v.departure.Stayed <= 2*m.RebalanceTimeout {
		v.raise()
	}
	v.finding.review()
}

func (v *eviction) describe() (msg, advice string) {
	m := v.member
	library := v.library()
	limit := func(timeout time.Duration) string { return when(timeout > 0, " of "+text.Duration(timeout)) }
	sooner := either(library.offer("raise", pollInterval), library.offer("lower", pollRecords), "move the slow work to another thread")
	switch v.lapse {
	case saidSo:
		return sentences(fmt.Sprintf("%s left the group %s %s, because its poll timeout%s expired", v.clients, m.Group.Name, v.often(), limit(m.RebalanceTimeout))),
			"The application takes too long between two polls: " + sooner + "."
	case leftOnTime:
		return sentences(
				fmt.Sprintf("%s left the group %s %s, %safter it had been stuck for about its rebalance timeout%s", v.clients, m.Group.Name, v.often(), when(v.count > 1, "each time "), limit(m.RebalanceTimeout)),
				"It gave no reason, but that is what a consumer does when it exceeds "+library.name(pollInterval)),
			"The application takes too long between two polls: " + sooner + "."
	case didNotRejoin:
		return sentences(fmt.Sprintf("%s was evicted from the group %s %s: it did not join again within its rebalance timeout%s", v.clients, m.Group.Name, v.often(), limit(m.RebalanceTimeout))),
			"The application was busy during a rebalance: " + sooner + "."
	}
	msg = fmt.Sprintf("%s was evicted from the group %s %s: it sent no heartbeat for %s%s", v.clients, m.Group.Name, v.often(), text.Duration(v.departure.Silence),
		when(m.SessionTimeout > 0, ", with a session timeout"+limit(m.SessionTimeout)))
	advice = "Look for a pause of the whole process, such as a long garbage collection or a CPU limit, or raise " + library.sessionTimeoutIn(m.Group) + "."
	if library.is(identity.KafkaJS) {
		advice = "KafkaJS sends heartbeats only between messages. Call heartbeat() in a slow handler, do not block the event loop, or raise " + library.name(sessionTimeout) + "."
	}
	return sentences(msg), advice
}
