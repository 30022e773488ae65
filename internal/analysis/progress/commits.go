package progress

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// A library that fetches ahead goes on fetching when its application has stopped.
// Only its commits show how far the application has got.

const (
	// markSpacing and markCount keep the times of deliveries for two usual commit intervals.
	markSpacing = 750 * time.Millisecond
	markCount   = 16
	// slowestCommits is above the intervals of Kafka Streams and Connect. It applies
	// until a client has shown its own.
	slowestCommits = 65 * time.Second
	// usualCommits is the default interval of most libraries.
	usualCommits = 5 * time.Second
)

// commits is what a position's commits show.
type commits struct {
	committed event.Opt[int64]
	// advanced is the last commit that moved, and processed the time from which
	// the application may have stood still.
	advanced, processed state.Instant
	// resumed is the end of the last stall, and pendingSince the first delivery
	// that has not been committed.
	resumed, pendingSince state.Instant
	// step is by how much the last commits moved, if each moved by the same.
	step      int64
	sameSteps int
	// marks are recent deliveries, in a ring.
	marks       *[markCount]mark
	newest      int
	commitStall *harm
}

// mark says that the records up to an offset were delivered from a time on.
type mark struct {
	lastRecord int64
	at         state.Instant
}

// commitRhythm is how often a client commits.
type commitRhythm struct {
	last state.Instant
	// gap is the longest recent time between commits, of count in all.
	gap   time.Duration
	count int
	// failed is the last commit that was refused or not answered.
	failed state.Instant
}

func (r *commitRhythm) note(at, joined state.Instant) {
	// Some libraries commit each partition in a request of its own.
	const oneRound = 100 * time.Millisecond
	switch gap := at - r.last; {
	case r.last != 0 && gap < oneRound:
	case r.last != 0:
		r.gap = max(min(gap, slowestCommits), r.gap*7/10)
		r.count++
	case joined != 0 && at-joined <= 2*usualCommits:
		r.gap = max(at-joined, usualCommits)
		r.count++
	}
	r.last = at
}

// patience is how long a client may hold records without a commit that moves.
func (a *account) patience() time.Duration {
	const trusted = 4
	r := &a.commits
	switch {
	case r.count == 0, r.count < trusted && identity.IsFramework(a.client.ID):
		return slowestCommits
	case r.count == 1 && r.gap < time.Second:
		return max(r.gap, usualCommits)*6/5 + time.Second
	}
	return max(r.gap*6/5+time.Second, quietThreshold)
}

func (p *position) markDelivery(lastRecord int64, at state.Instant) {
	if p.marks == nil {
		p.marks = new([markCount]mark)
	}
	if p.pendingSince == 0 {
		p.pendingSince = at
	}
	if at-p.marks[p.newest].at >= markSpacing {
		p.newest = (p.newest + 1) % markCount
		p.marks[p.newest].at = at
	}
	p.marks[p.newest].lastRecord = lastRecord
}

// deliveredAt returns about when a record was delivered, or 0 if it has not been.
// Of an old record it gives the earliest time that is remembered.
func (p *position) deliveredAt(offset int64) (at state.Instant) {
	if p.marks == nil {
		return 0
	}
	for i := range markCount {
		m := p.marks[(p.newest-i+markCount)%markCount]
		if m.at == 0 || m.lastRecord < offset {
			break
		}
		at = m.at
	}
	return at
}

// deliveredBetween reports whether one of the recent deliveries came in a period.
func (p *position) deliveredBetween(from, to state.Instant) bool {
	return p.marks != nil && slices.ContainsFunc(p.marks[:], func(m mark) bool { return m.at > from && m.at <= to })
}

// committed follows what a client offers to commit. That shows the application's
// progress even if the coordinator refuses it.
func (l *Ledger) committed(e *event.Event, c *state.Conn, a *account) {
	at := l.state.At
	if isWaiting(e) || len(e.Errors) > 0 || at-c.Sent >= overdue {
		a.commits.failed = at
	}
	switch {
	case !e.APIKey.Is(kafka.OffsetCommit):
	case e.Kind == event.RequestWaiting:
		l.commitWaits(e, c, a)
	case e.Outcome == event.OutcomeAnswered:
		l.commitAnswered(e, a)
	}
	if e.Kind == event.RequestWaiting || e.Group == "" {
		return
	}
	g := l.state.Group(c.Cluster, e.Group)
	var m *state.Member
	if e.APIKey.Is(kafka.OffsetCommit) {
		m = l.state.Member(c, e.Group)
		if a.isStalled() && a.commits.count > 0 {
			// The pause of a stall is not its usual one.
			a.commits.last = c.Sent
		}
		a.commits.note(c.Sent, m.Joined)
	}
	l.identifyTopic(e, a)
	for i, partition := range l.state.Partitions {
		offered := e.Partitions[i].Offset
		if !offered.Known {
			continue
		}
		p := l.groupPosition(g, partition)
		if p.conn == nil && m != nil {
			p = l.adoptFetched(p, a, m)
		}
		if p.account == nil && !p.given && !p.elsewhere && m != nil && e.Generation.Value > 0 {
			l.handTo(p, a)
			p.member = m
		}
		if m == nil && p.account != nil {
			p.account.commits.note(c.Sent, 0)
		}
		l.commit(p, offered.Value, c.Sent)
	}
}

// identifyTopic joins a reader's fetches, which may give only a topic's id, to its
// commits, which may give only the name. A capture that begins late has no Metadata
// to do that. It takes one topic on each side, and offsets that fit.
func (l *Ledger) identifyTopic(e *event.Event, a *account) {
	if len(e.Topics) != 1 || len(l.state.Partitions) == 0 {
		return
	}
	committed := l.state.Partitions[0]
	if committed.Topic.ID != "" || len(a.positions) == 0 {
		return
	}
	offered := e.Partitions[0].Offset.Value
	var nameless *state.Topic
	fits := false
	for _, p := range a.positions {
		switch topic := p.partition.Topic; {
		case p.conn == nil || p.retired || topic.Merged:
		case topic.Name != "" || nameless != nil && nameless != topic:
			return
		default:
			nameless = topic
			fits = fits || p.partition.Index == committed.Index && offered >= p.firstAsked.Value && offered <= p.next.Value
		}
	}
	if fits {
		l.state.Identify(nameless, committed.Topic)
	}
}

func (l *Ledger) commit(p *position, offset int64, at state.Instant) {
	before := p.committed
	p.committed = event.Some(offset)
	if before.Known && offset <= before.Value {
		return
	}
	previous := p.advanced
	if p.account != nil && previous != 0 {
		previous = max(previous, at-p.account.commits.gap)
	}
	p.advanced = at
	p.pendingSince = 0
	// The application has moved since the last commit, and not before it had the records.
	p.processed = max(previous, p.deliveredAt(offset-1))
	if waiting := p.deliveredAt(offset); waiting != 0 {
		p.pendingSince = at
		p.processed = max(p.processed, min(waiting, at))
	}
	if p.processed == 0 || p.conn == nil && before.Known {
		p.processed = at
	}
	if offset > p.rewoundTo && p.repeating.open() && !p.undoesCommits && (p.member == nil || p.member.Returns == 0) {
		l.endReplay(p)
	}
	// Without an earlier commit, the first fetch shows where the application began.
	from := cmp.Or(before, p.firstAsked)
	if from.Known && offset > from.Value && p.account != nil {
		l.moved(p, offset-from.Value, min(at-cmp.Or(previous, p.deliveries.last), slowestCommits))
	}
}

// moved ends the stalls that a commit shows to be over.
func (l *Ledger) moved(p *position, step int64, took time.Duration) {
	at := p.advanced
	p.sameSteps++
	if step != p.step {
		p.sameSteps = 0
	}
	p.step = step
	if h := p.commitStall; h.open() {
		// It went on at some time since the commit before was due.
		l.recover(h, at-min(p.usualGap, usualCommits)/2)
	}
	p.progressed = max(p.progressed, p.processed)
	if h := p.stall; h.open() && h.latest.Symptom == NotFetching && p.processed > h.since+overdue {
		if h.impact == nil {
			h.dismiss()
		}
		l.recover(h, p.processed)
	}
	if backlog := p.uncommitted(); backlog > 0 {
		needed := min(2*took*time.Duration(min(backlog, 1<<20))/time.Duration(step), p.account.patience())
		if needed >= overdue {
			p.account.busyUntil = max(p.account.busyUntil, at+needed)
		}
	}
}

// uncommitted counts the delivered records beyond the commit. Some applications
// commit the last record's offset rather than the next, so one does not count.
func (p *position) uncommitted() int64 {
	if !p.committed.Known || !p.lastRecord.Known || p.lastRecord.Value <= p.committed.Value {
		return 0
	}
	return p.lastRecord.Value + 1 - p.committed.Value
}

// reviewCommits finds a reader that goes on fetching, and no longer commits.
func (l *Ledger) reviewCommits(p *position) {
	a := p.account
	waiting := p.uncommitted()
	h := p.commitStall
	switch {
	case h.open() && waiting == 0:
		l.recover(h, h.until)
	case h.open() && !p.isVacated():
		h.extend(l.settled)
		h.records = waiting
	case h.open():
		l.end(h)
	case waiting > 0 && l.commitIsOverdue(p, waiting):
		since := max(p.processed, p.resumed, p.givenAt)
		if p.pendingSince > p.advanced {
			since = max(since, p.pendingSince)
		}
		h = l.readerHarm(event.ImpactReadStall, p, since, quietThreshold)
		sign := p.sign(NotCommitting)
		sign.Offset = p.committed.Value
		h.note(sign, since, l.settled)
		h.inferred = true
		h.records = waiting
		p.commitStall = h
		p.usualGap = a.commits.gap
	}
}

func (l *Ledger) commitIsOverdue(p *position, waiting int64) bool {
	a := p.account
	due := max(p.advanced, p.pendingSince, p.resumed, p.givenAt, a.commits.failed)
	if l.settled-due < a.patience() || p.stall.open() || p.repeating.open() && p.rewinds > 1 || p.isVacated() || p.conn == nil {
		return false
	}
	// A reader that commits every so many records has not had that many yet.
	if p.sameSteps >= 2 && p.step > 1 && waiting < p.step {
		return false
	}
	// Some libraries commit only when a batch arrives, so the last few may wait for the next.
	deliveredSince := p.deliveredBetween(max(p.advanced, p.pendingSince)+a.commits.gap+overdue, l.settled-overdue)
	if !deliveredSince && (waiting <= 4*max(p.step, 4) || a.client.Library == identity.KafkaJS) {
		return false
	}
	// A commit that cannot be sent is not on the wire.
	m := p.member
	coordinatorTrouble := a.trouble != nil && a.troubleAt > due && l.settled-a.troubleAt < a.patience() && a.trouble.IsClusterTrouble() ||
		m != nil && (m.Conn.Waiting.Sent != 0 || m.Active && m.Conn.Closed != 0 && m.Conn.HangUp != state.NoHangUp) || a.joins[p.group.Name].open()
	if coordinatorTrouble {
		a.commits.failed = l.settled
		return false
	}
	// One that has stopped fetching too is found by that, and more exactly.
	f := fetcherOf.Of(p.conn)
	return l.settled-f.fetched <= f.maxWait+overdue && l.state.SawAll(a.client, due)
}
