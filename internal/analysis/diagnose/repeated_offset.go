package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
)

var _ = register[repeatedOffset](kind{
	name: "repeated_offset", level: event.Warn, rank: ofClient,
	when: "A consumer keeps going back to one offset, or never gets past it.",
})

type repeatedOffset struct{ base }

type stuckOffset struct {
	finding
	partitions int
}

func (x *repeatedOffset) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Partition == nil || s.Symptom < progress.Empty {
		return nil
	}
	subject := i.Client.Family.Name() + " " + s.Partition.Topic.Label()
	switch s.Symptom {
	case progress.Repeating, progress.Empty:
		o := openFor[stuckOffset](&x.base, subject, i, s)
		o.about.Partition = s.Partition.Subject().Partition
		if s.Count > o.sign.Count {
			o.sign = s
		}
		o.count = o.sign.Count
		if i.Kind == event.ImpactReprocess {
			o.partitions = i.PartitionCount
		}
		return o
	case progress.NotCommitting, progress.NotFetching:
		// It does not commit what it cannot get past, and may pause before it tries again.
		if o := find[stuckOffset](&x.base, s.Partition.Topic.Cluster, subject); o != nil && o.hurting() {
			return o
		}
	}
	return nil
}

func (o *stuckOffset) describe() (msg, advice string) {
	s := o.sign
	if s.Symptom == progress.Empty {
		return sentences(fmt.Sprintf("%s never gets past offset %d of %s, which has records up to %d: its fetches return nothing that it can use", o.client.Name(), s.Offset, s.Partition.Name(), s.Target)),
			"The next batch may be larger than the consumer allows: raise " + o.library().name(fetchSize) + ". " +
				"On a compacted topic, an old library can also fail to step over offsets that were removed. Upgrade it, or move the group past that offset."
	}
	msg = sentences(
		fmt.Sprintf("%s reads %s from offset %d again and again: it went back there %s, and never gets past it", o.client.Name(), s.Partition.Name(), s.Offset, times(s.Count)),
		when(o.partitions > 1, fmt.Sprintf("It goes back on %d partitions at once, and any of them may be the one that stops it", o.partitions)))
	if s.Sparse {
		return sentences(msg, "The batch there has gaps in its offsets, as on a compacted topic"),
			"Some libraries cannot step over offsets that compaction has removed, and fetch the same batch for ever. Upgrade the library, or move the group past that batch. " +
				"If the application logs an error instead, it fails on a record there."
	}
	return msg,
		fmt.Sprintf("The application probably fails on that record, and retries it without a limit. kafkatap records shows it. Fix the handler or send such records to a dead-letter topic; "+
			"to skip it, move the group to offset %d with kafka-consumer-groups --reset-offsets.", s.Offset+1)
}
