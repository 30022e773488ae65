package sidecar

import (
	"fmt"
	"sync/atomic"
	"time"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/text"
)

// lossPeriod is the shortest time between two gaps about one Loss.
const lossPeriod = 10 * time.Second

// Unit is what a Loss is counted in.
type Unit string

// The units.
const (
	Bytes  Unit = "byte"
	Events Unit = "event"
)

// Loss is what an output has dropped, if it has no way to say so itself.
type Loss struct {
	// Metric is its label in kafkatap_dropped_total.
	Metric string
	Unit   Unit
	// Description ends a sentence that begins "7 bytes".
	Description string
	// Total may be called from any goroutine.
	Total func() int64
}

type reportedLoss struct {
	Loss
	reported   int64
	reportedAt time.Time
}

// CountDrops adds a count to the metrics, if they are served.
func (s *Sidecar) CountDrops(what string, total func() int64) {
	if s.metrics != nil {
		s.metrics.CountDrops(what, total)
	}
}

// ReportLoss counts a loss, and tells of it in gap events and at the end. It
// must be called before the source starts.
func (s *Sidecar) ReportLoss(loss Loss) {
	s.losses = append(s.losses, &reportedLoss{Loss: loss})
	s.CountDrops(loss.Metric, loss.Total)
}

// CountKernelDrops returns a Sink that counts the packets that its source lost.
func (s *Sidecar) CountKernelDrops(next stream.Sink) stream.Sink {
	return dropCounter{next, &s.kernelDrops}
}

type dropCounter struct {
	stream.Sink
	packets *atomic.Int64
}

func (c dropCounter) Note(note stream.Note, at stream.Mark) {
	if note.Loss != nil {
		c.packets.Add(note.Loss.Packets)
	}
	c.Sink.Note(note, at)
}

// lossReporter's gaps bypass the diagnosis and the report, from which nothing
// was hidden.
type lossReporter struct{ sidecar *Sidecar }

func (lossReporter) Event(*event.Event) {}

func (r lossReporter) Tick(now time.Time) {
	s := r.sidecar
	for _, loss := range s.losses {
		gap := loss.gap(now)
		if gap == nil {
			continue
		}
		gap.Tap = s.options.Tap
		s.options.Printer.Event(gap)
		if s.publisher != nil {
			s.publisher.Event(gap)
		}
	}
}

func (r lossReporter) End() {
	for _, loss := range r.sidecar.losses {
		if total := loss.Total(); total > 0 {
			r.sidecar.options.Say(text.Counted(total, string(loss.Unit)) + " " + loss.Description)
		}
	}
}

// gap tells of what was lost since the last one. It returns nil if none is due.
func (l *reportedLoss) gap(now time.Time) *event.Event {
	total := l.Total()
	if total == l.reported || now.Sub(l.reportedAt).Abs() < lossPeriod {
		return nil
	}
	lost := total - l.reported
	l.reported = total
	l.reportedAt = now
	gap := &event.Event{Time: now, Level: event.Warn, Kind: event.Gap}
	gap.Cause = event.CauseOverload
	gap.Msg = fmt.Sprintf("%s %s (%d in all)", text.Counted(lost, string(l.Unit)), l.Description, total)
	if l.Unit == Bytes {
		gap.Bytes = event.Some(lost)
	} else {
		gap.Count = event.Some(lost)
	}
	return gap
}
