package printer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
)

const (
	// The first foldAfter similar events of each foldWindow are printed, and the
	// rest become one event with a count.
	foldAfter  = 10
	foldWindow = 10 * time.Second
	// A client negotiates on each connection, and only the first time is news.
	negotiationWindow = 10 * time.Minute
	// maxFolds is reached when ever new client ids flood. They then share folds.
	maxFolds = 1 << 10
)

// foldKey is what similar events have in common.
type foldKey struct {
	kind                 event.Kind
	level                event.Level
	clientID, group, api string
	// detail is whichever word sorts that kind of event.
	detail   string
	brokerID event.Opt[int32]
	// These tell apart the clients that negotiate.
	tap, host, software, softwareVersion string
}

type fold struct {
	key             foldKey
	start           time.Time
	printed, folded int64
	// last is nil until one is folded.
	last *event.Event
}

// folder prints the first few alike events of each window.
type folder struct {
	print  func(*event.Event)
	after  int64
	window time.Duration
	folds  map[foldKey]*fold
	// open is in the order of starting.
	open []*fold
}

func newFolder(emit func(*event.Event), after int64, window time.Duration) folder {
	return folder{print: emit, after: after, window: window, folds: map[foldKey]*fold{}}
}

// absorbs reports whether an event was folded instead of being printed now.
func (p *Printer) absorbs(e *event.Event) bool {
	if e.Kind == event.Finding || e.Kind == event.Impact || e.Kind == event.Record || e.Kind == event.Trace || e.Count.Known {
		return false
	}
	if e.Kind == event.VersionNegotiation {
		return p.negotiations.absorbs(negotiationKey(e), e) || p.floods.absorbs(floodKey(e), e)
	}
	return p.floods.absorbs(floodKey(e), e)
}

func floodKey(e *event.Event) foldKey {
	detail := cmp.Or(e.Error, e.LeftOut, string(e.Cause), string(e.Change), string(e.ActionName), string(e.State))
	return foldKey{kind: e.Kind, level: e.Level, clientID: e.ClientID, group: e.Group, api: e.API, detail: detail, brokerID: e.BrokerID}
}

func negotiationKey(e *event.Event) foldKey {
	return foldKey{
		level: e.Level, clientID: e.ClientID, detail: e.Error,
		tap: e.Tap, host: netaddr.Host(e.Client), software: e.Software, softwareVersion: e.SoftwareVersion,
	}
}

func (f *folder) absorbs(key foldKey, e *event.Event) bool {
	current := f.folds[key]
	if current == nil && len(f.folds) >= maxFolds {
		key = foldKey{kind: key.kind, level: key.level, api: key.api, detail: key.detail, brokerID: key.brokerID}
		current = f.folds[key]
	}
	if current == nil {
		current = &fold{key: key, start: e.Time}
		f.folds[key] = current
		f.open = append(f.open, current)
	}
	// A broker's table of versions comes only once, so it must not be folded.
	if current.printed < f.after || e.APIs != nil {
		current.printed++
		return false
	}
	current.folded++
	current.keep(e)
	return true
}

// keep holds the latest event, with the bytes of all that were folded.
func (f *fold) keep(e *event.Event) {
	if f.last == nil {
		f.last = new(event.Event)
	}
	earlier := f.last.Bytes
	*f.last = *e
	f.last.Topics = slices.Clone(e.Topics)
	if earlier.Known {
		f.last.Bytes = event.Some(earlier.Value + e.Bytes.Value)
	}
}

// release prints the folds whose window has passed, or all of them.
func (f *folder) release(now time.Time, all bool) {
	for len(f.open) > 0 && (all || now.Sub(f.open[0].start).Abs() >= f.window) {
		done := f.open[0]
		f.open[0] = nil
		f.open = f.open[1:]
		delete(f.folds, done.key)
		count := done.folded
		if count > 1 {
			done.last.Msg = fmt.Sprintf("%s (and %d more like it)", done.last.Message(), count-1)
			done.last.Count = event.Some(count)
			done.last.Line = ""
		}
		if count > 0 {
			f.print(done.last)
		}
	}
}
