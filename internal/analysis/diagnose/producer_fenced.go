package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// One refusal is a finding: the producer's open transaction is lost.
var _ = register[producerFenced](kind{
	name: "producer_fenced", level: event.Error, rank: proven,
	when:   "A transactional producer is refused for its epoch, and its transaction had not timed out.",
	events: []event.Kind{event.APIError},
})

type producerFenced struct{ base }

type fencing struct {
	finding
	successors names
	// inTime is true if the transaction was younger than its timeout.
	inTime bool
}

var fencingOf = state.NewSlot[*state.Client, *fencing]()

func isFencing(code int16) bool {
	return code == kafka.InvalidProducerEpoch || code == kafka.ProducerFenced
}

func (x *producerFenced) observe(e *event.Event, c *state.Conn) {
	// A producer that is only idempotent takes a new epoch and retries.
	if !isFencing(e.ErrorCode.Value) || e.TransactionalID == "" {
		return
	}
	p := x.Producer(c.Cluster, e.TransactionalID)
	if p.TimedOut(x.At) {
		return
	}
	f := open[fencing](&x.base, e.TransactionalID, e)
	f.noteClient(e)
	f.inTime = p.Timeout > 0 && p.Began != 0
	if p.Owner != nil && p.Owner != c.Client {
		f.successors.add(p.Owner.Name() + when(p.Owner.Host != c.Client.Host, " on "+p.Owner.Host))
		f.cite(p.ClaimPlace)
	} else if p.Owner != nil && p.Busy != 0 && p.Claimed > p.Busy {
		f.successors.add("Another instance of " + p.Owner.Name())
	}
	*fencingOf.Of(c.Client) = f
	f.raise()
}

func (x *producerFenced) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.IsRefusal(isFencing) {
		return nil
	}
	return ifOpen(fencingOf.Value(i.Client))
}

func (f *fencing) describe() (msg, advice string) {
	why := "Either another producer started with the same id, or the transaction outlasted its timeout. The coordinator's log says which"
	advice = "Give each running producer a transactional id of its own. A fenced producer must be closed; if it was being replaced, this is as intended."
	switch {
	case !f.successors.empty():
		why = f.successors.String() + " had started with the same id"
	case f.inTime:
		why = "The transaction had not timed out, so another producer must have started with the same id"
	default:
		advice += " If no other producer has this id, commit sooner or raise " + f.library().name(transactionTimeout) + "."
	}
	return sentences(fmt.Sprintf("%s lost the transactional id %s and was refused %s, so its open transaction was aborted", f.clients, f.about.TransactionalID, f.often()), why), advice
}
