package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[openTransaction](kind{
	name: "open_transaction", level: event.Warn, rank: proven,
	when:   "A reader of committed records is held at the last stable offset, or a cluster describes a transaction that has been open for a minute.",
	events: []event.Kind{event.TransactionState},
})

// longTransaction is the default transaction timeout.
const longTransaction = time.Minute

type openTransaction struct{ base }

type heldPartition struct {
	finding
	partitions names
	// offset and end are of the first partition.
	partition   *state.Partition
	offset, end event.Opt[int64]
	// producer is nil if the transaction's first write was not seen.
	producer *state.Producer
	timeout  time.Duration
}

func (x *openTransaction) observe(e *event.Event, _ *state.Conn) {
	began := state.InstantOf(e.First)
	if e.First.IsZero() || x.At-began < longTransaction {
		return
	}
	h := open[heldPartition](&x.base, e.TransactionalID, e)
	h.note(e)
	h.first = began
	h.origin = event.Origin{}
	h.partitions.add(e.PartitionName())
	h.timeout = max(h.timeout, state.Millis(e.TimeoutMillis))
	if h.count == 1 {
		h.offset = e.Offset
	}
	h.raise()
}

func (x *openTransaction) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Held {
		return nil
	}
	p := s.Partition
	h := find[heldPartition](&x.base, p.Topic.Cluster, p.Topic.Label())
	if h == nil {
		h = openFor[heldPartition](&x.base, p.Topic.Label(), i, s)
		h.origin = event.Origin{}
		h.about = p.Subject()
		h.partition = p
	}
	if h.partition == p && !i.Over {
		h.offset = event.Some(s.Offset)
		h.end = event.Some(s.Target)
		h.findProducer()
	}
	for _, held := range i.Partitions {
		h.partitions.add(held.Name())
	}
	return h
}

func (h *heldPartition) findProducer() {
	for _, hold := range h.partition.Holds {
		if hold.Offset == h.offset.Value && hold.Producer.Writer != nil {
			h.producer = hold.Producer
			h.timeout = hold.Producer.Timeout
			h.client = hold.Producer.Writer
			h.origin = event.Origin{ClientID: h.client.ID, Client: h.client.Host}
			h.about.TransactionalID = hold.Producer.ID
			h.first = min(h.first, hold.At)
			h.cite(hold.Place)
		}
	}
}

func (h *heldPartition) describe() (msg, advice string) {
	whose := "An open transaction"
	advice = "Find its producer with kafka-transactions describe-producers. If no coordinator knows it (find-hanging), end it with kafka-transactions abort."
	if id := h.about.TransactionalID; id != "" {
		whose = "The open transaction of " + id
		advice = "Have that producer commit or abort. Starting a producer with the same transactional id aborts it at once; otherwise it ends at its timeout" +
			when(h.timeout > 0, ", which is "+text.Duration(h.timeout)) + "."
	}
	if h.producer != nil {
		whose += when(h.client.Name() != h.producer.ID, " ("+h.client.Name()+")")
		advice += " Keep transactions short, and lower " + h.library().name(transactionTimeout) + "."
	}
	return sentences(
		fmt.Sprintf("%s held %s%s for %s", whose, h.about.PartitionName(), when(h.offset.Known, fmt.Sprint(" at offset ", h.offset.Value)), text.Duration(h.last-h.first)),
		"Readers with read_committed get nothing past that last stable offset"+when(h.end.Known, fmt.Sprint(", while the high watermark reached ", h.end.Value)),
		when(len(h.partitions.list) > 1, "This holds for "+h.partitions.String())), advice
}
