package progress

import (
	"cmp"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

func (l *Ledger) fetched(e *event.Event, c *state.Conn, a *account) {
	f := fetcherOf.Of(c)
	if c.Opened == 0 && len(e.Topics) == 0 {
		a.fetchedUnlisted = l.state.At
	}
	at := l.state.At
	f.maxWait = state.Millis(e.MaxWaitMillis)
	a.maxWait = max(f.maxWait, 1)
	if isWaiting(e) {
		l.fetchWaits(f, e, c, a)
		return
	}
	if at-c.Sent >= f.maxWait+overdue {
		l.fetchWaits(f, e, c, a)
	}
	for i, partition := range l.state.Partitions {
		answer := &e.Partitions[i]
		p := l.positionFor(f, c, a, partition, answer.Offset)
		switch {
		case p == nil:
		case answer.ErrorCode == 0:
			l.fetchSucceeded(p, e, c, answer)
		default:
			l.fetchRefused(p, e, c, answer)
		}
	}
	if len(e.Errors) > 0 && e.Records.Value == 0 && len(e.Partitions) <= 1 && !f.waiting {
		return
	}
	f.fetched = at
	a.fetched = at
	if f.waiting {
		// A session's answer leaves out the partitions on which nothing has changed.
		f.waiting = false
		for _, p := range f.positions {
			if p.conn == c && p.stall.open() && p.stall.waitingOn == c {
				l.resumeReader(p, at)
			}
		}
	}
}

func (l *Ledger) fetchWaits(f *fetcher, e *event.Event, c *state.Conn, a *account) {
	f.waiting = true
	for i, partition := range l.state.Partitions {
		if !f.positionOf[partition].hasLeft(c) {
			l.positionFor(f, c, a, partition, e.Partitions[i].Offset)
		}
	}
	for _, p := range f.positions {
		if p.conn != c || p.retired || p.account != a {
			continue
		}
		// A fetch may wait for records, but not where they had been flowing.
		allowed := f.maxWait
		if p.deliveries.steadyAt(c.Sent, overdue) && e.MinBytes.Value <= 1 {
			allowed = min(allowed, p.deliveries.interval)
		}
		due := c.Sent + allowed
		l.stallReader(p, due, fetchThreshold+f.maxWait-allowed).wait(l.waitSign(e, c), due)
	}
}

// hasLeft reports whether a reader has gone on at another connection since it asked
// on this one. Some libraries close a dead connection only after that.
func (p *position) hasLeft(c *state.Conn) bool {
	return p != nil && p.conn != c && p.answered > c.Sent
}

// dropFetch forgets a fetch that its client closed on before the answer was due or had begun.
func (l *Ledger) dropFetch(c *state.Conn) {
	f := fetcherOf.Peek(c)
	if f == nil || c.CutOff != 0 {
		return
	}
	for _, p := range f.positions {
		if h := p.stall; h.open() && h.waitingOn == c && h.impact == nil && l.state.At-h.since < f.maxWait+overdue {
			h.dismiss()
		}
	}
}

func (l *Ledger) fetchRefused(p *position, e *event.Event, c *state.Conn, answer *event.PartitionData) {
	at := l.state.At
	h := l.stallReader(p, at, fetchThreshold)
	h.stopWaiting(c, at)
	h.note(l.refusal(e, c, answer.ErrorCode), at, at)
	h.inferred = false
	p.noteRefusal(answer)
}

func (l *Ledger) fetchSucceeded(p *position, e *event.Event, c *state.Conn, answer *event.PartitionData) {
	at := l.state.At
	if p.resets != p.partition.Resets {
		p.startOver()
	}
	l.checkPause(p, answer)
	if !p.firstAsked.Known && answer.Offset.Value > 0 {
		l.checkAddedPartition(p, e, c, answer.Offset.Value)
	}
	if answer.EpochEndOffset.Known {
		l.checkTruncation(p, e, c, answer.EpochEndOffset.Value)
	}
	if answer.Offset.Known && (p.next.Known && answer.Offset != p.next || p.outOfRange) {
		l.sought(p, e, c, answer)
	}
	if p.batch > 0 && c.Sent > p.deliveries.last {
		p.learnPace(c.Sent - p.deliveries.last)
	}
	// The same offset again is no progress, whatever comes with it.
	moved := answer.NextOffset.Known && (answer.NextOffset != p.next || answer.Offset != p.asked)
	p.asked = answer.Offset
	p.firstAsked = cmp.Or(p.firstAsked, p.asked)
	if answer.NextOffset.Known {
		l.countRepeats(p, answer)
		p.next = answer.NextOffset
	} else if answer.Offset.Known {
		p.next = answer.Offset
	} else if !p.next.Known && answer.Records == 0 && !answer.LastStableOffset.Known {
		p.next = answer.HighWatermark
	}
	p.answered = at
	p.firstAnswered = cmp.Or(p.firstAnswered, at)
	p.interrupted = p.interrupted && !answer.Offset.Known
	p.elsewhere = false
	p.place = state.PlaceOf(e)
	p.highWatermark = answer.HighWatermark.Value
	p.held = answer.LastStableOffset.Known && (e.ReadCommitted || answer.Records == 0) && (!p.next.Known || p.next.Value >= answer.LastStableOffset.Value)
	if p.held && !p.next.Known {
		p.next = answer.LastStableOffset
	}
	if p.stall.open() {
		l.fetchResumed(p, c, moved)
	}
	if moved {
		l.delivered(p, answer)
	}
	if p.account.lookups != nil {
		l.topicFound(p.account, p.partition.Topic)
	}
}

// fetchResumed ends a stall that the answer shows to be over.
func (l *Ledger) fetchResumed(p *position, c *state.Conn, moved bool) {
	// A fetch waits for records, by default up to this long, and that is no stall.
	const usualWait = 500 * time.Millisecond
	h := p.stall
	end := l.state.At
	switch {
	case h.waitingOn == c:
	case moved && h.latest.Symptom >= Held:
	case moved:
		end = min(end, c.Sent+usualWait)
	case p.isBehind():
		return
	default:
		end = c.Sent
	}
	// It may have been served by a leader that is out of sight.
	if h.latest.Symptom < Joining && c.Sent-h.until > LongestBackoff || h.latest.Symptom == Refused && h.latest.Broker == c.Broker && c.Sent-h.until > quietThreshold {
		end = h.until
	}
	if h.latest.Symptom == Held {
		p.longestHold = max(p.longestHold, end-h.since)
	}
	l.resumeReader(p, end)
}

func (l *Ledger) resumeReader(p *position, at state.Instant) {
	l.recover(p.stall, at)
	p.stall = nil
	p.progressed = l.state.At
	p.resumed = l.state.At
}

func (l *Ledger) delivered(p *position, answer *event.PartitionData) {
	at := l.state.At
	p.progressed = at
	p.account.delivered = at
	p.account.firstDelivered = cmp.Or(p.account.firstDelivered, at)
	p.behindSince = 0
	p.deliveries.beat(at)
	p.batch = answer.Records
	if answer.LastOffset.Known {
		p.lastRecord = answer.LastOffset
	}
	if answer.LastOffset.Known && p.group != nil {
		p.markDelivery(answer.LastOffset.Value, at)
	}
	l.allowFor(p, p.batch)
}

// learnPace notes how long the reader took before it asked for more. A small batch
// costs more per record than a large one, so the quickest pace counts.
func (p *position) learnPace(took time.Duration) {
	perRecord := int64(took) / p.batch
	p.batch = 0
	if p.perRecord.Known {
		perRecord = min(perRecord, 2*p.perRecord.Value+int64(time.Millisecond))
	}
	p.perRecord = event.Some(perRecord)
	// A reader that was quick and then stood still has not shown a habit.
	if took < quietThreshold || p.deliveries.count <= 1 || took <= 2*p.longestPause {
		p.longestPause = max(took, p.longestPause*7/8)
	} else {
		p.longestPause = max(2*p.longestPause, overdue)
	}
}

// allowFor gives a reader time for the records that it holds. Meanwhile it need
// not fetch any of its partitions.
func (l *Ledger) allowFor(p *position, records int64) {
	const assumedPace, longestGuess, longestPoll = 100 * time.Millisecond, 30 * time.Second, 5 * time.Minute
	records = min(records, 1<<20)
	needed := min(2*max(time.Duration(records)*min(time.Duration(p.perRecord.Value), longestPoll), p.longestPause), longestPoll)
	// A library fetches a batch or two ahead, so the first large ones show no pace.
	const largeBatch, fetchedAhead = 50, 3
	if records >= largeBatch {
		p.largeBatches++
	}
	if !p.perRecord.Known || records >= largeBatch && p.largeBatches <= fetchedAhead {
		needed = max(needed, min(time.Duration(records)*assumedPace, longestGuess))
	}
	if needed >= overdue {
		p.account.busyUntil = max(p.account.busyUntil, l.state.At+needed)
	}
}

// startOver forgets the offsets of a topic that was made again.
func (p *position) startOver() {
	p.resets = p.partition.Resets
	p.next = event.Opt[int64]{}
	p.lastRecord = event.Opt[int64]{}
	p.commits = commits{}
	p.replay = replay{}
	p.jumps = jumps{}
}

// readerBlocked suspects that a reader can no longer send its fetches.
func (l *Ledger) readerBlocked(p *position, sign Sign, at state.Instant) {
	if p.retired || p.elsewhere {
		return
	}
	if !p.stall.open() {
		f := fetcherOf.Of(p.conn)
		if p.isVacated() || at-f.fetched > f.maxWait+LongestBackoff {
			return
		}
		since := min(at, p.conn.Closed)
		l.stallReader(p, since, fetchThreshold).note(sign, since, at)
	}
	p.stall.blocked(sign, at)
}

// shareFetched follows a share group's member, which has no position of its own.
func (l *Ledger) shareFetched(e *event.Event, c *state.Conn, a *account) {
	switch {
	case e.Kind == event.RequestWaiting:
		l.stallSharing(a, e, c).wait(l.sign(Waiting, e, c), c.Sent)
	case e.Outcome == event.OutcomeAnswered && len(e.Errors) == 0:
		a.fetched = l.state.At
		if a.sharing.open() && (a.sharing.waitingOn == c || a.sharing.waitingOn == nil) {
			l.recover(a.sharing, l.state.At)
		}
	}
}

func (l *Ledger) shareRefused(e *event.Event, a *account, sign Sign) {
	l.stallSharing(a, e, sign.Conn).note(sign, l.state.At, l.state.At)
}

func (l *Ledger) stallSharing(a *account, e *event.Event, c *state.Conn) *harm {
	if !a.sharing.open() {
		a.sharing = l.suspect(event.ImpactReadStall, a, c.Sent, startThreshold)
		if e.Group != "" {
			a.sharing.group = l.state.Group(c.Cluster, e.Group)
		}
	}
	return a.sharing
}
