package truth

import (
	"slices"
	"time"
)

// ConsumerHarm returns the times in which acknowledged records waited on a
// partition and the consumer processed none of them, and those at which it
// processed records again or skipped some. written holds the logs of the
// topic's producers.
func ConsumerHarm(log, written []Entry, window Span) []Harm {
	return harms(slices.Concat(written, log), window, readHarm)
}

func readHarm(entries []Entry, end time.Time) []Harm {
	var w wait
	var skips []Harm
	// Offsets have gaps, for transaction markers, so only known records count.
	waiting := map[int64]bool{}
	position := int64(-1)
	for _, e := range entries {
		switch {
		case e.Event == Acknowledged && e.Offset > position:
			waiting[e.Offset] = true
			w.begin(ReadStall, e.Time)
		case e.Event == Processed && e.Offset <= position:
			w.count(Reprocess, e.Time)
		case e.Event == Processed:
			w.end(e.Time)
			skipped := 0
			for offset := position + 1; offset < e.Offset; offset++ {
				if waiting[offset] {
					skipped++
				}
				delete(waiting, offset)
			}
			if skipped > 0 {
				skips = append(skips, Harm{Kind: RecordsSkipped, Span: Span{First: e.Time, Last: e.Time}, Records: skipped})
			}
			delete(waiting, e.Offset)
			position = e.Offset
			if len(waiting) > 0 {
				w.begin(ReadStall, e.Time)
			}
		}
	}
	w.end(end)
	return append(w.ended, skips...)
}
