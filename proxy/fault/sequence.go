package fault

import (
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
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
// kmsg.RecordBatch is not used because it cannot read a header alone.
func (in *Injector) batches(req kmsg.Request) iter.Seq[batch] {
	const magicAt, producerAt = 16, 43
	return func(yield func(batch) bool) {
		produce, ok := req.(*kmsg.ProduceRequest)
		if !ok {
			return
		}
		for _, t := range produce.Topics {
			for _, p := range t.Partitions {
				if len(p.Records) <= producerAt || p.Records[magicAt] != 2 {
					continue
				}
				r := kbin.Reader{Src: p.Records[producerAt:]}
				b := batch{producerPartition{r.Int64(), subject{t.Topic, t.TopicID, p.Partition}}, r.Int16(), r.Int32()}
				in.name(&b.subject)
				if r.Ok() && b.producer >= 0 && !yield(b) {
					return
				}
			}
		}
	}
}

func (in *Injector) rememberRefused(x *exchange, codes map[subject]int16, f *fault) {
	for b := range in.batches(x.request) {
		if code, ok := codes[b.subject]; ok {
			remember(in.refused, b.producerPartition, refusedBatch{b, code, f})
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
