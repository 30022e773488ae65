package track

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

// partition is who leads and holds a partition.
type partition struct {
	leader, epoch event.Opt[int32]
	// version orders changes to the ISR, when their source gives it.
	version       event.Opt[int32]
	replicas, isr []int32
	// updated is when it was last heard of, and logged when the metadata log
	// last changed it.
	updated, logged time.Time
	history         epochHistory
}

// partitionNews is what one message says of a partition. The rest is unknown or nil.
type partitionNews struct {
	leader, epoch, version event.Opt[int32]
	replicas, isr          []int32
	// isChange is true if the message itself says that something changed, and
	// formerLeader may then say from whom.
	isChange     bool
	formerLeader event.Opt[int32]
	fromLog      bool
	// isFirst is true for the state that a new partition is given.
	isFirst bool
}

// logAuthority is how long after a record of the metadata log other sources,
// which trail it, are not believed.
const logAuthority = 5 * time.Second

// observe reports what is new in news.
func (ts *topics) observe(x *exchange, tp *topic, index int32, news partitionNews) {
	if tp == nil {
		return
	}
	now := x.time
	p, seen := tp.partitions[index]
	if !seen {
		if !ts.limit.take(&x.context) {
			return
		}
		p = &partition{leader: news.formerLeader}
		tp.partitions[index] = p
	}
	if p.isStale(news, now) && (tp.id != noID || now.Sub(p.updated) < epochMemory) {
		return
	}
	before := *p
	p.apply(news, now)
	begin := func(kind event.Kind, level event.Level) *event.Event {
		e := x.beginTopic(kind, level, tp)
		e.Partition = event.Some(index)
		e.Leader = p.leader
		e.LeaderEpoch = p.epoch
		e.Replicas = p.replicas
		e.ISR = p.isr
		return e
	}
	if news.leader.Known && p.leader != before.leader && (before.leader.Known || news.isChange) {
		begin(event.LeaderChange, event.Info).PreviousLeader = before.leader
		x.send()
	}
	if news.isr != nil && !sameSet(p.isr, before.isr) && (before.isr != nil || news.isChange) {
		begin(event.ISRChange, event.Info).PreviousISR = before.isr
		x.send()
	}
	if !seen || !slices.Equal(p.replicas, before.replicas) || before.isr == nil && p.isr != nil || !before.leader.Known && p.leader.Known {
		e := begin(event.PartitionState, event.Debug)
		if news.isFirst {
			e.Level = event.Info
		}
		x.send()
	}
}

func (p *partition) isStale(news partitionNews, now time.Time) bool {
	bothKnown := news.epoch.Known && p.epoch.Known
	switch {
	case news.fromLog:
		return false
	case bothKnown && news.epoch.Value < p.epoch.Value, news.version.Known && p.version.Known && news.version.Value < p.version.Value:
		return true
	case bothKnown && news.epoch == p.epoch && news.leader.Known && p.leader.Known && p.leader.Value >= 0 && news.leader != p.leader:
		// Within an epoch the leader is fixed. Metadata gives -1 for one that
		// it cannot name an address for.
		return true
	}
	disagrees := news.leader.Known && p.leader.Known && news.leader != p.leader || news.isr != nil && p.isr != nil && !sameSet(news.isr, p.isr)
	return disagrees && now.Sub(p.logged).Abs() < logAuthority
}

func (p *partition) apply(news partitionNews, now time.Time) {
	if news.fromLog {
		// A change in the log gives no epoch, but naming a leader raises it,
		// unless another source has told of this very change already.
		isRepeat := news.leader == p.leader && !p.updated.Equal(p.logged)
		if news.leader.Known && !news.epoch.Known && p.epoch.Known && !isRepeat {
			p.epoch.Value++
		}
		p.logged = now
	}
	p.updated = now
	p.leader = cmp.Or(news.leader, p.leader)
	p.epoch = cmp.Or(news.epoch, p.epoch)
	p.history.lowest = cmp.Or(p.history.lowest, p.epoch)
	p.version = cmp.Or(news.version, p.version)
	if news.replicas != nil && !slices.Equal(news.replicas, p.replicas) {
		p.replicas = slices.Clone(news.replicas)
	}
	if news.isr != nil && (p.isr == nil || !sameSet(news.isr, p.isr)) {
		p.isr = slices.Clone(news.isr)
	}
}

func sameSet(a, b []int32) bool {
	return slices.Equal(a, b) || len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
