package progress

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// writer is one client's writes to one partition.
type writer struct {
	account *account
	// partition is nil for requests that were cut off before they named one.
	partition *state.Partition
	broker    *state.Broker
	// from is the address of its last connection, which need not be kept in memory.
	from     string
	accepted rhythm
	// delay is how old a batch's first record was when the last prompt write was
	// sent. Where it is small, timestamps tell how long records have waited.
	delay      time.Duration
	delayKnown bool
	// promptSince is from when the delay has been small.
	promptSince state.Instant
	// timestamp is that of the last accepted batch. One that does not rise is no clock.
	timestamp event.Opt[int64]
	// end follows the last acknowledged record, as of resets.
	end    int64
	resets int
	// newestWaiting is the last request that was announced as waiting.
	newestWaiting state.Instant

	stall, loss *harm
	// refused is nil until a batch has been.
	refused *refusedBatch
}

// rhythm is how often something happens.
type rhythm struct {
	last     state.Instant
	interval time.Duration
	count    int
}

func (r *rhythm) beat(at state.Instant) {
	gap := at - r.last
	switch {
	case r.count == 1:
		r.interval = gap
	case r.count > 1:
		r.interval += (gap - r.interval) / 4
	}
	r.last = at
	r.count++
}

// steadyAt reports whether it was still going at a time, give or take some slack.
func (r *rhythm) steadyAt(at state.Instant, slack time.Duration) bool {
	const leastBeats, longestInterval = 4, 5 * time.Second
	return r.count >= leastBeats && r.interval <= longestInterval && at-r.last <= 3*r.interval+slack
}

func (l *Ledger) writer(a *account, p *state.Partition) *writer {
	w := a.writerOf[p]
	if w != nil {
		return w
	}
	w = &writer{account: a, partition: p}
	if l.state.Room(l.writerCount, l.state.Limits.Partitions, "pairs of writer and partition") && !a.client.Forgotten {
		if a.writerOf == nil {
			a.writerOf = map[*state.Partition]*writer{}
		}
		a.writerOf[p] = w
		a.writers = append(a.writers, w)
		l.writerCount++
	}
	return w
}

func (l *Ledger) produced(e *event.Event, c *state.Conn, a *account) {
	a.produces = true
	if len(e.Partitions) == 0 && isWaiting(e) {
		l.cutRequestWaits(e, c, a)
	}
	for i, p := range l.state.Partitions {
		batch := &e.Partitions[i]
		w := l.writer(a, p)
		w.broker = c.Broker
		w.from = c.Address
		switch {
		case isWaiting(e):
			l.writeWaits(w, e, c)
		case batch.ErrorCode != 0 && batch.ErrorCode != kafka.DuplicateSequence:
			l.writeRefused(w, e, c, batch)
		default:
			l.writeAccepted(w, e, c, batch)
		}
	}
}

// cutRequestWaits follows a Produce of which only the start was sent.
func (l *Ledger) cutRequestWaits(e *event.Event, c *state.Conn, a *account) {
	var topic *state.Partition
	if len(e.Topics) > 0 {
		topic = l.state.Partition(l.state.Topic(c.Cluster, e.Topics[0], ""), -1)
	}
	w := l.writer(a, topic)
	w.broker = c.Broker
	l.writeWaits(w, e, c)
	a.preparing.dismiss()
	a.preparing = w.stall
}

func (l *Ledger) stallWriter(w *writer, since state.Instant) *harm {
	if !w.stall.open() {
		w.stall = l.suspect(event.ImpactWriteStall, w.account, max(since, w.accepted.last), writeThreshold)
		w.stall.partition = w.partition
	}
	return w.stall
}

func (l *Ledger) writeWaits(w *writer, e *event.Event, c *state.Conn) {
	w.newestWaiting = max(w.newestWaiting, c.Sent)
	l.stallWriter(w, c.Sent).wait(l.waitSign(e, c), c.Sent)
}

// waitSign tells a wait for the broker from one that a quota asked for.
func (l *Ledger) waitSign(e *event.Event, c *state.Conn) Sign {
	if c.MutedUntil > c.Sent || e.ThrottleMillis.Value > 0 && state.Millis(e.ThrottleMillis)*2 > l.state.At-c.Sent {
		return l.sign(Throttled, e, c)
	}
	return l.sign(Waiting, e, c)
}

// noteLatency counts an answer that took long, whether or not it was announced.
func (l *Ledger) noteLatency(w *writer, e *event.Event, c *state.Conn) {
	at := l.state.At
	if at-max(c.Sent, w.accepted.last) >= overdue {
		l.stallWriter(w, c.Sent).note(l.waitSign(e, c), c.Sent, at)
		w.stall.inferred = false
	}
}

func (l *Ledger) writeAccepted(w *writer, e *event.Event, c *state.Conn, batch *event.PartitionData) {
	a := w.account
	at := l.state.At
	l.noteLatency(w, e, c)
	switch {
	case w.isJammedOn(c):
	case w.stall.open() || a.troubleAt > w.accepted.last:
		l.resumeWriter(w, c, batch)
	case batch.Timestamp.Known:
		l.noteAge(w, e, c, state.Millis(batch.Timestamp))
	}
	w.timestamp = batch.Timestamp
	w.accepted.beat(at)
	a.wrote = at
	if w.refused.exists() || w.loss != nil {
		l.storedAfterRefusal(w, batch)
	}
	if a.preparing != nil || a.lookups != nil {
		l.writable(a, w.partition.Topic)
	}
	if e.Acks.Is(0) {
		unconfirmedOf.Of(c).note(w, batch.Records, at)
	} else if batch.Offset.Known {
		l.checkLogKept(w, e, c, batch)
	}
	if w.newestWaiting > c.Sent+time.Millisecond {
		// Later requests were announced already, and wait on.
		l.stallWriter(w, at).wait(l.waitSign(e, c), at)
		c.Waiting.Sent = w.newestWaiting
	}
}

// resumeWriter ends a stall, and finds its start if the records' age tells it.
func (l *Ledger) resumeWriter(w *writer, c *state.Conn, batch *event.PartitionData) {
	a := w.account
	at := l.state.At
	queued := max(c.Sent, w.accepted.last)
	if w.delayKnown && batch.Timestamp.Value > w.timestamp.Value {
		queued = max(min(state.Millis(batch.Timestamp)+w.delay, c.Sent), w.accepted.last)
	}
	if !w.stall.open() {
		if at-queued < writeThreshold || a.trouble == nil || a.troubleAt < queued-overdue {
			return
		}
		l.stallWriter(w, queued).note(*a.trouble, queued, at)
	}
	h := w.stall
	h.since = min(h.since, queued)
	pause := queued - h.until
	tolerated := LongestBackoff
	switch {
	case h.inferred, h.latest.IsRefusal(kafka.IsFinalForWrite):
		// Nothing says that the client had anything to write meanwhile.
		tolerated = 3*w.accepted.interval + 2*time.Second
		if h.impact != nil && h.inferred {
			tolerated = LongestBackoff
		}
	case h.latest.IsRefusal(kafka.IsLeaderError) && h.latest.Broker == c.Broker:
		// It may have been served by a leader that is out of sight.
		tolerated = 2 * time.Second
	case w.refused.is(batch):
		tolerated = suspectExpiry
	}
	if pause > tolerated {
		at = h.until
	}
	l.recover(h, at)
}

func (l *Ledger) writeRefused(w *writer, e *event.Event, c *state.Conn, batch *event.PartitionData) {
	at := l.state.At
	code := batch.ErrorCode
	if h := w.stall; h.open() && kafka.IsFinalForWrite(code) && c.Sent-h.until > suspectExpiry/4 {
		l.end(h)
	}
	l.noteLatency(w, e, c)
	sign := l.refusal(e, c, code)
	h := l.stallWriter(w, c.Sent)
	h.stopWaiting(c, at)
	h.note(sign, at, at)
	h.inferred = false
	if kafka.IsUnknownTopic(code) && w.accepted.steadyAt(h.since, overdue) {
		h.pausedUntil = at + insistence
	}
	l.batchRefused(w, batch, sign, e.TransactionalID != "")
}

// writerBlocked suspects that a writer which was busy can no longer send.
func (l *Ledger) writerBlocked(w *writer, sign Sign, at state.Instant) {
	// A dial that gets no answer is known only after some seconds.
	const slack = 4 * time.Second
	if !w.stall.open() {
		if !w.accepted.steadyAt(at, slack) || w.accepted.last > at+overdue {
			return
		}
		since := w.accepted.last + w.accepted.interval
		l.stallWriter(w, since).inferred = true
		w.stall.note(sign, since, max(since, at))
	}
	w.stall.blocked(sign, at)
}

// writable ends the harms that kept a client from writing at all.
func (l *Ledger) writable(a *account, t *state.Topic) {
	l.recover(a.preparing, l.state.At)
	a.preparing = nil
	l.topicFound(a, t)
}

// prepared follows the requests without which a producer may not write.
func (l *Ledger) prepared(e *event.Event, c *state.Conn, a *account) {
	a.produces = true
	switch {
	case isWaiting(e):
		l.stallPreparation(a, c.Sent).wait(l.sign(Waiting, e, c), c.Sent)
	case len(e.Errors) == 0:
		l.recover(a.preparing, l.state.At)
		a.preparing = nil
	}
}

func (l *Ledger) stallPreparation(a *account, since state.Instant) *harm {
	if !a.preparing.open() {
		threshold := writeThreshold
		if a.wrote == 0 {
			threshold = startThreshold
		}
		a.preparing = l.suspect(event.ImpactWriteStall, a, since, threshold)
	}
	return a.preparing
}

func (l *Ledger) preparationRefused(a *account, sign Sign) {
	h := l.stallPreparation(a, sign.Conn.Sent)
	h.stopWaiting(sign.Conn, l.state.At)
	h.note(sign, l.state.At, l.state.At)
	h.definite = h.definite || kafka.IsFinalForWrite(sign.Code) || sign.Code == kafka.InvalidProducerEpoch || sign.Code == kafka.InvalidTransactionTimeout
}

// keepsTimestamps is true for the libraries whose retry of a batch has the same timestamp.
func keepsTimestamps(library identity.Library) bool {
	return library == identity.Java || library == identity.Librdkafka || library == identity.FranzGo
}
