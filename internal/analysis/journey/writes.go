package journey

import (
	"time"

	"kafkatap/decode/event"
)

// shortestTimeout is the least time after which a producer gives up on an answer.
const shortestTimeout = time.Second

// attempt is one sending of a record.
type attempt struct {
	writer        Reader
	conn          uint64
	correlationID int32
	sent          time.Time
	sequence      sequence
	// failed is true if it was refused or not answered.
	failed bool
}

func (t *Tracer) produced(e *event.Event) {
	p := t.partitionOf(e)
	a := attempt{
		writer: readerOf(&e.Origin), conn: e.Conn, correlationID: e.CorrelationID.Value, sent: e.Time, sequence: sequenceOf(e),
		failed: e.Error != "" || e.Outcome == event.OutcomeUnanswered,
	}
	j := t.journeyOfWrite(p, e, &a)
	j.note(&a)
	p.number(j, a.sequence)
	sent := stepAt(event.StepSent, e.Time, &e.Origin)
	sent.Acks = e.Acks
	j.add(sent)
	if e.Offset.Known {
		j.acknowledged = true
		p.place(j, e.Offset.Value)
	}
	if a.failed || e.Offset.Known {
		j.add(t.answerTo(e))
	}
	t.consider(j, e)
	if e.Transactional && e.Error == "" {
		t.joinTransaction(j, e)
	}
}

// journeyOfWrite looks for earlier attempts, and for a copy that a reader got
// before the write was answered or given up.
func (t *Tracer) journeyOfWrite(p *tracedPartition, e *event.Event, a *attempt) *journey {
	id := fingerprintOf(e)
	var stored *journey
	if e.Offset.Known {
		stored = p.storedAt(e, id)
	} else {
		stored = p.alike(id, func(j *journey) bool { return j.attempts == 0 && a.mayHaveStored(j, e) })
	}
	if stored != nil && stored.attempts > 0 {
		return stored
	}
	tried := p.numbered(id, a.sequence)
	if tried == nil || tried.attempts == 0 {
		tried = p.alike(id, func(j *journey) bool { return a.belongsTo(j, id) })
	}
	switch {
	case tried == nil && stored == nil:
		return t.begin(p, id)
	case tried == nil:
		return stored
	case stored != nil:
		t.merge(tried, stored)
	}
	return tried
}

func (a *attempt) mayHaveStored(fetched *journey, e *event.Event) bool {
	if len(fetched.sequences) > 0 && fetched.sequences[0] != a.sequence {
		return false
	}
	return mayBeStored(e.Error) && !fetched.began.Before(a.sent)
}

// mayBeStored is true for no error, and for those that a broker can give after it has appended a batch.
func mayBeStored(refusal string) bool {
	switch refusal {
	case "", "REQUEST_TIMED_OUT", "NOT_ENOUGH_REPLICAS_AFTER_APPEND", "NOT_LEADER_OR_FOLLOWER", "KAFKA_STORAGE_ERROR", "UNKNOWN_SERVER_ERROR":
		return true
	}
	return false
}

// belongsTo reports whether the attempt and a journey's are of the same record.
func (a *attempt) belongsTo(j *journey, id fingerprint) bool {
	switch {
	case j.attempts == 0, a.writer != j.first.writer, a.sequence.excludes(j.latest.sequence), a.sharesRequest(&j.first), a.sharesRequest(&j.latest):
		return false
	case a.sent.Before(j.first.sent):
		// A request counts as unanswered only when its connection ends.
		return a.failed
	case j.latest.failed:
		return !j.acknowledged
	}
	// The producer had stopped waiting when the answer came.
	return j.acknowledged && id == j.fingerprint && a.conn != j.latest.conn && a.sent.Sub(j.latest.sent) >= shortestTimeout
}

func (a *attempt) sharesRequest(other *attempt) bool {
	return a.conn == other.conn && a.correlationID == other.correlationID
}

func (j *journey) note(a *attempt) {
	if j.attempts == 0 || a.sent.Before(j.first.sent) {
		j.first = *a
	}
	if j.attempts == 0 || !a.sent.Before(j.latest.sent) {
		j.latest = *a
	}
	j.attempts++
}

func (t *Tracer) answerTo(e *event.Event) step {
	answer := stepAt(event.StepUnanswered, e.Time, &e.Origin)
	answer.Packet = 0
	answer.untimed = true
	if e.Outcome == event.OutcomeUnanswered {
		return answer
	}
	if t.hasExchange(e) {
		answer = stepAt(event.StepAcknowledged, t.exchange.time, &t.exchange.origin)
		answer.AfterMillis = event.Millis(max(answer.Time.Sub(e.Time), 0))
	} else {
		t.untimed++
	}
	answer.Kind = event.StepAcknowledged
	if e.Error != "" {
		answer.Kind = event.StepRefused
	}
	answer.Offset = e.Offset
	answer.Error = e.Error
	return answer
}

// merge moves into a journey one that was only seen being fetched.
func (t *Tracer) merge(j, fetched *journey) {
	j.partition.remove(fetched)
	fetched.leaveQueue()
	for _, s := range fetched.steps {
		j.add(s)
	}
	for _, offset := range fetched.offsets {
		j.partition.place(j, offset)
	}
	j.ended = j.ended || fetched.ended
	if j.record == nil && fetched.record != nil {
		t.keep(j, fetched.record)
	}
	*fetched = journey{mergedInto: j}
}
