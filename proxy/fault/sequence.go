package fault

import (
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka/wire"
)

// A broker that knows nothing of a producer accepts any sequence. If the batch
// behind a refused one reached it, the refused one's retry would be out of
// order for good, and its records lost (KAFKA-14312). So later batches are
// refused too, until the first comes again.

type producerPartition struct {
	producer int64
	subject
}

type batch struct {
	producerPartition
	epoch    int16
	sequence int32
}

type refusedBatch struct {
	batch
	code  int16
	fault *fault
}

// batches yields the first batch of each partition, for idempotent producers.
func (in *Injector) batches(req kmsg.Request) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		produce, ok := req.(*kmsg.ProduceRequest)
		if !ok {
			return
		}
		for _, t := range produce.Topics {
			for _, p := range t.Partitions {
				header, ok := firstBatch(p.Records)
				if !ok || header.ProducerID < 0 {
					continue
				}
				b := batch{producerPartition{header.ProducerID, subject{t.Topic, t.TopicID, p.Partition}}, header.ProducerEpoch, header.FirstSequence}
				in.name(&b.subject)
				if !yield(b) {
					return
				}
			}
		}
	}
}

func firstBatch(records []byte) (first wire.Batch, ok bool) {
	for first = range wire.Batches(records, false) {
		return first, true
	}
	return first, false
}

func (in *Injector) rememberRefused(x *exchange, codes map[subject]int16, f *fault) {
	for b := range in.batches(x.request) {
		if code, ok := codes[b.subject]; ok {
			bounded.Put(&in.refused, maxRemembered, b.producerPartition, refusedBatch{b, code, f})
		}
	}
}

// refuseOvertakers cuts out the batches that would overtake a refused one.
func (in *Injector) refuseOvertakers(x *exchange) {
	codes := map[subject]int16{}
	var overtakers []subject
	var cause *fault
	for b := range in.batches(x.request) {
		first, ok := in.refused[b.producerPartition]
		if ok && b.epoch > first.epoch {
			// The producer starts again from 0, and Java may send that batch
			// after its successor.
			first.epoch = b.epoch
			first.sequence = 0
			first.code = kerr.OutOfOrderSequenceNumber.Code
			in.refused[b.producerPartition] = first
		}
		// Sequences wrap at 31 bits.
		ahead := (b.sequence - first.sequence) << 1
		switch {
		case !ok || b.epoch < first.epoch:
		case ahead == 0:
			delete(in.refused, b.producerPartition)
		case ahead > 0:
			// A batch that is only out of turn must be worth retrying.
			codes[b.subject] = first.code
			if !kerr.IsRetriable(kerr.ErrorForCode(first.code)) {
				codes[b.subject] = kerr.OutOfOrderSequenceNumber.Code
			}
			overtakers = append(overtakers, b.subject)
			cause = first.fault
		}
	}
	if cause != nil {
		x.cut(codes)
		x.settled = true
		x.note(cause, fmt.Sprintf("also refused the next batch for %s, which would have overtaken the refused one", describe(overtakers)))
	}
}
