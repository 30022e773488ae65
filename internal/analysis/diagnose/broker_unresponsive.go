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

var _ = register[brokerUnresponsive](kind{
	name: "broker_unresponsive", level: event.Error, rank: ofBroker, quiet: time.Hour,
	when: "A broker answers none of its waiting requests for 3 s, and closes nothing. It is frozen, or cut off.",
})

type brokerUnresponsive struct{ base }

type silentBroker struct {
	finding
	silence *state.Silence
	absence *state.Absence
}

var findingOnSilence = state.NewSlot[*state.Silence, *finding]()

// isSilent is false where the waits have a nearer cause.
func isSilent(q *state.Silence) bool {
	// The ledger's threshold counts from the request, and a silence from the last answer.
	const least = state.DetectionTime - time.Second
	absence := q.Broker.Cluster.AbsenceOf(q.Broker.ID)
	died := absence != nil && absence.HungUp && absence.During(q.Since, q.Since)
	lossy := q.Unacknowledged > 0 && !slices.ContainsFunc(q.Conns, func(c *state.Conn) bool { return !c.Client.Machine.LosesHeavily(q.Since, q.Last()) })
	return q.Length() >= least && !q.Forgotten() && !died && !lossy && (q.Own || q.Acknowledged == 0 && q.Unacknowledged > 0)
}

func (x *brokerUnresponsive) review() {
	for _, c := range x.Clusters() {
		for _, q := range c.Silences {
			// Old connections that get nothing through may have been forgotten by a firewall.
			proof := q.Fresh || q.Unacknowledged == 0 && len(q.Conns) > 1
			if proof && !q.Encrypted && q.Length() >= state.DetectionTime && isSilent(q) && !slices.ContainsFunc(q.Conns, losesOnlyLargeSegments) {
				x.silent(q).raise()
			}
		}
	}
}

func (x *brokerUnresponsive) silent(q *state.Silence) *silentBroker {
	// The broker may have got its id since the finding was opened.
	subject := q.Broker.Name()
	if f := findingOnSilence.Value(q); f != nil {
		subject = f.subject
	}
	b, _ := openBlank[silentBroker](&x.base, q.Broker.Cluster, subject, q.Since)
	if b.silence == nil || q.Since > b.silence.Since && q.Length() > b.silence.Length() {
		b.silence = q
	}
	if findingOnSilence.Value(q) == nil {
		*findingOnSilence.Of(q) = &b.finding
		b.count++
		b.cite(q.Place)
	}
	b.span(q.Since, q.Last())
	b.blame(q.Broker)
	return b
}

func (x *brokerUnresponsive) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.IsClusterTrouble() && s.Symptom != progress.Joining {
		return nil
	}
	var elsewhere *state.Silence
	for _, q := range x.clusterOf(s).Silences {
		switch {
		case !q.During(i.First-time.Second, i.Last) || !isSilent(q):
		case q.Until != 0 && q.Length() < min(s.Length/3, 2*state.DetectionTime):
			// A broker that only had nobody else to answer for a moment explains no long wait.
		case q.Concerns(s.Broker):
			return x.silent(q)
		case s.Symptom == progress.Refused, s.WaitsForReplicas():
			elsewhere = q
		}
	}
	if elsewhere == nil {
		return nil
	}
	return x.silent(elsewhere)
}

func (b *silentBroker) review() {
	q := b.silence
	b.last = max(b.last, q.Last())
	if a := b.cluster.AbsenceOf(q.Broker.ID); a != nil && a.During(q.Since, q.Last()+state.DetectionTime) {
		b.absence = a
	}
	b.likely = (q.Acknowledged == 0 || q.Encrypted) && (b.absence == nil || b.absence.Removed == 0)
	b.resolved = q.Broker.Silence == nil && !b.hurting() && b.d.waited(q.Until, time.Second)
	if b.resolved && q.Expired {
		b.close()
	}
}

// hostWasUp is false if requests arrived only until the network was cut. The host of a
// frozen process acknowledges them all, until its buffer is full.
func hostWasUp(q *state.Silence) bool {
	full := slices.ContainsFunc(q.Conns, func(c *state.Conn) bool { return c.FullWindow().During(q.Since, q.Last()) })
	return q.Acknowledged > 0 && (full || 4*q.Unacknowledged <= q.Acknowledged)
}

func (b *silentBroker) describe() (msg, advice string) {
	q := b.silence
	why := "It is frozen, or the network to it is cut: a dial or a ping from the client's host tells which"
	advice = "Check that the broker's host is up and can be reached from the clients. If so, look there for a long garbage collection, a stopped process or a stuck disk."
	switch {
	case hostWasUp(q):
		why = "Its host received the requests, so the process was frozen or stuck"
		advice = "Look in the broker's log, and on its host, for a long garbage collection, a stopped or swapped-out process, a paused virtual machine or a stuck disk."
	case q.Unacknowledged > 0:
		why = "Its host acknowledged nothing, so the host is down or the network between them drops packets"
		advice = "Check that the broker's host is up, and the routes, firewalls and security groups between it and these clients. If other hosts can reach it, the fault is on the way."
	}
	removed := b.absence != nil && b.absence.Removed != 0
	msg = sentences(
		fmt.Sprintf("%s answered nothing for %s%s, and closed nothing", brokerWithAddress(q.Broker), text.Duration(q.Length()), when(q.Until == 0, " and has not answered since")),
		why,
		when(b.count > 1, "It fell silent "+times(b.count)),
		when(removed, "The cluster gave it up"),
		when(q.Until != 0, "It has answered again"))
	return msg, sentences(advice, when(q.Acknowledged > 0 || removed,
		"Writes with acks=all to other brokers wait too, until the cluster drops it: broker.session.timeout.ms (zookeeper.session.timeout.ms before KRaft) sets how long that takes"))
}
