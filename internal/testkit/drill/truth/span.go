package truth

import (
	"slices"
	"time"
)

// Span is a stretch of time, which may be one instant.
type Span struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// Duration is the span's length.
func (s Span) Duration() time.Duration { return s.Last.Sub(s.First) }

// Near reports whether at most gap lies between the two spans.
func (s Span) Near(other Span, gap time.Duration) bool {
	return other.First.Sub(s.Last) <= gap && s.First.Sub(other.Last) <= gap
}

// Merge joins the spans that are at most gap apart, and sorts the result.
func Merge(spans []Span, gap time.Duration) []Span {
	sorted := slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return a.First.Compare(b.First) })
	var merged []Span
	for _, next := range sorted {
		last := len(merged) - 1
		if last < 0 || !merged[last].Near(next, gap) {
			merged = append(merged, next)
		} else if next.Last.After(merged[last].Last) {
			merged[last].Last = next.Last
		}
	}
	return merged
}
