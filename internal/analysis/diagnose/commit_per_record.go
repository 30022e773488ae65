package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[commitPerRecord](kind{
	name: "commit_per_record", level: event.Warn,
	when:   "100 commits within 20 s cover about one record each. One for each fetch counts only from 50 per second.",
	events: []event.Kind{event.OffsetCommit, event.ConnectionClose},
	apis:   []int16{kafka.OffsetCommit, kafka.Fetch},
})

const (
	// eagerCommits within commitWindow is 25 times the rate of automatic commits,
	// and more than a short job makes.
	eagerCommits = 100
	commitWindow = 20 * time.Second
	// A consumer that commits each batch, and gets its records one at a time, wastes
	// nothing worth saying below costlyCommitRate per second.
	costlyCommitRate = 50
)

type commitPerRecord struct{ base }

// committer is counted by connection, because many consumers on one host may share a name.
type committer struct {
	window  rateWindow
	offsets map[*state.Partition]int64
}

// deliveries counts what a client has fetched, as far as that is in sight.
type deliveries struct{ batches, records int64 }

var (
	committerOf  = state.NewSlot[*state.Conn, committer]()
	deliveriesOf = state.NewSlot[*state.Client, deliveries]()
)

func (x *commitPerRecord) observe(e *event.Event, c *state.Conn) {
	switch {
	case e.Kind == event.ConnectionClose:
		// A member that has left is remembered for a time, and its connection with it.
		if m := committerOf.Peek(c); m != nil {
			m.offsets = nil
		}
	case e.Kind == event.OffsetCommit && e.APIKey.Is(kafka.OffsetCommit):
		committerOf.Of(c).moved(x.PartitionOf(e), e.Offset.Value)
	case e.APIKey.Is(kafka.Fetch) && e.Records.Value > 0:
		fetched := deliveriesOf.Of(c.Client)
		fetched.records += e.Records.Value
		for i := range e.Partitions {
			fetched.batches += min(e.Partitions[i].Records, 1)
		}
	case e.Kind == event.Exchange && e.APIKey.Is(kafka.OffsetCommit) && len(e.Errors) == 0 && e.LatencyMillis.Known:
		x.countCommit(e, c)
	}
}

func (m *committer) moved(p *state.Partition, offset int64) {
	const mostPartitions = 1024
	before, known := m.offsets[p]
	if known {
		m.window.units += max(offset-before, 0)
	} else if m.offsets == nil || len(m.offsets) >= mostPartitions {
		m.offsets = map[*state.Partition]int64{}
	}
	m.offsets[p] = offset
}

func (x *commitPerRecord) countCommit(e *event.Event, c *state.Conn) {
	w := &committerOf.Of(c).window
	if !w.add(x.At, eagerCommits, commitWindow) {
		return
	}
	// A timer on a quiet topic moves by less than a record, and a commit for each poll by more.
	perRecord := 2*w.units > w.count && 2*w.units < 3*w.count
	fetched := deliveriesOf.Of(c.Client)
	perBatch := 2*fetched.records <= 3*fetched.batches
	if perRecord && (!perBatch || rate(w.count, w.last-w.since) >= costlyCommitRate) {
		x.confirm(w, e, c, describeCommitPerRecord)
	} else {
		w.restart()
	}
}

func describeCommitPerRecord(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s committed offsets for %s %d times in %s, about once for each record. Each commit is a replicated write of its own.",
			w.clients, w.about.Group, w.count, text.Duration(w.last-w.first)),
		"Commit once for many records, or on a timer: see " + w.library().name(commitInterval) + "."
}
