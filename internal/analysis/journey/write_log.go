package journey

import (
	"cmp"
	"slices"
)

const (
	// sharedWrites is the room of all logs together. Each has at least fewestWrites.
	sharedWrites = 1 << 18
	fewestWrites = 8
	mostWrites   = 1 << 10
	// Writes are joined if the time between them is this small a part of their age.
	finestPart = 64
)

// write is one accepted batch, or several that were sent at nearly the same time.
type write struct {
	first, end int64
	// records is less than the range if others' writes or markers lie between.
	records int64
	// sent is in Unix nanoseconds. The last of the batches was sent span later.
	sent, span int64
}

func (w *write) recordsWithin(first, end int64) int64 {
	if first >= w.end || end <= w.first {
		return 0
	}
	return w.recordsBelow(end) - w.recordsBelow(first)
}

func (w *write) recordsBelow(offset int64) int64 {
	offsets := min(max(offset, w.first), w.end) - w.first
	if w.records == w.end-w.first {
		return offsets
	}
	return int64(float64(offsets) / float64(w.end-w.first) * float64(w.records))
}

// writeLog says when a partition's offsets were sent. It joins old writes
// rather than forget them, which would hide the slowest readers.
type writeLog struct {
	// writes are in the order of their offsets.
	writes []write
}

// from returns the writes that end after an offset.
func (l *writeLog) from(offset int64) []write {
	at, _ := slices.BinarySearchFunc(l.writes, offset+1, func(w write, end int64) int { return cmp.Compare(w.end, end) })
	return l.writes[at:]
}

// add is false for offsets that it has already, as when a broker recognises a
// retry. logs is how many share the room.
func (l *writeLog) add(w write, logs int) bool {
	room := min(max(sharedWrites/logs, fewestWrites), mostWrites)
	if len(l.writes) >= room {
		l.shrink(room*3/4, w.sent)
	}
	if len(l.writes) == 0 || l.writes[len(l.writes)-1].end <= w.first {
		l.writes = append(l.writes, w)
		return true
	}
	later := l.from(w.first)
	if later[0].first < w.end {
		return false
	}
	l.writes = slices.Insert(l.writes, len(l.writes)-len(later), w)
	return true
}

// shrink joins neighbours, ever more coarsely, until few enough are left.
func (l *writeLog) shrink(most int, now int64) {
	for part := float64(finestPart); len(l.writes) > most; part /= 2 {
		kept := l.writes[:1]
		for _, w := range l.writes[1:] {
			last := &kept[len(kept)-1]
			latest := w.sent + w.span
			if float64(latest-last.sent)*part > float64(max(now-latest, 1)) {
				kept = append(kept, w)
				continue
			}
			last.span = max(last.span, latest-last.sent)
			last.end = w.end
			last.records += w.records
		}
		l.writes = kept
	}
	// The room shrinks as partitions are added.
	if cap(l.writes) > 4*most {
		l.writes = slices.Clone(l.writes)
	}
}
