package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var growingLag = &kind{"growing_lag", event.Warn, 10 * time.Minute}

const (
	// Lag rises and falls between commits, so it is taken at commits, and only the
	// lowest of each lagWindow counts. That must rise lagRises times in a row,
	// which a burst or a rebalance does not bring about.
	lagWindow = 10 * time.Second
	lagRises  = 3
	// The lag must have grown by lagRecords, and be more than is written in
	// lagTime. Less is what a consumer has in hand under a rising load.
	lagRecords = 100
	lagTime    = 5 * time.Second
)

// progress sums a reader's partitions. Only lag includes what each had when
// it was first seen, so that a new partition does not look like growth.
type progress struct {
	at                     instant
	lag, written, consumed int64
}

func (p progress) growth() int64 { return p.written - p.consumed }

type trend struct {
	now progress
	// low is the lowest point of the window that began at started, previous that
	// of the window before, and base the one from which it has only risen.
	low, previous, base progress
	started             instant
	rises               int
	finding             *backlog
}

type backlog struct {
	finding
	base, peak progress
	recovered  bool
}

func (d *diagnoser) followLag(e *event.Event, c *cluster, r *reader, before, now position) {
	t := &r.trend
	t.now.at = d.at
	t.now.lag = t.now.lag + now.lag() - before.lag()
	if before.end == 0 || now.end == 0 {
		return
	}
	if now.committed < before.committed {
		// The group was rewound on purpose, or the topic made again.
		*t = trend{now: t.now, finding: t.finding}
		return
	}
	// An end that the commit has overtaken is out of date.
	t.now.written += max(now.end, now.committed) - max(before.end, before.committed)
	t.now.consumed += now.committed - before.committed
	switch {
	case t.started == 0:
		t.started = d.at
		t.low = t.now
	case d.at-t.started >= lagWindow:
		d.judgeLag(e, c, t)
		t.started = d.at
		t.low = t.now
	case t.now.growth() < t.low.growth() || d.at == t.started:
		t.low = t.now
	}
	if b := t.finding; b != nil && !b.closed {
		b.last = d.at
		if t.now.lag > b.peak.lag {
			b.peak = t.now
			b.count = t.now.lag
		}
	}
}

func (d *diagnoser) judgeLag(e *event.Event, c *cluster, t *trend) {
	t.rises++
	if t.previous.at == 0 || t.low.growth() <= t.previous.growth() {
		t.rises = 0
		t.base = t.low
	}
	t.previous = t.low
	if b := t.finding; b != nil && !b.closed {
		b.recovered = t.low.lag <= b.base.lag+lagRecords/2
		if b.recovered {
			d.resolve(b)
		}
		return
	}
	if t.rises < lagRises || t.low.growth()-t.base.growth() < lagRecords || float64(t.low.lag) < rate(t.low.written-t.base.written, t.low.at-t.base.at)*lagTime.Seconds() {
		return
	}
	b := open[backlog](d, growingLag, c, e.Group+" "+cmp.Or(e.Topic, e.TopicID), e)
	b.note(e)
	b.about.Partition = event.Opt[int32]{}
	b.origin.Broker = ""
	b.origin.BrokerID = event.Opt[int32]{}
	b.base, b.peak, b.first, b.count, t.finding = t.base, t.now, t.base.at, t.now.lag, b
	d.raise(b)
}

// rate is per second.
func rate(n int64, elapsed time.Duration) float64 {
	return float64(n) / max(elapsed, time.Millisecond).Seconds()
}

func (b *backlog) describe() (msg, advice string) {
	elapsed := b.peak.at - b.base.at
	read := b.peak.consumed - b.base.consumed
	return sentences(
			fmt.Sprintf("%s fell behind on %s: its lag grew from %d to %d records in %s", b.about.Group, b.about.PartitionName(), b.base.lag, b.peak.lag, text.Duration(elapsed)),
			fmt.Sprintf("About %.0f records a second were written, and it got through %.0f", rate(b.peak.written-b.base.written, elapsed), rate(read, elapsed)),
			when(b.recovered, "It has caught up")),
		choose(read == 0, "The group commits but does not advance. Look in its log for a record that it fails on again and again, or a partition that it has paused.",
			"Add consumers to the group (up to one for each partition, then add partitions), or make the handling of a record faster. Unread records are lost once they are older than the topic's retention.ms.")
}
