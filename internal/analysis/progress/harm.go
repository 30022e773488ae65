package progress

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

const (
	// suspectExpiry is the default delivery.timeout.ms. After it, a success is not
	// the end of the same wait.
	suspectExpiry = 2 * time.Minute
	// A client that has not tried for silentExpiry, or for goneExpiry without any
	// connection, has given up.
	silentExpiry = 5 * time.Minute
	goneExpiry   = time.Minute
	// lossLinger is how long after a loss another one belongs to the same impact.
	lossLinger = 30 * time.Second
	maxSigns   = 8
)

// harm is one stretch in which a client made no progress on one thing, or lost
// records there. It is only suspected until it has lasted for its threshold.
type harm struct {
	kind    event.FindingKind
	account *account
	// index is its place in the account's harms.
	index     int
	partition *state.Partition
	group     *state.Group
	// until is the latest time at which it is known to have gone on.
	since, until state.Instant
	threshold    time.Duration
	records      int64

	signs  []*Sign
	latest *Sign
	// waitingOn is the connection of a request that keeps the harm going, and
	// pausedUntil the end of a throttle, or of the client's own pause, that does.
	waitingOn   *state.Conn
	pausedUntil state.Instant
	// jammedOn is a connection on which TCP gets nothing through, until it does or ends.
	jammedOn *state.Conn
	// inferred is true if no attempt was seen to fail: the client has only gone
	// quiet where it used to be busy.
	inferred bool
	// certain needs no threshold, and definite only that no success follows soon.
	certain, definite bool
	// aftermath is true if it counts only because another harm came just before.
	aftermath bool
	// excused, if set, may put off or end a suspicion at each review.
	excused func(*harm) bool

	// recovered is true if the client got through afterwards.
	ended, recovered bool
	impact           *Impact
}

// suspect begins a harm. Past the limit it is ended from the start.
func (l *Ledger) suspect(kind event.FindingKind, a *account, since state.Instant, threshold time.Duration) *harm {
	h := &harm{kind: kind, account: a, since: since, until: since, threshold: threshold}
	h.ended = !l.state.Room(len(l.harms), l.state.Limits.Partitions, "stalled partitions and clients")
	if !h.ended {
		l.harms = append(l.harms, h)
		h.index = len(a.harms)
		a.harms = append(a.harms, h)
	}
	return h
}

func (l *Ledger) forgetEndedHarms() {
	l.harms = slices.DeleteFunc(l.harms, func(h *harm) bool {
		if h.ended {
			h.account.forget(h)
		}
		return h.ended
	})
}

func (a *account) forget(h *harm) {
	last := len(a.harms) - 1
	a.harms[h.index] = a.harms[last]
	a.harms[h.index].index = h.index
	a.harms = slices.Delete(a.harms, last, last+1)
}

// open is false for a nil harm too.
func (h *harm) open() bool { return h != nil && !h.ended }

// note adds a sign that covers a stretch of time. The pause before it belongs to
// the sign before.
func (h *harm) note(sign Sign, from, to state.Instant) {
	h.extend(from)
	if sign.Partition == nil {
		sign.Partition = h.partition
	}
	h.latest = h.find(&sign, from)
	h.latest.Count++
	h.latest.Conn = sign.Conn
	h.latest.Target = sign.Target
	h.latest.Until = max(h.latest.Until, to)
	h.extend(to)
}

func (h *harm) find(sign *Sign, from state.Instant) *Sign {
	for _, known := range h.signs {
		if known.sameAs(sign) {
			return known
		}
	}
	if len(h.signs) == maxSigns {
		return h.latest
	}
	added := *sign
	added.Since = from
	added.Length = 0
	added.Count = 0
	h.signs = append(h.signs, &added)
	return &added
}

// extend says that the harm has gone on, with nothing new to show.
func (h *harm) extend(to state.Instant) {
	if to <= h.until {
		return
	}
	if h.latest != nil {
		h.latest.Length += to - h.until
		h.latest.Until = to
	}
	h.until = to
}

// follow extends the harm by a new attempt, unless the client had stopped trying.
func (h *harm) follow(at state.Instant) {
	if at-h.until <= LongestBackoff {
		h.extend(at)
	}
}

// wait notes a request that has had no answer.
func (h *harm) wait(sign Sign, sent state.Instant) {
	h.note(sign, sent, sent)
	h.waitingOn = sign.Conn
	h.inferred = false
}

// stopWaiting counts the wait on a connection up to its answer or its end.
func (h *harm) stopWaiting(c *state.Conn, at state.Instant) {
	if h.waitingOn == c {
		h.waitingOn = nil
		h.extend(at)
	}
}

// recover ends a harm because the client got through.
func (l *Ledger) recover(h *harm, at state.Instant) {
	if !h.open() {
		return
	}
	h.extend(at)
	h.until = max(at, h.since)
	h.recovered = true
	l.end(h)
}

// end closes a harm where it stands.
func (l *Ledger) end(h *harm) {
	if h.open() {
		l.establish(h)
		h.ended = true
	}
}

// dismiss closes a harm without making an impact of it, if it is none yet.
func (h *harm) dismiss() {
	if h != nil {
		h.ended = true
	}
}

func (h *harm) isLoss() bool {
	return h.kind == event.ImpactWriteLost || h.kind == event.ImpactRecordsSkipped
}

func (l *Ledger) reviewHarm(h *harm) {
	if h.ended {
		return
	}
	now := l.state.Now
	client := h.account.client
	if h.impact == nil && !h.certain && l.mayBeAGap(h) {
		// What was missed may have been a success.
		h.dismiss()
		return
	}
	l.countWait(h)
	if h.impact == nil && h.excused != nil && h.excused(h) {
		return
	}
	l.establish(h)
	idle := now - h.until
	switch {
	case h.isLoss() && h.recovered && (idle >= lossLinger || l.ending):
		h.ended = true
	case h.impact == nil:
		h.ended = idle >= suspectExpiry
	default:
		h.ended = idle >= silentExpiry || idle >= goneExpiry && client.Conns == 0
	}
}

func (l *Ledger) countWait(h *harm) {
	if c := h.waitingOn; c != nil {
		switch {
		case c.Lossy:
			h.waitingOn = nil
		case c.Closed != 0:
			h.stopWaiting(c, c.Closed)
		case c.Waiting.Sent == 0:
			h.stopWaiting(c, c.Answered)
		default:
			h.extend(l.settled)
		}
	}
	if c := h.jammedOn; c != nil && c.Lossy {
		h.jammedOn = nil
	} else if c != nil {
		h.extend(cmp.Or(c.Closed, l.settled))
	}
	if h.account.client.Conns > 0 {
		h.extend(min(h.pausedUntil, l.settled))
	}
}

// establish makes a harm part of an impact, once it is more than a suspicion.
func (l *Ledger) establish(h *harm) {
	if h.impact != nil || h.latest == nil {
		return
	}
	key := foldKey{kind: h.kind, class: h.mainSign().class(), group: h.group}
	impact := h.account.impacts[key]
	// The aftermath of an impact belongs to it, however short.
	continues := impact != nil && !impact.Over && (h.isLoss() || h.since-impact.Last <= foldGap)
	length := h.until - h.since
	// A reader that works off its backlog pauses between fetches, and that is no aftermath.
	aftermath := continues && h.since-impact.lastInOwnRight() <= foldGap && length >= overdue && (h.latest.Symptom <= Joining || h.latest.Symptom == Vacated)
	confirmed := h.definite && !h.recovered && (l.ending || l.state.Now-h.since >= writeThreshold)
	if !h.certain && !confirmed && (h.isLoss() || length < h.threshold && !aftermath) {
		return
	}
	if !h.certain && l.mayBeAGap(h) {
		return
	}
	if confirmed {
		// A refusal that is final says more than the moment before it.
		h.latest.Length = max(h.latest.Length, length+1)
	}
	h.aftermath = !h.certain && !confirmed && length < h.threshold
	if continues {
		impact.add(h)
		return
	}
	impact = &Impact{Kind: h.kind, Client: h.account.client, First: h.since}
	impact.add(h)
	if h.account.impacts == nil {
		h.account.impacts = map[foldKey]*Impact{}
	}
	h.account.impacts[key] = impact
	l.impacts = append(l.impacts, impact)
	l.established(impact)
}

func (h *harm) mainSign() *Sign {
	main := h.signs[0]
	for _, sign := range h.signs {
		if sign.Length > main.Length {
			main = sign
		}
	}
	return main
}
