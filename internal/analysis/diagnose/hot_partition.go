package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[hotPartition](kind{
	name: "hot_partition", level: event.Warn,
	when: "Of 1,000 records or more in a minute, one partition gets three quarters, or nine tenths if there are two. It is information if the others get none.",
	apis: []int16{kafka.Produce},
})

const (
	hotRecords = 1000
	// hotWrites is more than a sticky partitioner sends to one partition in a row.
	hotWrites = 20
	hotWindow = time.Minute
)

type hotPartition struct {
	base
	written []*state.Topic
}

// spread is how a topic's writes fell in the window that began at since.
type spread struct{ since, last state.Instant }

type share struct {
	records, writes int64
	place           state.Place
}

var (
	spreadOf = state.NewSlot[*state.Topic, spread]()
	shareOf  = state.NewSlot[*state.Partition, share]()
)

type skew struct {
	finding
	total      int64
	partitions int
}

func (x *hotPartition) observe(e *event.Event, _ *state.Conn) {
	if len(e.Errors) > 0 || e.Outcome == event.OutcomeUnanswered {
		return
	}
	for i, p := range x.Partitions {
		window := spreadOf.Of(p.Topic)
		if window.since == 0 {
			window.since = x.At
			x.written = append(x.written, p.Topic)
		}
		window.last = x.At
		s := shareOf.Of(p)
		s.records += e.Partitions[i].Records
		s.writes++
		s.place = state.PlaceOf(e)
	}
}

func (x *hotPartition) review() {
	for len(x.written) > 0 && x.waited(spreadOf.Of(x.written[0]).since, hotWindow) {
		topic := x.written[0]
		x.written = x.written[1:]
		x.weigh(topic, spreadOf.Value(topic))
		*spreadOf.Of(topic) = spread{}
		for _, p := range topic.Partitions {
			*shareOf.Of(p) = share{}
		}
	}
}

func (x *hotPartition) weigh(t *state.Topic, window spread) {
	// Producers avoid a broker that is away, and gaps hide writes.
	if t.Cluster.Disturbed >= window.since || len(t.Cluster.Silences) > 0 || len(t.Partitions) < 2 || !x.SawAll(nil, window.since) {
		return
	}
	hottest := t.Partitions[0]
	var total int64
	var inSight, written int
	for _, p := range t.Partitions {
		s := shareOf.Of(p)
		total += s.records
		if s.records > shareOf.Of(hottest).records {
			hottest = p
		}
		if s.records > 0 {
			written++
		}
		// A capture on one broker does not show the writes to the others.
		if s.records > 0 || p.Leader.Known && x.BrokerWithID(t.Cluster, p.Leader.Value).Answered != 0 {
			inSight++
		}
	}
	hot := shareOf.Of(hottest)
	lopsided := inSight > 2 && hot.records*4 >= total*3 || inSight == 2 && hot.records*10 >= total*9
	if !lopsided || total < hotRecords || hot.writes < hotWrites {
		return
	}
	s, _ := openBlank[skew](&x.base, t.Cluster, hottest.Name(), window.since)
	s.about = hottest.Subject()
	s.level = choose(written > 1, event.Warn, event.Info)
	s.count += hot.records
	s.total += total
	s.partitions = len(t.Partitions)
	s.last = window.last
	s.cite(hot.place)
	s.raise()
}

func (s *skew) describe() (msg, advice string) {
	return fmt.Sprintf("%s got %s of the %s written to its topic (%.0f%%), which has %d partitions. One broker and one consumer of each group carry that load.",
			s.about.PartitionName(), text.Counted(s.count, "record"), text.Grouped(s.total), 100*float64(s.count)/float64(s.total), s.partitions),
		"Most records probably share one key, which kafkatap records shows. Choose a key with more values, or none if order does not matter. More partitions or consumers do not help."
}
