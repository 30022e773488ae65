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

var _ = register[transactionTimedOut](kind{
	name: "transaction_timeout", level: event.Error, rank: proven,
	when:   "A producer is refused because its transaction was open for longer than its timeout.",
	events: []event.Kind{event.APIError},
})

type transactionTimedOut struct{ base }

type expiredTransaction struct {
	finding
	open, timeout time.Duration
}

var expiredTransactionOf = state.NewSlot[*state.Client, *expiredTransaction]()

// endsTransaction is true for the errors that follow the coordinator's own abort.
func endsTransaction(code int16) bool { return isFencing(code) || code == kafka.InvalidTxnState }

func (x *transactionTimedOut) observe(e *event.Event, c *state.Conn) {
	if !endsTransaction(e.ErrorCode.Value) || e.TransactionalID == "" {
		return
	}
	p := x.Producer(c.Cluster, e.TransactionalID)
	if !p.TimedOut(x.At) {
		return
	}
	t := open[expiredTransaction](&x.base, e.TransactionalID, e)
	t.noteClient(e)
	if t.count == 1 {
		t.first = p.Began
		t.open = x.At - p.Began
		t.timeout = p.Timeout
	}
	*expiredTransactionOf.Of(c.Client) = t
	t.raise()
}

func (x *transactionTimedOut) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.IsRefusal(endsTransaction) {
		return nil
	}
	return ifOpen(expiredTransactionOf.Value(i.Client))
}

func (t *expiredTransaction) describe() (msg, advice string) {
	return sentences(
			fmt.Sprintf("The transaction of %s (%s) was open for %s, with a timeout of %s, so the coordinator aborted it", t.clients, t.about.TransactionalID, text.Duration(t.open), text.Duration(t.timeout)),
			fmt.Sprintf("The producer was then refused %s (%s)", times(t.count), t.problem.Error)),
		"Commit sooner, or raise " + t.library().name(transactionTimeout) + ", up to the broker's transaction.max.timeout.ms. The aborted records must be sent again."
}
