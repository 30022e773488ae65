package cli

import (
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"kafkatap/capture"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/output/metrics"
	"kafkatap/internal/output/publish"
	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

// sidecar is a watch that also serves --http and feeds --publish.
type sidecar struct {
	*watch
	tap string
	// These are nil without their flags.
	metrics   *metrics.Metrics
	server    *httpServer
	publisher *publish.Publisher

	kernelDrops atomic.Int64
	losses      []*loss
}

// loss is what one of the extra outputs has dropped.
type loss struct {
	metric, noun, fate string
	total              func() int64
	reported           int64
	reportedAt         time.Time
}

// watch stands in for eventFlags.watch. The caller calls ready once its source
// has started, and must call finish. mark is a transparent proxy's, or 0.
func (f *sidecarFlags) watch(cmd *cobra.Command, events *eventFlags, pace pace, mark uint32) (*sidecar, error) {
	publishing, err := f.publishing(cmd, events)
	if err != nil {
		return nil, err
	}
	listener, err := f.listen()
	if err != nil {
		return nil, err
	}
	s := &sidecar{tap: events.name}
	var consumers event.Tee
	if listener != nil {
		s.metrics = metrics.New(int(f.maxLabelValues))
		collector := report.New(report.Options{MaxPartitions: int(events.maxPartitions), MaxGroups: int(events.maxGroups)})
		s.server = serveHTTP(listener, s.metrics.Registry, collector.Snapshot)
		consumers = append(consumers, event.Func(s.metrics.Count), collector)
	}
	if publishing != nil {
		publishing.Mark = mark
		events.ignoredClientID = publish.ClientID
		if s.publisher, err = publish.Start(*publishing); err != nil {
			s.server.close()
			return nil, err
		}
		consumers = append(consumers, s.publisher)
		s.addLoss(&loss{metric: "published_events", noun: "event", fate: "could not be published", total: s.publisher.Dropped})
	}
	if s.watch, err = events.watch(cmd, pace, append(consumers, lossReporter{s})...); err != nil {
		consumers.End()
		s.server.close()
		return nil, err
	}
	if s.metrics != nil {
		s.metrics.CountDrops("exchanges", s.Shed)
		s.metrics.CountDrops("printed_events", s.printer.Dropped)
		s.metrics.CountDrops("packets", s.kernelDrops.Load)
	}
	return s, nil
}

// addLoss must be called before the source starts.
func (s *sidecar) addLoss(l *loss) {
	s.losses = append(s.losses, l)
	if s.metrics != nil {
		s.metrics.CountDrops(l.metric, l.total)
	}
}

// Sink is where the source writes.
func (s *sidecar) Sink() stream.Sink { return dropCounter{s.watch.Sink(), &s.kernelDrops} }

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

// owns tells a capture which connections are the sidecar's own.
func (s *sidecar) owns(a, b netip.AddrPort) bool { return s.publisher != nil && s.publisher.Owns(a, b) }

// ready turns /readyz on, until the watch is told to stop.
func (s *sidecar) ready() {
	if s.server != nil {
		s.server.running.Store(&s.ctx)
		say(s.cmd.ErrOrStderr(), fmt.Sprintf("serving the report at http://%s/ and metrics at /metrics", s.server.addr))
	}
}

func (s *sidecar) finish(stats *capture.Stats, sourceErr error) error {
	defer s.server.close()
	return s.watch.finish(stats, sourceErr)
}

// lossReporter tells of the extra outputs' losses. Its gaps bypass diagnosis
// and the report, from which nothing was hidden.
type lossReporter struct{ *sidecar }

func (lossReporter) Event(*event.Event) {}

func (r lossReporter) Tick(now time.Time) {
	const period = 10 * time.Second
	for _, l := range r.losses {
		total := l.total()
		if total == l.reported || now.Sub(l.reportedAt).Abs() < period {
			continue
		}
		lost := total - l.reported
		l.reported = total
		l.reportedAt = now
		gap := &event.Event{
			Time: now, Level: event.Warn, Kind: event.Gap, Origin: event.Origin{Tap: r.tap}, Problem: event.Problem{Cause: event.Cause(stream.Overload)},
			Msg: fmt.Sprintf("%s %s (%d in all)", text.Counted(lost, l.noun), l.fate, total),
		}
		if l.noun == "byte" {
			gap.Bytes = event.Some(lost)
		} else {
			gap.Count = event.Some(lost)
		}
		r.printer.Event(gap)
		if r.publisher != nil {
			r.publisher.Event(gap)
		}
	}
}

func (r lossReporter) End() {
	for _, l := range r.losses {
		if total := l.total(); total > 0 {
			say(r.cmd.ErrOrStderr(), text.Counted(total, l.noun)+" "+l.fate)
		}
	}
}
