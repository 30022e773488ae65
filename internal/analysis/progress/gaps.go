package progress

import "kafkatap/internal/analysis/state"

// A gap may hide the success that ended a harm. But a busy capture loses packets
// all the time, so a harm that keeps showing itself must outlast them.

func (l *Ledger) mayBeAGap(h *harm) bool { return !l.sawEnough(h.account, h.latest, h.since) }

// sawEnough reports whether a client's lack of success since a time can be believed.
// latest is its last sign, or nil.
func (l *Ledger) sawEnough(a *account, latest *Sign, since state.Instant) bool {
	if latest != nil && l.keepsShowing(latest) {
		return l.state.SawAll(nil, since)
	}
	return l.state.SawAll(a.client, since)
}

func (l *Ledger) keepsShowing(s *Sign) bool {
	switch s.Symptom {
	case Waiting:
		return s.Conn != nil && !s.Conn.Lossy && s.Conn.Closed == 0 && s.Conn.Waiting.Sent != 0
	case Refused:
		return l.state.Now-s.Until < 2*overdue
	case Held, Unreplicated:
		return true
	}
	return false
}

// mayHaveMissedDelivery is true from a gap until an answer names the partition
// again, or until later records have had time to come.
func (l *Ledger) mayHaveMissedDelivery(p *position) bool {
	lost := p.conn.Lost
	return lost >= p.answered && (p.partition.Grew <= lost || l.settled-lost < overdue)
}
