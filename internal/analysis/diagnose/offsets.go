package diagnose

import (
	"cmp"

	"kafkatap/decode/event"
)

type topic struct {
	name string
	// described is when its partitions were first listed.
	seen, described instant
	deleted         bool
	// ends holds each partition's last known end, or 0. It is kept only for the
	// partitions to which some group commits.
	ends []int64
}

type readerKey struct {
	cluster      *cluster
	group, topic string
}

// reader is one group's progress on one topic.
type reader struct {
	seen      instant
	topic     *topic
	positions []position
	trend     trend
}

// position is a partition as of its last commit.
type position struct {
	known bool
	// end is 0 if it was not known.
	committed, end int64
}

func (p position) lag() int64 { return max(p.end-p.committed, 0) }

func (d *diagnoser) topic(c *cluster, name string) *topic {
	t := entry(d, d.topics, nameKey{c, name}, maxEntries, "topics")
	t.name = name
	t.seen = d.now
	return t
}

// noteEnds learns where partitions end from a Produce, Fetch or ListOffsets.
func (d *diagnoser) noteEnds(e *event.Event, c *conn, write bool) {
	if len(d.readers) == 0 {
		return
	}
	for i := range e.Partitions {
		p := &e.Partitions[i]
		name := p.Topic
		if name == "" {
			name = p.TopicID
		}
		if c.topic == nil || c.topic.name != name {
			c.topic = d.topics[nameKey{c.cluster, name}]
			if c.topic == nil {
				continue
			}
		}
		if ends := c.topic.ends; uint(p.Partition) < uint(len(ends)) && p.ErrorCode == 0 {
			if write && p.Offset.Known {
				ends[p.Partition] = p.Offset.Value + p.Records
			} else if p.HighWatermark.Known {
				ends[p.Partition] = p.HighWatermark.Value
			}
		}
	}
}

func (d *diagnoser) offsetCommitted(e *event.Event, c *conn) {
	// An offset that is only looked up may be long out of date.
	if !e.APIKey.Is(offsetCommit) && !e.APIKey.Is(txnOffsetCommit) || e.Partition.Value < 0 {
		return
	}
	name := cmp.Or(e.Topic, e.TopicID)
	index := int(e.Partition.Value)
	r := entry(d, d.readers, readerKey{c.cluster, e.Group, name}, maxEntries, "pairs of group and topic")
	if r.topic == nil {
		r.topic = d.topic(c.cluster, name)
	}
	t := r.topic
	r.seen = d.now
	t.seen = d.now
	if !extend(d, &r.positions, index) || !extend(d, &t.ends, index) {
		return
	}
	before := r.positions[index]
	now := position{true, e.Offset.Value, t.ends[index]}
	r.positions[index] = now
	if before.known {
		c.commits.units += max(now.committed-before.committed, 0)
	}
	d.followLag(e, c.cluster, r, before, now)
}

// extend makes a list long enough to have an index, if that fits the limit.
func extend[T any](d *diagnoser, list *[]T, index int) bool {
	if more := index + 1 - len(*list); more > 0 {
		if !d.room(d.slotCount+more-1, maxPartition, "partitions with committed offsets") {
			return false
		}
		d.slotCount += more
		*list = append(*list, make([]T, more)...)
	}
	return true
}
