package progress

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// A writer can be held up with no request in sight that waits: it writes with
// acks=0, or it is cut off before the point of capture.

// networkTrouble follows a connection on which TCP gets nothing through.
func (l *Ledger) networkTrouble(e *event.Event, c *state.Conn) {
	a := accountOf.Peek(c.Client)
	if a == nil || c.Lossy || state.Millis(e.DurationMillis) < overdue {
		return
	}
	// A write that expects an answer shows by itself that it does not arrive.
	unconfirmed := unconfirmedOf.Peek(c) != nil
	var trouble state.Trouble
	switch {
	case e.Trouble == event.TroubleRetransmission && (unconfirmed || e.From == event.PartyBroker):
		trouble = c.Loss()
	case e.Trouble == event.TroubleZeroWindow && unconfirmed && e.From == event.PartyBroker:
		trouble = c.FullWindow()
	default:
		return
	}
	sign := l.sign(Waiting, e, c)
	sign.API = event.Some[int16](kafka.Produce)
	for _, w := range a.writers {
		if w.from == c.Address && w.broker == c.Broker {
			l.writerJammed(w, sign, trouble)
		}
	}
}

func (l *Ledger) writerJammed(w *writer, sign Sign, trouble state.Trouble) {
	if !w.stall.open() && sign.Conn.Waiting.Sent == 0 && w.accepted.steadyAt(trouble.Since, overdue) {
		w.stall = l.suspect(event.ImpactWriteStall, w.account, trouble.Since, writeThreshold)
		w.stall.partition = w.partition
		w.stall.note(sign, trouble.Since, trouble.Until)
		w.stall.jammedOn = sign.Conn
	}
	if trouble.Over && w.isJammedOn(sign.Conn) {
		l.recover(w.stall, trouble.Until)
	}
}

// isJammedOn is true while what the writer sends on a connection proves nothing.
func (w *writer) isJammedOn(c *state.Conn) bool { return w.stall.open() && w.stall.jammedOn == c }

// noteAge learns how old a writer's records are when they are sent. It finds the
// stall of one that was prompt, fell silent, and then sent what had piled up.
func (l *Ledger) noteAge(w *writer, e *event.Event, c *state.Conn, made state.Instant) {
	// A burst, such as the flush of a cache, has records of all ages.
	const longEnough = 3 * time.Second
	since := max(made+w.delay, w.accepted.last)
	wasPrompt := w.delayKnown && w.accepted.last-w.promptSince >= longEnough && made > state.Millis(w.timestamp)
	// Streams and Connect pass on the timestamps of their input.
	if wasPrompt && c.Sent-since >= quietThreshold && w.accepted.steadyAt(since, overdue) && !identity.IsFramework(c.Client.ID) {
		h := l.stallWriter(w, since)
		h.note(l.sign(Unsent, e, c), since, c.Sent)
		h.inferred = true
		l.recover(h, l.state.At)
	}
	if !w.delayKnown {
		w.promptSince = c.Sent
	}
	w.delay = c.Sent - made
	w.delayKnown = w.delay.Abs() < overdue
}
