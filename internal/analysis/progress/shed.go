package progress

import (
	"maps"
	"slices"

	"kafkatap/internal/analysis/state"
)

// Shed lets go of the records on what the state has shed. Harm that is under way
// keeps its own.
func (l *Ledger) Shed() {
	for _, p := range l.positions {
		if !p.retired && !p.stall.open() && p.isShed() {
			l.retire(p)
		}
	}
	l.positions = slices.DeleteFunc(l.positions, func(p *position) bool { return p.retired })
	l.groups = slices.DeleteFunc(l.groups, func(b *groupBook) bool { return b.group.Shed })
	l.sweepAccounts()
	isShed := func(w *writer) bool { return w.partition != nil && w.partition.Topic.Shed && !w.stall.open() }
	for _, a := range l.accounts {
		had := len(a.writers)
		a.writers = slices.DeleteFunc(a.writers, isShed)
		maps.DeleteFunc(a.writerOf, func(_ *state.Partition, w *writer) bool { return isShed(w) })
		l.writerCount -= had - len(a.writers)
	}
}

func (p *position) isShed() bool {
	if p.group != nil {
		return p.group.Shed || p.partition.Topic.Shed
	}
	return p.partition.Topic.Shed || p.account != nil && p.account.client.Forgotten
}
