package diagnose

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

const (
	// noticeableStall is far above the retry backoff of every common client
	// (100 to 250 ms), so a longer wait is not just the cost of one retry.
	noticeableStall = time.Second
	// stallExpiry is the default delivery.timeout.ms. After it, a success is
	// not the end of the same wait.
	stallExpiry = 2 * time.Minute
	maxStalls   = 1 << 17
)

type stallKey struct {
	topic     string
	partition int32
	write     bool
}

// stall lasts from a client's failure on a partition to its next success there.
type stall struct {
	first, last instant
	refusals    int64
	// listener is who refused last.
	listener *listener
	// These are the cases that wait to hear of its end.
	move      *leaderMove
	rejection *rejection
	reset     *offsetReset
	// offset is the one that was out of range.
	offset event.Opt[int64]
}

func keyOf(p *event.PartitionData, write bool) stallKey {
	return stallKey{cmp.Or(p.TopicID, p.Topic), p.Partition, write}
}

func subjectOf(p *event.PartitionData) event.Subject {
	return event.Subject{Topic: p.Topic, TopicID: p.TopicID, Partition: event.Some(p.Partition)}
}

func (d *diagnoser) stall(c *conn, key stallKey) *stall {
	s := c.client.stalls[key]
	if s == nil {
		s = &stall{first: d.at}
		if d.room(d.stallCount, maxStalls, "stalled partitions") {
			if c.client.stalls == nil {
				c.client.stalls = map[stallKey]*stall{}
			}
			c.client.stalls[key] = s
			d.stallCount++
		}
	}
	s.last = d.at
	s.listener = c.listener
	return s
}

func (d *diagnoser) writeUnanswered(e *event.Event, c *conn) {
	// This is reported when the connection ends. If the client has reached the
	// broker again since, so has the retry.
	if c.client.arrivedAt(c.listener, d.at) != 0 {
		return
	}
	for i := range e.Partitions {
		d.stall(c, keyOf(&e.Partitions[i], true))
	}
	if c.listener.answered <= d.at {
		d.dropped(e, c)
	}
}

func (d *diagnoser) followStalls(e *event.Event, c *conn, write bool, latency time.Duration) {
	for i := range e.Partitions {
		p := &e.Partitions[i]
		key := keyOf(p, write)
		if p.ErrorCode == 0 {
			if s := c.client.stalls[key]; s != nil {
				delete(c.client.stalls, key)
				d.stallCount--
				d.stallEnded(e, c, p, s, write, latency)
			}
			continue
		}
		s := d.stall(c, key)
		s.refusals++
		switch {
		case isLeaderError(p.ErrorCode):
			d.refusedByFormerLeader(e, c, s, write)
		case write:
			d.writeRefused(e, c, p, s)
		case p.ErrorCode == offsetOutOfRange:
			d.outOfRange(e, c, p, s)
		}
	}
}

func (d *diagnoser) stallEnded(e *event.Event, c *conn, p *event.PartitionData, s *stall, write bool, latency time.Duration) {
	// A fetch waits for records, by default up to this long, and that is no stall.
	const fetchWait = 500 * time.Millisecond
	end := d.at
	if !write {
		end -= latency
		if p.Records > 0 {
			end += min(latency, fetchWait)
		}
	}
	if s.rejection != nil {
		s.rejection.accepted(d)
	}
	if s.reset != nil {
		s.reset.resumed(d, p, s)
	}
	// A client that comes back after a silence was served where the tap cannot see.
	elsewhere := s.refusals > 0 && s.listener == c.listener && end-latency-s.last > 2*noticeableStall
	wait := delay{who: clientName(e), write: write, refusals: s.refusals, length: max(end-s.first, 0)}
	if elsewhere || !d.sawAll(c.client, s.first) {
		wait.length = 0
	}
	if s.move != nil {
		s.move.resumed(d, e, wait)
	}
	if wait.length >= noticeableStall && s.reset == nil {
		d.heldUp(c.cluster, wait)
	}
}

// delay is how long a client could not write, or read.
type delay struct {
	who      string
	write    bool
	refusals int64
	// length is 0 if it is not known.
	length time.Duration
	// unfinished is true if the client had not got through when this was noted.
	unfinished bool
}

// delays keeps the longest delay of the few clients that waited longest.
type delays []delay

func (ds *delays) add(next delay) {
	i := slices.IndexFunc(*ds, func(d delay) bool { return d.who == next.who && d.write == next.write })
	switch {
	case i < 0:
		*ds = append(*ds, next)
	case next.length >= (*ds)[i].length || (*ds)[i].unfinished && !next.unfinished && (*ds)[i].length < noticeableStall:
		(*ds)[i] = next
	}
	slices.SortStableFunc(*ds, func(a, b delay) int { return cmp.Compare(b.length, a.length) })
	*ds = (*ds)[:min(len(*ds), maxNames)]
}

func (ds delays) longest() time.Duration {
	if len(ds) == 0 {
		return 0
	}
	return ds[0].length
}
