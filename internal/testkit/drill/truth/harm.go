// Package truth says who was hurt in a drill, and when. It reads only the
// applications' own logs, never the capture or the plan's fault.
package truth

import (
	"maps"
	"slices"
	"time"
)

// Kind is a sort of harm, under the name that a report's impacts use.
type Kind string

// The kinds of harm that a log can show.
const (
	WriteStall     Kind = "write_stall"
	WriteLost      Kind = "write_lost"
	ReadStall      Kind = "read_stall"
	Reprocess      Kind = "reprocess"
	RecordsSkipped Kind = "records_skipped"
)

// shortestStall is above the waits of a healthy client, such as a long poll.
const shortestStall = 2 * time.Second

// Harm is one unbroken time without progress on one partition.
type Harm struct {
	Kind      Kind  `json:"kind"`
	Partition int32 `json:"partition"`
	Span
	// Records is how many were lost, processed again or skipped.
	Records int `json:"records,omitzero"`
}

// harms applies one of the rules to each partition's entries, and keeps the
// harm that falls within the window.
func harms(entries []Entry, window Span, rule func([]Entry, time.Time) []Harm) []Harm {
	partitions := map[int32][]Entry{}
	for _, e := range entries {
		if !e.Time.After(window.Last) {
			partitions[e.Partition] = append(partitions[e.Partition], e)
		}
	}
	var kept []Harm
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		own := partitions[partition]
		slices.SortStableFunc(own, func(a, b Entry) int { return a.Time.Compare(b.Time) })
		for _, h := range rule(own, window.Last) {
			h.Partition = partition
			if h.First.Before(window.First) {
				h.First = window.First
			}
			inWindow := h.Duration() >= 0
			if inWindow && (h.Records > 0 || h.Duration() >= shortestStall) {
				kept = append(kept, h)
			}
		}
	}
	return kept
}

// wait follows the time since a client last made progress with work at hand.
type wait struct {
	open  *Harm
	ended []Harm
}

func (w *wait) begin(kind Kind, now time.Time) {
	if w.open == nil {
		w.open = &Harm{Kind: kind, Span: Span{First: now}}
	}
}

// count turns the wait into a harm that cost one more record.
func (w *wait) count(kind Kind, now time.Time) {
	w.begin(kind, now)
	w.open.Kind = kind
	w.open.Records++
}

func (w *wait) end(now time.Time) {
	if w.open == nil {
		return
	}
	w.open.Last = now
	w.ended = append(w.ended, *w.open)
	w.open = nil
}
