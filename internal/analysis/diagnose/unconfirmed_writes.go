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

var _ = register[unconfirmedWrites](kind{
	name: "unconfirmed_writes", level: event.Warn, rank: ofClient, quiet: time.Minute,
	when:   "Three connections end right after a write with acks=0. Hanging up is the only way in which a broker can refuse one.",
	events: []event.Kind{event.ConnectionClose},
	apis:   []int16{kafka.Produce},
})

const (
	unconfirmedEnds = 3
	// refusalTime is how soon after a write the broker's refusal comes.
	refusalTime = time.Second
)

type unconfirmedWrites struct{ base }

// lastWrite is a connection's last write with acks=0.
type lastWrite struct {
	at        state.Instant
	partition *state.Partition
	records   int64
}

var lastWriteOf = state.NewSlot[*state.Conn, lastWrite]()

type silentRefusals struct {
	finding
	records, byBroker int64
}

func (x *unconfirmedWrites) observe(e *event.Event, c *state.Conn) {
	if e.Kind == event.Exchange {
		if e.Acks.Is(0) && len(x.Partitions) > 0 {
			*lastWriteOf.Of(c) = lastWrite{at: x.At, partition: x.Partitions[0], records: e.Records.Value}
		}
		return
	}
	last := lastWriteOf.Peek(c)
	// An answer after the write shows that the connection outlived it.
	if last == nil || e.ClosedBy == "" || x.At-last.at > refusalTime || c.Answered > last.at || c.Lossy {
		return
	}
	r := open[silentRefusals](&x.base, c.Client.Family.Name(), e)
	r.noteClient(e)
	r.about = last.partition.Subject()
	r.records += last.records
	r.likely = true
	if e.ClosedBy == event.PartyBroker {
		r.byBroker++
	}
}

func (x *unconfirmedWrites) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.HungUp || lastWriteOf.Peek(s.Conn) == nil {
		return nil
	}
	return ifOpen(find[silentRefusals](&x.base, s.Conn.Cluster, i.Client.Family.Name()))
}

func (r *silentRefusals) review() {
	// A producer that stops ends all its connections at once.
	if r.count >= unconfirmedEnds && r.last-r.first >= refusalTime && len(r.cluster.Absences) == 0 {
		r.raise()
	}
	r.finding.review()
}

func (r *silentRefusals) describe() (msg, advice string) {
	what := fmt.Sprintf("%s refused %s with acks=0 from %s to %s by hanging up, so at least %s %s not stored", capital(r.origin.BrokerName()),
		text.Counted(r.byBroker, "write"), r.clients, r.about.PartitionName(), text.Counted(r.records, "record"), choose(r.records == 1, "was", "were")) +
		". All that the client had sent behind them on the same connection was lost too"
	if r.byBroker*2 < r.count {
		what = sentences(
			fmt.Sprintf("%s sent %s with acks=0 to %s, and each time the connection ended right afterwards", r.clients, text.Counted(r.count, "write"), r.about.PartitionName()),
			"A broker refuses such a write by hanging up, and the client's own close hides that",
			"Nothing shows that any of "+choose(r.records == 1, "it", "these "+text.Counted(r.records, "record"))+" was stored")
	}
	return sentences(what), "Set " + r.library().name(acksSetting) + " to 1 or all, and the broker will name the error. Its log has it too, under \"Closing connection due to error during produce request\". " +
		"Usual causes are a record over the topic's max.message.bytes, a missing ACL and a stale leader."
}
