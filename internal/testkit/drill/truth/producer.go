package truth

import "time"

// ProducerHarm returns the times in which a producer had records outstanding
// and a partition acknowledged none, or in which records failed for good.
func ProducerHarm(log []Entry, window Span) []Harm {
	return harms(log, window, writeHarm)
}

func writeHarm(entries []Entry, end time.Time) []Harm {
	var w wait
	outstanding := map[int]bool{}
	for _, e := range entries {
		switch e.Event {
		case Sent:
			outstanding[e.ID] = true
			w.begin(WriteStall, e.Time)
		case Failed:
			// A failure is no progress, so the harm lasts until a record gets through.
			delete(outstanding, e.ID)
			w.count(WriteLost, e.Time)
		case Acknowledged:
			delete(outstanding, e.ID)
			w.end(e.Time)
			if len(outstanding) > 0 {
				w.begin(WriteStall, e.Time)
			}
		}
	}
	w.end(end)
	return w.ended
}
