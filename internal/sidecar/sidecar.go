// Package sidecar is what a tap that is left running needs around its events:
// HTTP with metrics and the live report, publishing to a topic, and the
// accounting of what was dropped.
package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	"kafkatap/decode/event"
	"kafkatap/internal/output/metrics"
	"kafkatap/internal/output/printer"
	"kafkatap/internal/output/publish"
	"kafkatap/internal/output/report"
)

// Options configure a Sidecar.
type Options struct {
	// Tap names this instance in the events that the Sidecar makes.
	Tap string
	// Printer is told of losses, and its own are counted.
	Printer *printer.Printer
	// Say takes a message for the user.
	Say func(message string)

	// HTTP is where metrics and the report are served, or nil. Start owns it.
	HTTP           net.Listener
	MaxLabelValues int
	Report         report.Options
	// Publish is nil if events go to no topic.
	Publish *publish.Options
}

// Sidecar is the event.Consumer that feeds the metrics, the live report and
// the topic. It must be ended, and then closed.
type Sidecar struct {
	event.Tee
	options Options
	// These are nil without their options.
	metrics   *metrics.Metrics
	server    *httpServer
	publisher *publish.Publisher

	kernelDrops atomic.Int64
	losses      []*reportedLoss
}

// Start starts serving and publishing.
func Start(options Options) (*Sidecar, error) {
	s := &Sidecar{options: options}
	if options.HTTP != nil {
		s.metrics = metrics.New(options.MaxLabelValues)
		collector := report.New(options.Report)
		shared := &reports{snapshot: collector.SnapshotWithinBudget}
		s.metrics.Lags = func() (all []metrics.Lag) {
			shared.with(func(r *report.Report) { all = lags(r) })
			return all
		}
		s.server = serveHTTP(options.HTTP, s.metrics.Registry, shared)
		s.Tee = append(s.Tee, event.Func(s.metrics.Count), collector)
	}
	s.CountDrops("printed_events", options.Printer.Dropped)
	s.CountDrops("packets", s.kernelDrops.Load)
	if options.Publish != nil {
		publisher, err := publish.Start(*options.Publish)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.publisher = publisher
		s.Tee = append(s.Tee, publisher)
		s.ReportLoss(Loss{Metric: "published_events", Unit: Events, Description: "could not be published", Total: publisher.Dropped})
	}
	s.Tee = append(s.Tee, lossReporter{s})
	return s, nil
}

// lags gives the metrics the same lag as the live report shows.
func lags(r *report.Report) (all []metrics.Lag) {
	for _, g := range r.Groups {
		for _, o := range g.Offsets {
			if o.Lag.Known && g.State != "Deleted" {
				all = append(all, metrics.Lag{Group: g.Group, Topic: cmp.Or(o.Topic, o.TopicID), Records: o.Lag.Value})
			}
		}
	}
	return all
}

// Owns tells a capture which connections are the Sidecar's own.
func (s *Sidecar) Owns(a, b netip.AddrPort) bool { return s.publisher != nil && s.publisher.Owns(a, b) }

// Ready turns /readyz on, until running ends.
func (s *Sidecar) Ready(running context.Context) {
	if s.server != nil {
		s.server.running.Store(&running)
		s.options.Say(fmt.Sprintf("serving the report at http://%s/ and metrics at /metrics", s.server.addr))
	}
}

// Close stops serving.
func (s *Sidecar) Close() {
	if s.server != nil {
		s.server.server.Close()
	}
}
