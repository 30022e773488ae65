package progress

import (
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

// A reader whose whole process stands still sends nothing. Unless the writers are
// in sight, that records waited for it shows only when it fetches again.

// pause is a time in which a client sent nothing, and had nothing to wait for.
type pause struct{ since, until state.Instant }

// notePause takes a request before it counts as served.
func (a *account) notePause(c *state.Conn) {
	if a.useful != 0 && c.Sent-a.useful >= quietThreshold && a.troubleAt < a.useful && a.busyUntil < a.useful+overdue {
		a.paused = pause{a.useful, c.Sent}
	}
}

// checkPause takes a position's answer before the position does.
func (l *Ledger) checkPause(p *position, answer *event.PartitionData) {
	a := p.account
	paused := a.paused
	if p.answered >= paused.until || p.stall.open() || p.member == nil || p.resumed > paused.since {
		return
	}
	flowed := p.deliveries.steadyAt(paused.since, overdue) && answer.HighWatermark.Value > p.highWatermark
	unusual := paused.until-paused.since > 2*p.longestPause
	if !flowed || !unusual || !l.state.SawAll(a.client, paused.since) {
		return
	}
	sign := p.sign(NotFetching)
	sign.Frozen = true
	h := l.readerHarm(event.ImpactReadStall, p, paused.since, quietThreshold)
	h.note(sign, paused.since, paused.until)
	h.inferred = true
	h.records = answer.HighWatermark.Value - p.next.Value
	l.recover(h, paused.until)
}
