package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[growingLag](kind{
	name: "growing_lag", level: event.Warn, quiet: 10 * time.Minute,
	when:   "A group reads, but its lag grows by 100 records, to more than 5 s of writes. It has risen for 30 s, or for 12 s by a fifth of what is written.",
	events: []event.Kind{event.OffsetCommit},
})

// climb is one way for lag to grow. Lag rises and falls between commits, so it is
// taken at commits, and only the lowest of each window counts. That must rise 3
// times in a row, which a burst or a rebalance does not bring about.
type climb struct {
	window, length time.Duration
	// share is how much of what is written each rise must at least be.
	share float64
}

// The steep one is there for short captures.
var climbs = [...]climb{{window: 10 * time.Second}, {window: 2500 * time.Millisecond, length: 12 * time.Second, share: 0.2}}

const (
	lagRises = 3
	// The lag must have grown by lagRecords, and be more than is written in
	// lagTime. Less is what a consumer has in hand under a rising load.
	lagRecords = 100
	lagTime    = 5 * time.Second
)

type growingLag struct{ base }

// reading sums a group's partitions of one topic. Only lag includes what each had
// when it was first seen, so that a new partition does not look like growth.
type reading struct {
	at                     state.Instant
	lag, written, consumed int64
}

func (r reading) growth() int64 { return r.written - r.consumed }

// commitPoint is a partition as of its last commit. end is 0 if it was not known.
type commitPoint struct{ committed, end int64 }

func (p commitPoint) lag() int64 { return max(p.end-p.committed, 0) }

type trend struct {
	points  map[*state.Partition]commitPoint
	now     reading
	slopes  [len(climbs)]slope
	finding *backlog
}

// slope follows a trend in the windows of one climb.
type slope struct {
	// low is the lowest point of the window that began at started, previous that
	// of the window before, and base the one from which it has only risen.
	low, previous, base reading
	started             state.Instant
	rises               int
}

var trendsOf = state.NewSlot[*state.Group, map[*state.Topic]*trend]()

type backlog struct {
	finding
	group      *state.Group
	topic      *state.Topic
	trend      *trend
	base, peak reading
	// members is the most that the group was seen to have.
	members   int
	recovered bool
}

func (x *growingLag) observe(e *event.Event, c *state.Conn) {
	// An offset that is only looked up may be long out of date.
	isWritten := e.Source == event.SourceZooKeeper && e.Op != "getData" && e.Op != "multiRead"
	if !isWritten && !e.APIKey.Is(kafka.OffsetCommit) && !e.APIKey.Is(kafka.TxnOffsetCommit) || e.Partition.Value < 0 {
		return
	}
	p := x.PartitionOf(e)
	if !p.End.Known {
		return
	}
	g := x.Group(c.Cluster, e.Group)
	trends := trendsOf.Of(g)
	if *trends == nil {
		*trends = map[*state.Topic]*trend{}
	}
	t := (*trends)[p.Topic]
	if t == nil {
		t = &trend{points: map[*state.Partition]commitPoint{}}
		(*trends)[p.Topic] = t
	}
	before := t.points[p]
	now := commitPoint{committed: e.Offset.Value, end: p.End.Value}
	t.points[p] = now
	t.advance(x.At, before, now)
	for i, kind := range climbs {
		if s := &t.slopes[i]; s.follow(t.now, kind.window) {
			x.weigh(e, g, p.Topic, t, s, kind)
			s.started = x.At
			s.low = t.now
		}
	}
	if b := t.finding; b != nil && !b.closed {
		b.last = x.At
		if t.now.lag > b.peak.lag {
			b.peak = t.now
			b.count = t.now.lag
		}
	}
}

// advance takes in a commit.
func (t *trend) advance(at state.Instant, before, now commitPoint) {
	t.now.at = at
	t.now.lag += now.lag() - before.lag()
	if before.end == 0 || now.end == 0 {
		return
	}
	if now.committed < before.committed {
		// The group was rewound on purpose, or the topic made again.
		*t = trend{points: t.points, now: t.now, finding: t.finding}
		return
	}
	// An end that the commit has overtaken is out of date.
	t.now.written += max(now.end, now.committed) - max(before.end, before.committed)
	t.now.consumed += now.committed - before.committed
}

// follow takes in a reading, and reports whether a window has ended.
func (s *slope) follow(now reading, window time.Duration) bool {
	switch {
	case s.started == 0:
		s.started = now.at
		s.low = now
	case now.at-s.started >= window:
		return true
	case now.growth() < s.low.growth() || now.at == s.started:
		s.low = now
	}
	return false
}

func (x *growingLag) weigh(e *event.Event, g *state.Group, topic *state.Topic, t *trend, s *slope, kind climb) {
	s.rises++
	least := kind.share * float64(s.low.written-s.previous.written)
	rose := s.previous.at != 0 && float64(s.low.growth()-s.previous.growth()) > least
	// A group that is stuck has a finding which says why.
	stuck := func(i *progress.Impact) bool { return i.Group == g && slices.Contains(i.Topics, topic.Label()) }
	if !rose || x.hurts(stuck) {
		s.rises = 0
		s.base = s.low
	}
	s.previous = s.low
	if b := t.finding; b != nil && !b.closed {
		b.recovered = s.low.lag <= b.base.lag+lagRecords/2
		if b.recovered {
			b.close()
		}
		return
	}
	inHand := rate(s.low.written-s.base.written, s.low.at-s.base.at) * lagTime.Seconds()
	if s.rises < lagRises || s.low.at-s.base.at < kind.length || s.low.growth()-s.base.growth() < lagRecords || float64(s.low.lag) < inHand {
		return
	}
	b := open[backlog](&x.base, e.Group+" "+topic.Label(), e)
	b.note(e)
	b.about.Partition = event.Opt[int32]{}
	b.leaveOutBroker()
	b.group = g
	b.topic = topic
	b.trend = t
	b.members = g.Size()
	b.base = s.base
	b.peak = t.now
	b.first = s.base.at
	b.count = t.now.lag
	t.finding = b
	b.raise()
}

func (b *backlog) describe() (msg, advice string) {
	elapsed := b.peak.at - b.base.at
	read := b.peak.consumed - b.base.consumed
	return sentences(
			fmt.Sprintf("%s fell behind on %s: its lag grew from %d to %d records in %s", b.about.Group, b.about.PartitionName(), b.base.lag, b.peak.lag, text.Duration(elapsed)),
			fmt.Sprintf("About %.0f records per second were written, and it got through %.0f", rate(b.peak.written-b.base.written, elapsed), rate(read, elapsed)),
			when(b.recovered, "It has caught up")),
		sentences(b.remedy(read), "Unread records are lost once they are older than the topic's retention.ms")
}

// remedy asks for more consumers only where they would have something to do.
func (b *backlog) remedy(read int64) string {
	partitions := len(b.topic.Partitions)
	var worst int64
	for _, point := range b.trend.points {
		worst = max(worst, point.lag())
	}
	switch {
	case read == 0:
		return "The group commits but does not advance. Look in its log for what it is waiting for"
	case partitions == 1:
		return "The topic has one partition, so only one consumer can read it. Make the handling of a record faster, or add partitions first"
	case b.members >= partitions:
		return "Each partition has a consumer of its own already. Make the handling of a record faster, or add partitions first"
	case len(b.trend.points) > 1 && worst*10 >= b.trend.now.lag*9:
		return "Nearly all of the lag is on one partition, which only one consumer can read. Spread the keys more evenly, or make the handling of a record faster"
	}
	return fmt.Sprintf("Add consumers to the group, up to one for each of the %d partitions, or make the handling of a record faster", partitions)
}
