package progress

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
)

// An application that waits for its commit is stopped, even while its library
// fetches ahead. One that commits in the background is not. Only two habits tell
// them apart: librdkafka's timer sends further commits behind one that waits, and
// a commit for each record comes from the handler.

// blockedCommit is a commit without an answer, and its retries.
type blockedCommit struct {
	// offer is the sum of its offsets, which a retry repeats.
	offer int64
	harms []*harm
}

func offerOf(e *event.Event) (sum int64) {
	for i := range e.Partitions {
		sum += e.Partitions[i].Offset.Value
	}
	return sum
}

// commitWaits follows an OffsetCommit that has had no answer so far.
func (l *Ledger) commitWaits(e *event.Event, c *state.Conn, a *account) {
	if a.blocked == nil {
		a.blocked = &blockedCommit{offer: offerOf(e), harms: l.suspectBlocked(e, c, a)}
	}
	b := a.blocked
	if offerOf(e) != b.offer {
		l.unblock(b, c.Sent)
	}
	for _, h := range b.harms {
		h.wait(l.sign(Waiting, e, c), c.Sent)
	}
}

// commitAnswered ends the wait, unless the client is to try the same again.
func (l *Ledger) commitAnswered(e *event.Event, a *account) {
	b := a.blocked
	if b == nil || len(e.Errors) > 0 && offerOf(e) == b.offer {
		return
	}
	l.unblock(b, l.state.At)
	a.blocked = nil
}

func (l *Ledger) unblock(b *blockedCommit, at state.Instant) {
	for _, h := range b.harms {
		if h.impact == nil {
			h.dismiss()
		}
		h.follow(at)
		l.recover(h, h.until)
	}
	b.harms = nil
}

func (l *Ledger) suspectBlocked(e *event.Event, c *state.Conn, a *account) (harms []*harm) {
	// By then a timer would have offered what has been delivered since.
	nextDue := a.commits.gap + 2*overdue
	for _, p := range a.positions {
		if p.retired || p.account != a || p.group == nil || p.group.Name != e.Group {
			continue
		}
		perRecord := p.commitsEachRecord()
		h := l.readerHarm(event.ImpactReadStall, p, c.Sent, quietThreshold)
		h.inferred = true
		h.excused = func(h *harm) bool {
			// The library may show itself only when it connects again.
			telling := perRecord || a.client.Library == identity.Librdkafka && a.commits.count > 0
			return !telling || p.stall.open() || !p.deliveredBetween(h.since, h.until-nextDue)
		}
		harms = append(harms, h)
	}
	return harms
}

func (p *position) commitsEachRecord() bool {
	// No library's timer is quicker by default.
	const quickestTimer = 900 * time.Millisecond
	return p.step == 1 && p.sameSteps >= 4 && p.account.commits.gap < quickestTimer
}
