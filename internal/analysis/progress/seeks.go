package progress

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

const (
	// One seek is the application's own affair. repeatedJumps of them within
	// jumpWindow are a reader that keeps dropping records.
	repeatedJumps = 3
	jumpWindow    = time.Minute
	// replayThreshold is how long a reader must keep going back. A retry or two is over sooner.
	replayThreshold = 3 * time.Second
)

// jumps is a reader's going on further ahead than it had got.
type jumps struct {
	// outOfRange is true from that error until the next success.
	outOfRange bool
	refusedAt  event.Opt[int64]
	jumpCount  int
	skipping   *harm
}

// replay is a reader's going back to records that it has had.
type replay struct {
	// highest follows the furthest record that was delivered.
	highest int64
	// rewoundTo, rewoundFrom and rewoundAt describe the last time that it went back.
	rewoundTo, rewoundFrom int64
	rewoundAt              state.Instant
	period                 time.Duration
	rewinds, returns       int
	// undoesCommits is true if it went back to the same offset after it had seemed to get past it.
	undoesCommits bool
	// sparse is true if the last answer had fewer records than offsets.
	sparse    bool
	repeating *harm
}

func (p *position) noteRefusal(answer *event.PartitionData) {
	if answer.ErrorCode == kafka.OffsetOutOfRange && !p.outOfRange {
		p.outOfRange = true
		p.refusedAt = answer.Offset
	}
}

// sought follows a fetch that does not go on where the last one ended.
func (l *Ledger) sought(p *position, e *event.Event, c *state.Conn, answer *event.PartitionData) {
	offset := answer.Offset.Value
	wasOutOfRange := p.outOfRange
	p.outOfRange = false
	from := p.next
	if wasOutOfRange && p.refusedAt.Known {
		from = p.refusedAt
	}
	continuous := wasOutOfRange || l.state.SawAll(c.Client, p.answered) && !p.interrupted
	shorter := answer.HighWatermark.Value < from.Value && from == p.next && (wasOutOfRange || p.partition.Moved >= p.answered)
	switch {
	case !from.Known || !continuous || offset == from.Value:
	case offset > from.Value && wasOutOfRange:
		l.skip(p, l.sign(Reset, e, c), from.Value, offset).certain = true
	case offset > from.Value:
		l.jumped(p, l.sign(Jumped, e, c), from.Value, offset)
	case shorter:
		l.checkTruncation(p, e, c, max(offset, min(answer.HighWatermark.Value, offset)))
	case !wasOutOfRange:
		l.rewound(p, e, c, offset)
	}
}

func (l *Ledger) skip(p *position, sign Sign, from, to int64) *harm {
	at := l.state.At
	if !p.skipping.open() {
		p.skipping = l.readerHarm(event.ImpactRecordsSkipped, p, at, 0)
		p.jumpCount = 0
	}
	sign.Member = p.member
	sign.Offset = from
	sign.Target = to
	h := p.skipping
	h.note(sign, at, at)
	h.records += max(to-from, from-to)
	h.recovered = true
	return h
}

func (l *Ledger) jumped(p *position, sign Sign, from, to int64) {
	// The reader had these before it went back.
	from = max(from, min(p.highest, to))
	if from == to {
		return
	}
	// A new owner should begin no later than where the last one stopped.
	handedOver := p.givenAt > p.answered
	if handedOver && !l.allInSight(p) {
		return
	}
	h := l.skip(p, sign, from, to)
	p.jumpCount++
	h.certain = h.certain || handedOver || p.jumpCount >= repeatedJumps && l.state.At-h.since <= jumpWindow
	if !h.certain && p.group != nil && len(l.seeks) < mostNamed {
		impact := Impact{Kind: h.kind, Client: p.account.client, First: l.state.At}
		impact.add(&harm{group: p.group, partition: p.partition, since: l.state.At, until: l.state.At})
		l.seeks = append(l.seeks, &Seek{Impact: impact, Sign: *h.latest})
	}
}

// checkAddedPartition follows the first fetch of a partition that begins past its
// start. If it was added while the group read the topic, nobody got those records.
func (l *Ledger) checkAddedPartition(p *position, e *event.Event, c *state.Conn, offset int64) {
	listed := p.partition.Listed
	added := listed > p.partition.Topic.Described && p.givenAt >= listed && l.state.At-listed < jumpWindow
	if !added || p.group == nil || p.committed.Known || !p.group.InSight {
		return
	}
	readBefore := slices.ContainsFunc(l.book(p.group).positions, func(other *position) bool {
		return other.partition.Topic == p.partition.Topic && other.firstAnswered != 0 && other.firstAnswered < listed
	})
	if readBefore {
		sign := l.sign(Jumped, e, c)
		sign.Added = true
		l.skip(p, sign, 0, offset).certain = true
	}
}

// Seek is a member's jump ahead that is no harm so far.
type Seek struct {
	Impact Impact
	Sign   Sign
}

// Seeks returns those since it was last called.
func (l *Ledger) Seeks() []*Seek {
	seeks := l.seeks
	l.seeks = nil
	return seeks
}

// epochChecked follows OffsetForLeaderEpoch, with which a reader asks a new leader
// whether it has all that was read from the old one.
func (l *Ledger) epochChecked(e *event.Event, c *state.Conn, a *account) {
	for i, partition := range l.state.Partitions {
		end := e.Partitions[i].EpochEndOffset
		for _, p := range a.positions {
			if p.partition == partition && p.account == a && end.Known && e.Partitions[i].ErrorCode == 0 {
				l.checkTruncation(p, e, c, end.Value)
			}
		}
	}
}

func (l *Ledger) checkTruncation(p *position, e *event.Event, c *state.Conn, end int64) {
	// Only what this reader was sent can have been taken from under it.
	if !p.next.Known || end >= p.next.Value || p.highest < p.next.Value || p.resets != p.partition.Resets {
		return
	}
	l.skip(p, l.sign(Truncated, e, c), p.next.Value, end).certain = true
	p.partition.End = event.Some(end)
	p.partition.Readable = event.Some(end)
	p.next = event.Some(end)
	p.highest = end
	p.lastRecord = event.Opt[int64]{}
}

// rewound follows a reader that goes back. Every rebalance does that once, and a
// reader that pauses and resumes does it often, but each time from further on.
func (l *Ledger) rewound(p *position, e *event.Event, c *state.Conn, offset int64) {
	at := l.state.At
	returns := 0
	if p.member != nil {
		returns = p.member.Returns
	}
	same := offset == p.rewoundTo
	overlapsAfterDropOut := offset < p.rewoundFrom && returns > p.returns
	p.undoesCommits = same && p.rewoundAt != 0 && (p.undoesCommits || !p.repeating.open())
	if p.rewoundAt == 0 || !same && !overlapsAfterDropOut || !p.repeating.open() {
		l.endReplay(p)
		p.repeating = l.readerHarm(event.ImpactReprocess, p, at, replayThreshold)
		p.rewinds = 0
		p.period = 0
	} else {
		p.period = at - p.rewoundAt
	}
	// Rebalances that others cause may come a few in a row.
	p.rewinds++
	needed := 2
	if p.givenAt > p.answered && returns == p.returns || !same {
		needed = 3
	}
	sign := l.sign(Repeating, e, c)
	sign.Member = p.member
	sign.Offset = offset
	sign.Target = p.highest
	sign.Sparse = p.sparse
	p.repeating.note(sign, at, at)
	p.repeating.threshold = replayThreshold
	if p.rewinds < needed {
		p.repeating.threshold = suspectExpiry
	}
	p.rewoundTo = offset
	p.rewoundFrom = p.next.Value
	p.rewoundAt = at
	p.returns = returns
}

// countRepeats counts the records of an answer that were delivered before.
func (l *Ledger) countRepeats(p *position, answer *event.PartitionData) {
	if answer.Offset.Value < p.highest && p.repeating.open() && answer.Offset.Known {
		p.repeating.records += min(min(answer.NextOffset.Value, p.highest)-answer.Offset.Value, answer.Records)
	}
	p.highest = max(p.highest, answer.NextOffset.Value)
	p.sparse = 2*answer.Records < answer.NextOffset.Value-answer.Offset.Value
}

func (l *Ledger) endReplay(p *position) {
	if h := p.repeating; h.open() {
		l.recover(h, min(h.until+p.period, l.state.At))
	}
	p.repeating = nil
}

// reviewReplay ends a replay when the reader has gone on for long enough without one.
func (l *Ledger) reviewReplay(p *position) {
	pause := max(3*p.period, replayThreshold)
	if p.period == 0 {
		pause = jumpWindow
	}
	if p.repeating.open() && p.deliveries.last-p.rewoundAt > pause {
		l.endReplay(p)
	}
}
