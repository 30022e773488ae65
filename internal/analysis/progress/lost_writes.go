package progress

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// refusedBatch is the oldest batch that was refused, and may yet be sent again.
type refusedBatch struct {
	// at is its last refusal, or 0 if there is no such batch.
	at        state.Instant
	records   int64
	timestamp event.Opt[int64]
	sequence  event.Opt[int32]
	sign      *Sign
	// counted is true if it is among the lost already.
	counted bool
}

func (r *refusedBatch) exists() bool { return r != nil && r.at != 0 }

func (r *refusedBatch) is(batch *event.PartitionData) bool {
	return r.exists() && r.timestamp == batch.Timestamp && r.sequence == batch.Sequence && (r.timestamp.Known || r.sequence.Known)
}

func (l *Ledger) batchRefused(w *writer, batch *event.PartitionData, sign Sign, transactional bool) {
	code := sign.Code
	library := w.account.client.Library
	splits := code == kafka.MessageTooLarge && batch.Records > 1 && (library == identity.Java || library == identity.UnknownLibrary)
	final := kafka.IsFinalForWrite(code) && !splits || transactional && code == kafka.InvalidProducerEpoch
	repeated := w.refused.is(batch)
	pending := w.refused.exists() && !w.refused.counted
	switch {
	case kafka.IsLeaderError(code), code == kafka.RequestTimedOut, code == kafka.NotEnoughReplicasAfterAppend:
		// It may have been stored all the same, or sent again out of sight.
		if repeated {
			w.refused.at = 0
		}
		return
	case pending && !repeated && w.refused.sign.Code == kafka.MessageTooLarge:
		l.lose(w, *w.refused.sign, w.refused.records, w.refused.at)
	case pending && !repeated && !final:
		return
	}
	if final && (!repeated || !w.refused.counted || !batch.Sequence.Known) {
		l.lose(w, sign, batch.Records, l.state.At)
	}
	if !final && !pending {
		l.refused = append(l.refused, w)
	}
	w.refused = &refusedBatch{at: l.state.At, records: batch.Records, timestamp: batch.Timestamp, sequence: batch.Sequence, sign: &sign, counted: final}
}

func (l *Ledger) lose(w *writer, sign Sign, records int64, at state.Instant) *harm {
	if !w.loss.open() {
		w.loss = l.suspect(event.ImpactWriteLost, w.account, at, 0)
		w.loss.partition = w.partition
	}
	w.loss.certain = sign.Symptom != HungUp || w.loss.certain
	w.loss.recovered = w.accepted.last > at
	w.loss.records += records
	w.loss.note(sign, at, at)
	return w.loss
}

// explainRefusal adds the broker's words, which come in an event of their own.
func (l *Ledger) explainRefusal(e *event.Event, a *account) {
	if e.ErrorMessage == "" {
		return
	}
	w := a.writerOf[l.state.PartitionOf(e)]
	if w == nil {
		return
	}
	if w.refused != nil {
		w.refused.sign.Message = e.ErrorMessage
	}
	for _, h := range []*harm{w.stall, w.loss} {
		if h.open() && h.latest.IsError(e.ErrorCode.Value) {
			h.latest.Message = e.ErrorMessage
		}
	}
}

// storedAfterRefusal asks whether an accepted batch is the one that was refused.
func (l *Ledger) storedAfterRefusal(w *writer, batch *event.PartitionData) {
	if w.loss.open() {
		w.loss.recovered = true
	} else {
		w.loss = nil
	}
	r := w.refused
	if !r.exists() {
		return
	}
	inOrder := keepsTimestamps(w.account.client.Library) || r.sign.Code == kafka.MessageTooLarge
	newer := inOrder && r.timestamp.Known && batch.Timestamp.Value > r.timestamp.Value
	if r.counted || !newer || r.sequence.Known && r.sequence == batch.Sequence && r.sign.Code == kafka.MessageTooLarge {
		r.at = 0
	}
}

// reviewRefusals counts the batches that their producers have given up on.
func (l *Ledger) reviewRefusals() {
	l.refused = slices.DeleteFunc(l.refused, func(w *writer) bool {
		r := w.refused
		client := w.account.client
		if r.at == 0 || r.counted || !l.state.SawAll(client, r.at) {
			r.at = 0
			return true
		}
		tried := r.at
		if w.stall.open() {
			tried = max(tried, w.stall.until)
		}
		exited := client.Conns == 0 && client.Left > r.at && client.Left >= client.Unwatched
		if l.state.Now-tried < LongestBackoff && (!l.ending || !exited) {
			return false
		}
		l.lose(w, *r.sign, r.records, r.at)
		r.at = 0
		return true
	})
}

// unconfirmed is a connection's last write with acks=0.
type unconfirmed struct {
	writer  *writer
	records int64
	at      state.Instant
}

var unconfirmedOf = state.NewSlot[*state.Conn, unconfirmed]()

func (u *unconfirmed) note(w *writer, records int64, at state.Instant) {
	*u = unconfirmed{writer: w, records: records, at: at}
}

// hungUpOnUnconfirmed follows a hang-up, which is how a broker refuses a write
// with acks=0. A restart can explain one, but not a second from a broker that
// has stayed up.
func (l *Ledger) hungUpOnUnconfirmed(c *state.Conn, sign Sign) {
	u := unconfirmedOf.Peek(c)
	if u == nil || l.state.At-u.at > time.Second || c.Answered > u.at+time.Second/10 && c.Sent > u.at {
		return
	}
	w := u.writer
	sign.API = event.Some[int16](kafka.Produce)
	again := w.loss.open() && w.loss.latest.Broker == c.Broker && c.Cluster.AbsenceOf(c.Broker.ID) == nil
	h := l.lose(w, sign, u.records, l.state.At)
	h.certain = h.certain || again
}

// checkLogKept notices a write that lands where acknowledged records were.
func (l *Ledger) checkLogKept(w *writer, e *event.Event, c *state.Conn, batch *event.PartitionData) {
	p := w.partition
	base := batch.Offset.Value
	// A retry of a stored batch is answered with its old offset, and answers from a
	// former leader may come late.
	moved := p.Moved != 0 && c.Sent >= p.Moved && l.state.At-p.Moved < suspectExpiry
	if base < w.end && w.resets == p.Resets && moved && !batch.Sequence.Known && p.Leader == c.Broker.ID {
		sign := l.sign(Truncated, e, c)
		sign.Offset = w.end
		sign.Target = base
		l.lose(w, sign, min(w.end-base, int64(w.accepted.count)*max(batch.Records, 1)), l.state.At).recovered = true
	}
	w.end = base + batch.Records
	w.resets = p.Resets
}
