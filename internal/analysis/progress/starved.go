package progress

import (
	"slices"
	"strings"
	"time"

	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
)

// Most harm to readers sends no error. This file looks at each position in turn,
// and asks whether records wait for it while it does not move.

func (l *Ledger) reviewPositions() {
	l.positions = slices.DeleteFunc(l.positions, func(p *position) bool {
		if !p.retired && l.hasEnded(p) {
			l.retire(p)
		}
		return p.retired
	})
	for _, p := range l.positions {
		if p.account == nil || p.elsewhere {
			continue
		}
		l.reviewStarvation(p)
		if p.group != nil {
			l.reviewCommits(p)
		}
		l.reviewReplay(p)
	}
}

// hasEnded reports whether there is no more to learn of a position.
func (l *Ledger) hasEnded(p *position) bool {
	now := l.state.Now
	switch {
	case p.partition.Topic.Merged:
		return true
	case p.stall.open():
		return false
	case p.account == nil:
		return now-max(p.advanced, p.progressed) > time.Hour
	case p.group == nil:
		return p.conn.Closed != 0 && now-p.conn.Closed > LongestBackoff
	}
	return p.account.client.Forgotten && now-max(p.progressed, p.partition.Grew) > time.Hour
}

func (p *position) isBehind() bool {
	offset := p.offset()
	end := p.partition.End
	if !offset.Known {
		// A reader that has yet to ask is behind on what is written meanwhile.
		return (p.given || p.unassigned) && p.partition.Grew > p.givenAt
	}
	return end.Known && end.Value > offset.Value
}

func (l *Ledger) reviewStarvation(p *position) {
	if successor := readershipOf.Of(p.partition).newest; p.group == nil && p.stall.open() && p.stall.latest.Symptom == NotFetching && successor > p.stall.since-overdue {
		// Its group is out of sight, and has given the partition to another.
		l.resumeReader(p, successor)
		p.retired = true
		return
	}
	if !p.isBehind() {
		p.behindSince = 0
	} else if p.behindSince == 0 {
		p.behindSince = p.partition.Grew
	}
	since, waits := l.recordsWait(p)
	if !waits || l.settled-since < overdue {
		return
	}
	sign, threshold, judged := l.starvation(p, since)
	if !judged {
		return
	}
	h := p.stall
	if !h.open() {
		if !l.sawEnough(p.account, &sign, since) {
			p.progressed = l.state.Now
			return
		}
		h = l.stallReader(p, since, threshold)
		h.inferred = p.behindSince == 0
	}
	if h.latest == nil || !h.latest.explainsQuiet(&sign) && !h.latest.sameAs(&sign) {
		h.note(sign, h.until, h.until)
	}
	if h.latest.Symptom == Unreplicated && len(p.partition.ISR) == 1 && len(p.partition.Replicas) > 1 {
		h.latest.BelowMinISR = true
	}
	if h.latest.Symptom >= Joining {
		h.latest.Target = sign.Target
		h.threshold = threshold
	}
	h.extend(l.settled)
	if offset := p.offset(); offset.Known {
		h.records = max(p.partition.End.Value-offset.Value, p.uncommitted())
	}
}

// explainsQuiet reports whether a failure goes on explaining the quiet after it.
func (s *Sign) explainsQuiet(quiet *Sign) bool {
	left := quiet.Symptom == Vacated && !quiet.Member.Departure.Evicted
	return s.Symptom < Joining && quiet.Symptom > Unreplicated && !left && !s.wasAnswered()
}

// wasAnswered is true for a wait that has ended in an answer.
func (s *Sign) wasAnswered() bool {
	return s.Symptom == Waiting && s.Conn != nil && s.Conn.Waiting.Sent == 0
}

// isInTrouble reports whether a reader's quiet may be its answer to the cluster's failure.
func (l *Ledger) isInTrouble(p *position, since state.Instant) bool {
	a := p.account
	if a.troubleAt == 0 || !a.trouble.IsClusterTrouble() || a.trouble.wasAnswered() {
		return false
	}
	// A request that waits for a while in the middle of the quiet did not cause it.
	if a.trouble.Symptom == Waiting && a.troubleAt > since+quietThreshold {
		return false
	}
	stillWaiting := a.trouble.Symptom == Waiting && a.trouble.Conn.Closed == 0
	return stillWaiting || a.troubleAt > since-overdue || p.member != nil && p.member.Troubled > p.member.Heard
}

// recordsWait returns since when records have waited for a position, if any do.
func (l *Ledger) recordsWait(p *position) (since state.Instant, waits bool) {
	since = max(p.progressed, p.givenAt)
	switch {
	case p.isVacated() && p.uncommitted() > 0 && l.droppedOut(p):
		// The process lives on, and had stopped at its last commit.
		return max(p.processed, p.givenAt, min(p.pendingSince, p.deliveredAt(p.committed.Value))), true
	case p.isVacated() && !p.stall.open() && !l.droppedOut(p):
		// A consumer that is closed may leave a backlog, but no flow.
		return max(since, p.behindSince, p.vacatedAt()), p.behindSince != 0 && p.partition.Grew > p.vacatedAt()+overdue
	case p.behindSince != 0:
		return max(since, p.behindSince), true
	case p.unassigned:
		return since, !p.added && !p.partition.End.Known && p.member.Alive()
	case p.conn == nil || p.member == nil || !p.member.Alive() || p.partition.Grew > p.answered:
		return 0, false
	}
	// Without the writers in sight, a flow that stops together with the fetches must do.
	f := fetcherOf.Of(p.conn)
	stopped := p.conn.Waiting.Sent == 0 && l.settled-f.fetched > f.maxWait+overdue && p.deliveries.steadyAt(f.fetched, overdue)
	writersInSight := f.fetched-p.partition.Written < suspectExpiry
	return max(since, f.fetched), stopped && !writersInSight
}

// droppedOut reports whether a member is out of its group though its process lives on.
func (l *Ledger) droppedOut(p *position) bool {
	m := p.member
	d := m.Departure
	overran := d.Reason == "" && m.Client.Library != identity.Java && d.At-max(p.processed, p.givenAt) >= m.RebalanceTimeout*8/10
	return m.Conn.Closed == 0 && l.settled-d.At >= overdue/2 && (d.Evicted || d.OverranPoll() || overran)
}

// starvation says what a position that does not move looks like, and how long
// that may last. It is not judged if the reader may be at work out of sight.
func (l *Ledger) starvation(p *position, since state.Instant) (sign Sign, threshold time.Duration, judged bool) {
	a := p.account
	if p.group != nil && l.book(p.group).unsettled > l.settled && !p.stall.open() {
		return sign, 0, false
	}
	var f fetcher
	if p.conn != nil {
		f = fetcherOf.Value(p.conn)
	}
	// A library may reconnect between two fetches, and the next shows only when it is answered.
	polling := p.conn != nil && (p.conn.Closed == 0 || p.held && a.client.Conns > 0) && l.settled-f.fetched <= f.maxWait+overdue
	switch {
	case p.unassigned && p.conn != nil && p.group.IsCooperative() && l.settled-p.givenAt < unassignedThreshold:
		// A partition has no owner between the two rounds of a cooperative rebalance.
		return p.sign(Joining), quietThreshold, true
	case p.unassigned && p.behindSince == 0:
		return p.sign(Unassigned), unassignedThreshold, true
	case p.unassigned:
		return p.sign(Unassigned), quietThreshold, p.member.Alive()
	case p.group != nil && a.joins[p.group.Name].open():
		return *a.joins[p.group.Name].latest, a.joins[p.group.Name].threshold, true
	case p.isVacated() && p.member.Active && l.settled-a.client.Left < LongestBackoff && l.isInTrouble(p, since):
		// Some libraries close every connection while they wait to try again.
		return *a.trouble, quietThreshold, true
	case p.isVacated():
		alive := a.client.Conns > 0
		return p.sign(Vacated), quietThreshold, !isThrowaway(p.group) && l.allInSight(p) || alive && l.settled-p.vacatedAt() < overdue
	case p.group == nil && !l.mustGoOn(p), p.conn == nil && a.fetchesByID():
		return sign, 0, false
	case p.conn != nil && p.conn.Waiting.Sent != 0 && p.conn.Waiting.Sent < since+quietThreshold:
		return Sign{Symptom: Waiting, Conn: p.conn, Broker: p.conn.Broker, API: p.conn.Waiting.API, Place: p.conn.Waiting.Place}, fetchThreshold, true
	case polling && l.mayHaveMissedDelivery(p):
		return sign, 0, false
	case polling && p.held:
		return p.sign(Held), l.holdThreshold(p), true
	case polling && p.repeating.open() && p.rewinds > 1:
		return p.sign(Repeating), quietThreshold, true
	case a.trouble != nil && a.trouble.Symptom == Throttled && a.troubleAt > since:
		return *a.trouble, quietThreshold, true
	case polling && f.fetched > since && p.partition.Readable.Value <= p.next.Value:
		return p.sign(Unreplicated), quietThreshold, true
	case polling && p.answered >= f.fetched && p.highWatermark > p.next.Value && p.answered > p.progressed:
		return p.sign(Empty), quietThreshold + f.maxWait, true
	case a.busyUntil > l.settled && !p.stall.open():
		return sign, 0, false
	case p.member != nil && p.member.ToldToRejoin != 0 && p.member.ToldToRejoin < since+2*overdue:
		return p.sign(Joining), quietThreshold, true
	case l.isInTrouble(p, since):
		return *a.trouble, quietThreshold, true
	}
	// A fetch that waits for enough bytes is not yet on record.
	threshold = quietThreshold
	if polling {
		threshold = max(threshold, f.maxWait+2*overdue)
	}
	if p.conn == nil || p.conn.Client != a.client {
		threshold = max(startThreshold, a.maxWait+2*overdue)
	}
	if a.maxWait == 0 && !l.ending {
		threshold = firstFetchThreshold
	}
	if p.conn == nil && !p.given {
		// It is known only from its commits, and may be fetched under the topic's id.
		threshold = max(threshold, a.patience())
	}
	sign = p.sign(NotFetching)
	sign.Unlisted = p.conn == nil && a.fetchedUnlisted > since
	return sign, threshold, true
}

// holdThreshold is how long a reader may wait for a transaction. One whose producer
// keeps writing is at work, and may take as long as the default timeout.
func (l *Ledger) holdThreshold(p *position) time.Duration {
	for _, hold := range p.partition.Holds {
		// The first write of a transaction may have come before the capture.
		isHolder := hold.Offset == p.next.Value || hold.Offset > p.next.Value && hold.At-l.state.Began < writeThreshold
		if isHolder && (!hold.Open() || l.settled-hold.Producer.Busy < writeThreshold) {
			return time.Minute
		}
	}
	return max(quietThreshold, p.longestHold*3/2)
}

// fetchesByID reports whether a client reads a topic whose name is not known.
func (a *account) fetchesByID() bool {
	return slices.ContainsFunc(a.positions, func(p *position) bool { return p.conn != nil && !p.retired && p.partition.Topic.Name == "" })
}

// mustGoOn reports whether a reader without a group is expected to keep reading.
// One may just as well have found what it was looking for.
func (l *Ledger) mustGoOn(p *position) bool {
	f := fetcherOf.Of(p.conn)
	if p.stall.open() || p.conn.Closed == 0 && p.answered >= f.fetched && l.settled-f.fetched <= f.maxWait+overdue || p.held && p.conn.Closed == 0 {
		return p.account.client.Conns > 0 || p.account.client.Unwatched > p.account.client.Left
	}
	const leastDeliveries = 10
	tailing := p.deliveries.count >= leastDeliveries && p.highWatermark <= p.next.Value
	// Its group's coordinator may be out of sight, and have given the partition to another.
	replaced := readershipOf.Of(p.partition).newest > p.deliveries.last-overdue
	return tailing && !replaced && !p.private && p.conn.Closed == 0 && !strings.HasSuffix(p.account.client.ID, "-restore-consumer")
}
