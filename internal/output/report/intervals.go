package report

import "kafkatap/decode/event"

// Intervals builds a Timeline, for a caller that chooses the events itself.
// The zero value is empty.
type Intervals struct{ timeline timeline }

// At returns the interval of a time in Unix milliseconds, until the next call.
func (in *Intervals) At(millis int64) *Interval { return in.timeline.at(millis) }

// Merge adds all that another has counted.
func (in *Intervals) Merge(other *Intervals) {
	from := &other.timeline
	if len(from.intervals) == 0 {
		return
	}
	// With both ends reached first, no interval here is narrower than one there.
	in.At(from.start)
	in.At(from.start + int64(len(from.intervals))*from.width - 1)
	for i := range from.intervals {
		in.At(from.start + int64(i)*from.width).merge(&from.intervals[i])
	}
}

// Timeline returns what has been counted.
func (in *Intervals) Timeline() Timeline { return in.timeline.copy() }

// AddLatency counts the latency of one exchange.
func (i *Interval) AddLatency(millis float64) {
	i.Timed++
	i.totalMillis += millis
	if millis > i.MaxMillis {
		i.MaxMillis = millis
	}
}

// MovedBytes is the size of the records that a client wrote or read in an exchange.
func MovedBytes(e *event.Event) (bytes int64) {
	if e.Kind != event.Exchange || e.Outcome == event.OutcomeUnanswered || e.API != "Produce" && !isConsumerFetch(e) {
		return 0
	}
	for i := range e.Partitions {
		if e.Partitions[i].ErrorCode == 0 {
			bytes += e.Partitions[i].Bytes
		}
	}
	return bytes
}
