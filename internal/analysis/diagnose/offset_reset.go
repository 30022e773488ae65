package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// One reset is a finding: records were skipped, or will be handled twice.
var offsetResetKind = &kind{"offset_reset", event.Warn, time.Minute}

// resetPatience is how long a consumer is given to show where it goes on.
const resetPatience = 2 * time.Second

// offsetReset is one client's reads outside the log of one topic.
type offsetReset struct {
	finding
	// asked and resumedAt are of the first partition.
	asked, resumedAt event.Opt[int64]
	partitions       names
	// waiting counts the partitions that have not been read again, and jumped
	// those that were, from another offset.
	waiting, jumped int
}

func (d *diagnoser) outOfRange(e *event.Event, c *conn, p *event.PartitionData, s *stall) {
	r := open[offsetReset](d, offsetResetKind, c.cluster, c.client.family+" "+cmp.Or(p.TopicID, p.Topic), e)
	about := subjectOf(p)
	if r.count == 0 {
		r.about = about
		r.asked = p.Offset
		r.problem = event.Problem{Error: "OFFSET_OUT_OF_RANGE", ErrorCode: event.Some(p.ErrorCode)}
	}
	r.noteClient(e)
	r.partitions.add(about.PartitionName())
	if s.reset != r {
		s.reset = r
		s.offset = p.Offset
		r.waiting++
	}
}

func (r *offsetReset) resumed(d *diagnoser, p *event.PartitionData, s *stall) {
	r.waiting--
	// A follower that is behind refuses an offset which the leader then serves.
	if !p.Offset.Known || p.Offset != s.offset {
		r.jumped++
	}
	if r.about.Partition.Is(p.Partition) && !r.resumedAt.Known {
		r.resumedAt = p.Offset
	}
	if r.waiting == 0 && r.jumped == 0 {
		d.resolve(r)
	}
}

func (r *offsetReset) review(d *diagnoser) {
	if r.waiting == 0 || d.waited(r.first, resetPatience) {
		d.raise(r)
	}
	if d.ending && r.waiting == 0 {
		d.resolve(r)
	}
	r.finding.review(d)
}

func (r *offsetReset) describe() (msg, advice string) {
	what := fmt.Sprintf("%s asked for %s of %s, which is not in the log", r.clients, choose(r.asked.Known, fmt.Sprint("offset ", r.asked.Value), "an offset"), r.about.PartitionName())
	next := when(r.jumped == 0, "It was not seen to read again")
	advice = "The offset was deleted by retention, or belongs to a topic that was made again or to another cluster. auto.offset.reset decides where the consumer goes on; set it to none to get an error instead."
	switch distance := r.resumedAt.Value - r.asked.Value; {
	case !r.asked.Known || !r.resumedAt.Known:
	case distance > 0:
		next = fmt.Sprintf("It went on from offset %d, and so skipped up to %s", r.resumedAt.Value, text.Counted(distance, "record"))
		advice = "Those records were deleted before they were read. Raise the topic's retention.ms or retention.bytes, or keep the consumer from falling so far behind. auto.offset.reset decides where it goes on."
	case distance < 0:
		next = fmt.Sprintf("It went back to offset %d, and may read records twice or miss some", r.resumedAt.Value)
		advice = "The offset lies past the end of the log: it was set wrongly, or the topic was made again or lost records in an unclean leader election. auto.offset.reset decides where the consumer goes on; set it to none to get an error instead."
	}
	return sentences(what, next, when(len(r.partitions.list) > 1, "This happened on "+r.partitions.String())), advice
}
