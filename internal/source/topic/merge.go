package topic

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
)

const (
	fetchBytes          = 4 << 20
	fetchPartitionBytes = 512 << 10
	// queueBytes is shared among the partitions. One that is above its share is
	// not fetched until the others have caught up with it.
	queueBytes = 16 << 20
)

// partition is what remains to be read of one.
type partition struct {
	id int32
	// next is the first offset that is not queued yet.
	next, end int64
	queue     []*kgo.Record
	queued    int
	paused    bool
	// err is why it was given up.
	err error
}

func (p *partition) isFetched() bool { return p.err != nil || p.next >= p.end }

// merge delivers the records in the order of their times, so that a later state
// replaces an earlier one. Each partition keeps its own order.
func (r *reader) merge(ctx context.Context, out event.Consumer) {
	starts := map[int32]kgo.Offset{}
	for _, p := range r.partitions {
		if !p.isFetched() {
			starts[p.id] = kgo.NewOffset().At(p.next)
		}
	}
	r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: starts})
	var e event.Event
	var ticked time.Time
	for ctx.Err() == nil {
		p := r.nextInTurn()
		if p == nil {
			return
		}
		if len(p.queue) == 0 {
			r.fill(ctx, p)
			continue
		}
		record := p.queue[0]
		p.queue[0] = nil
		p.queue = p.queue[1:]
		p.queued -= size(record)
		if record.Timestamp.Sub(ticked) >= time.Second {
			ticked = record.Timestamp
			out.Tick(ticked)
		}
		r.deliver(record, &e, out)
	}
}

// size includes what the client keeps beside a record's bytes.
func size(record *kgo.Record) int { return len(record.Key) + len(record.Value) + 200 }

// nextInTurn returns a partition that must be fetched first, or else the one with
// the earliest record. It returns nil at the end.
func (r *reader) nextInTurn() (next *partition) {
	for _, p := range r.partitions {
		switch {
		case len(p.queue) == 0 && !p.isFetched():
			return p
		case len(p.queue) > 0 && (next == nil || p.queue[0].Timestamp.Before(next.queue[0].Timestamp)):
			next = p
		}
	}
	return next
}

// fill fetches until a partition has records, or gives it up.
func (r *reader) fill(ctx context.Context, wanted *partition) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	for len(wanted.queue) == 0 && !wanted.isFetched() {
		r.pauseFullPartitions()
		fetches := r.client.PollFetches(ctx)
		fetches.EachRecord(r.enqueue)
		fetches.EachError(func(_ string, id int32, err error) {
			if p := r.partition(id); p != nil && errors.Is(err, kerr.TopicAuthorizationFailed) {
				p.err = err
			} else if ctx.Err() == nil {
				r.lastErr = err
			}
		})
		if ctx.Err() != nil {
			r.giveUpEmptyPartitions(cmp.Or(r.lastErr, ctx.Err()))
		}
	}
}

// giveUpEmptyPartitions spares the wait for each partition of a broker that is gone.
func (r *reader) giveUpEmptyPartitions(cause error) {
	for _, p := range r.partitions {
		if len(p.queue) == 0 && !p.isFetched() {
			p.err = cause
		}
	}
}

func (r *reader) enqueue(record *kgo.Record) {
	p := r.partition(record.Partition)
	if p == nil || p.isFetched() {
		return
	}
	p.next = record.Offset + 1
	if record.Offset < p.end && !record.Attrs.IsControl() {
		p.queue = append(p.queue, record)
		p.queued += size(record)
	}
}

func (r *reader) pauseFullPartitions() {
	var pause, resume []int32
	for _, p := range r.partitions {
		isFull := p.isFetched() || p.queued > queueBytes/len(r.partitions)
		if isFull && !p.paused {
			pause = append(pause, p.id)
		} else if !isFull && p.paused {
			resume = append(resume, p.id)
		}
		p.paused = isFull
	}
	if pause != nil {
		r.client.PauseFetchPartitions(map[string][]int32{r.Topic: pause})
	}
	if resume != nil {
		r.client.ResumeFetchPartitions(map[string][]int32{r.Topic: resume})
	}
}
