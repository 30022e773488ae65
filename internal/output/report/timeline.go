package report

import (
	"math"
	"slices"
	"time"
)

const maxIntervals = 600

// intervalWidths are in milliseconds, and each divides the next. Past the last
// they double.
var intervalWidths = []int64{10, 50, 100, 500, 1e3, 5e3, 10e3, 30e3, 60e3, 300e3, 600e3, 1800e3, 3600e3, 3 * 3600e3, 6 * 3600e3}

// timeline widens its intervals to hold any length of time, in any order.
type timeline struct {
	// start is a multiple of width. Both are in milliseconds.
	start, width int64
	intervals    []Interval
	// latest is the interval last returned, which starts at latestStart.
	latest      *Interval
	latestStart int64
}

func (t *timeline) at(now int64) *Interval {
	if uint64(now-t.latestStart) >= uint64(t.width) {
		t.reach(now)
	}
	return t.latest
}

func (t *timeline) reach(now int64) {
	if t.width == 0 {
		t.width = intervalWidths[0]
		t.start = roundDown(now, t.width)
	}
	first := min(now, t.start)
	last := max(now, t.start+int64(len(t.intervals)-1)*t.width)
	width := t.width
	for (last-roundDown(first, width))/width >= maxIntervals {
		width = wider(width)
	}
	if start := roundDown(first, width); start != t.start || width != t.width {
		intervals := make([]Interval, (last-start)/width+1, maxIntervals)
		for i := range t.intervals {
			intervals[(t.start+int64(i)*t.width-start)/width].merge(&t.intervals[i])
		}
		t.start = start
		t.width = width
		t.intervals = intervals
	}
	index := int((now - t.start) / t.width)
	for len(t.intervals) <= index {
		t.intervals = append(t.intervals, Interval{})
	}
	t.latest = &t.intervals[index]
	t.latestStart = roundDown(now, t.width)
}

func wider(width int64) int64 {
	if i := slices.Index(intervalWidths[:len(intervalWidths)-1], width); i >= 0 {
		return intervalWidths[i+1]
	}
	return 2 * width
}

func roundDown(n, step int64) int64 { return n - (n%step+step)%step }

func (i *Interval) merge(other *Interval) {
	i.Exchanges += other.Exchanges
	i.BytesWritten += other.BytesWritten
	i.BytesRead += other.BytesRead
	i.Problems += other.Problems
	i.Timed += other.Timed
	i.totalMillis += other.totalMillis
	i.MaxMillis = max(i.MaxMillis, other.MaxMillis)
}

func (t *timeline) copy() Timeline {
	copied := Timeline{IntervalMillis: t.width, Intervals: append([]Interval{}, t.intervals...)}
	if len(t.intervals) > 0 {
		copied.First = time.UnixMilli(t.start).UTC()
	}
	for i := range copied.Intervals {
		if in := &copied.Intervals[i]; in.Timed > 0 {
			in.MeanMillis = min(math.Round(in.totalMillis/float64(in.Timed)*1000)/1000, in.MaxMillis)
		}
	}
	return copied
}
