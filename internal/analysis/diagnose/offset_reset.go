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

// One reset is a finding: records were skipped, or will be handled twice.
var _ = register[offsetOutOfRange](kind{
	name: "offset_reset", level: event.Warn, rank: ofPartition, quiet: time.Minute,
	when: "A fetch is out of range, and does not go on from the same offset.",
	apis: []int16{kafka.Fetch},
})

// resetTimeout is how long a consumer is given to show where it goes on.
const resetTimeout = 2 * time.Second

type offsetOutOfRange struct{ base }

// reset is one client's reads outside the log of one topic.
type reset struct {
	finding
	// asked and resumedAt are of the first partition.
	asked, resumedAt event.Opt[int64]
	partitions       names
	// waiting holds the offsets that were refused, on the partitions that have not
	// been read again. jumped counts those that were, from another offset.
	waiting map[*state.Partition]event.Opt[int64]
	jumped  int
}

func resetSubject(c *state.Client, p *state.Partition) string {
	return c.Family.Name() + " " + p.Topic.Label()
}

// resetsOf holds a client's resets that wait to see where it goes on.
var resetsOf = state.NewSlot[*state.Client, map[*state.Topic]*reset]()

func (x *offsetOutOfRange) observe(e *event.Event, c *state.Conn) {
	if len(e.Errors) == 0 && resetsOf.Peek(c.Client.Family) == nil || e.ReplicaID.Known || !e.LatencyMillis.Known {
		return
	}
	resets := resetsOf.Of(c.Client.Family)
	for i, p := range x.Partitions {
		answer := &e.Partitions[i]
		if answer.ErrorCode == kafka.OffsetOutOfRange {
			if *resets == nil {
				*resets = map[*state.Topic]*reset{}
			}
			(*resets)[p.Topic] = x.refused(e, c, p, answer.Offset)
		} else if r := (*resets)[p.Topic]; r != nil && answer.ErrorCode == 0 {
			r.resumed(p, answer.Offset)
		}
	}
}

func (x *offsetOutOfRange) refused(e *event.Event, c *state.Conn, p *state.Partition, offset event.Opt[int64]) *reset {
	r := open[reset](&x.base, resetSubject(c.Client, p), e)
	if r.count == 0 {
		r.about = p.Subject()
		r.asked = offset
		r.problem = problemOf(kafka.OffsetOutOfRange)
		r.waiting = map[*state.Partition]event.Opt[int64]{}
	}
	r.noteClient(e)
	r.partitions.add(p.Name())
	r.waiting[p] = offset
	return r
}

func (r *reset) resumed(p *state.Partition, offset event.Opt[int64]) {
	refused, waits := r.waiting[p]
	if !waits {
		return
	}
	delete(r.waiting, p)
	// A follower that is behind refuses an offset which the leader then serves.
	if !offset.Known || offset != refused {
		r.jumped++
	}
	if r.about.Partition.Is(p.Index) && !r.resumedAt.Known {
		r.resumedAt = offset
	}
	if len(r.waiting) == 0 && r.jumped == 0 {
		r.close()
	}
}

func (x *offsetOutOfRange) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Reset && !s.IsError(kafka.OffsetOutOfRange) || s.Partition == nil {
		return nil
	}
	// The topic may have got its name since, so the subject would not find it.
	return ifOpen(resetsOf.Value(i.Client.Family)[s.Partition.Topic])
}

func (r *reset) review() {
	r.follows(r.d.findingOf(event.FindingLogTruncated, r.cluster, r.about.Topic))
	r.follows(r.d.findingOf(event.FindingTopicRecreated, r.cluster, r.about.Topic))
	if len(r.waiting) == 0 || r.d.waited(r.first, resetTimeout) {
		r.raise()
	}
	if r.d.ending && len(r.waiting) == 0 {
		r.close()
	}
	r.finding.review()
}

func (r *reset) describe() (msg, advice string) {
	what := fmt.Sprintf("%s asked for %s of %s, which is not in the log", r.clients, choose(r.asked.Known, fmt.Sprint("offset ", r.asked.Value), "an offset"), r.about.PartitionName())
	next := when(r.jumped == 0, "It was not seen to read again")
	why := "The offset was deleted by retention, or belongs to a topic that was made again or to another cluster"
	switch distance := r.resumedAt.Value - r.asked.Value; {
	case !r.asked.Known || !r.resumedAt.Known:
	case distance > 0:
		next = fmt.Sprintf("It went on from offset %d, and so skipped up to %s", r.resumedAt.Value, text.Counted(distance, "record"))
		why = "Those records were deleted before they were read. Raise the topic's retention.ms or retention.bytes, or keep the consumer from falling so far behind"
	case distance < 0:
		next = fmt.Sprintf("It went back to offset %d, and may read records twice or miss some", r.resumedAt.Value)
		why = "The offset lies past the end of the log: it was set wrongly, or the topic was made again or lost records in an unclean leader election"
	}
	return sentences(what, next, when(len(r.partitions.list) > 1, "This happened on "+r.partitions.String())),
		sentences(why, "Where the consumer goes on is decided by "+r.library().name(offsetReset))
}
