package printer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
)

const (
	// The first foldAfter alike events of each foldWindow are printed, and the
	// rest become one event with a count.
	foldAfter  = 10
	foldWindow = 10 * time.Second
	// maxFolds is reached when ever new client ids flood. They then share folds.
	maxFolds = 1 << 10
)

// foldKey is what alike events have in common.
type foldKey struct {
	kind                 event.Kind
	level                event.Level
	clientID, group, api string
	// detail is whichever word sorts that kind of event.
	detail   string
	brokerID event.Opt[int32]
}

type fold struct {
	key   foldKey
	start time.Time
	seen  int64
	last  event.Event
}

type folder struct {
	print func(*event.Event)
	folds map[foldKey]*fold
	// open is in the order of starting.
	open []*fold
}

// absorbs reports whether an event was folded instead of being printed now.
func (f *folder) absorbs(e *event.Event) bool {
	if e.Kind == event.Finding || e.Kind == event.Record || e.Count.Known {
		return false
	}
	key := foldKey{e.Kind, e.Level, e.ClientID, e.Group, e.API, cmp.Or(e.Error, string(e.Cause), string(e.Change), string(e.ActionName), string(e.State)), e.BrokerID}
	current := f.folds[key]
	if current == nil && len(f.folds) >= maxFolds {
		key.clientID = ""
		key.group = ""
		current = f.folds[key]
	}
	if current == nil {
		current = &fold{key: key, start: e.Time}
		f.folds[key] = current
		f.open = append(f.open, current)
	}
	current.seen++
	if current.seen <= foldAfter {
		return false
	}
	current.keep(e)
	return true
}

// keep holds the latest event, with the bytes of all that were folded.
func (f *fold) keep(e *event.Event) {
	earlier := f.last.Bytes
	f.last = *e
	f.last.Topics = slices.Clone(e.Topics)
	if earlier.Known {
		f.last.Bytes = event.Some(earlier.Value + e.Bytes.Value)
	}
}

// release prints the folds whose window has passed, or all of them.
func (f *folder) release(now time.Time, all bool) {
	for len(f.open) > 0 && (all || now.Sub(f.open[0].start).Abs() >= foldWindow) {
		done := f.open[0]
		f.open[0], f.open = nil, f.open[1:]
		delete(f.folds, done.key)
		count := done.seen - foldAfter
		if count > 1 {
			done.last.Msg = fmt.Sprintf("%s (and %d more like it)", done.last.Message(), count-1)
			done.last.Count = event.Some(count)
			done.last.Line = ""
		}
		if count > 0 {
			f.print(&done.last)
		}
	}
}
