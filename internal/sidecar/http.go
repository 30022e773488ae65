package sidecar

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"kafkatap/internal/output/report"
)

const (
	// maxHTTPConnections leaves the descriptors to the traffic.
	maxHTTPConnections = 256
	// maxHTTPAnswers of each large kind may be under way.
	maxHTTPAnswers = 8
)

// httpServer serves the metrics, the probes and the live report.
type httpServer struct {
	server *http.Server
	addr   net.Addr
	// running is nil until the source has started, and ends as it stops.
	running atomic.Pointer[context.Context]
}

func serveHTTP(listener net.Listener, metrics prometheus.Gatherer, reports *reports) *httpServer {
	routes := http.NewServeMux()
	s := &httpServer{addr: listener.Addr(), server: &http.Server{
		Handler: routes, ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second, MaxHeaderBytes: 64 << 10,
		// Its messages are about clients' mistakes, and stderr may be blocked.
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxHTTPAnswers}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.HandleFunc("GET /readyz", s.serveReady)
	routes.Handle("GET /{$}", &page{contentType: "text/html; charset=utf-8", reports: reports, write: (*report.Report).WriteHTML})
	routes.Handle("GET /report.json", &page{contentType: "application/json", reports: reports, write: (*report.Report).WriteJSON})
	// Serve outlasts a lack of descriptors, and so ends only with close.
	go func() { _ = s.server.Serve(netutil.LimitListener(listener, maxHTTPConnections)) }()
	return s
}

func (s *httpServer) serveReady(w http.ResponseWriter, _ *http.Request) {
	switch running := s.running.Load(); {
	case running == nil:
		http.Error(w, "starting", http.StatusServiceUnavailable)
	case (*running).Err() != nil:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

// page is a form of the report, which is written straight to each visitor.
type page struct {
	contentType string
	reports     *reports
	write       func(*report.Report, io.Writer) error
	visitors    atomic.Int32
}

func (p *page) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	visitors := p.visitors.Add(1)
	defer p.visitors.Add(-1)
	if visitors > maxHTTPAnswers {
		http.Error(w, "too many reports are being sent; try again", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", p.contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	p.reports.with(func(r *report.Report) {
		if err := p.write(r, w); err != nil {
			// The visitor must not take half a report for a whole one.
			panic(http.ErrAbortHandler)
		}
	})
}
