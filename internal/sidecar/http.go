package sidecar

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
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
	// maxHTTPAnswers of each large kind may be under way, each holding its text.
	maxHTTPAnswers = 8
	// pageLifetime bounds how often a snapshot holds up the events.
	pageLifetime = time.Second
)

// httpServer serves the metrics, the probes and the live report.
type httpServer struct {
	server *http.Server
	addr   net.Addr
	// running is nil until the source has started, and ends as it stops.
	running atomic.Pointer[context.Context]
}

func serveHTTP(listener net.Listener, metrics prometheus.Gatherer, snapshot func() *report.Report) *httpServer {
	routes := http.NewServeMux()
	s := &httpServer{addr: listener.Addr(), server: &http.Server{
		Handler: routes, ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second, MaxHeaderBytes: 64 << 10,
		// Its messages are about clients' mistakes, and stderr may be blocked.
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxHTTPAnswers}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.HandleFunc("GET /readyz", s.serveReady)
	routes.Handle("GET /{$}", &page{contentType: "text/html; charset=utf-8", render: func(w io.Writer) error { return snapshot().WriteHTML(w) }})
	routes.Handle("GET /report.json", &page{contentType: "application/json", render: func(w io.Writer) error { return snapshot().WriteJSON(w) }})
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

// page is a document that is rendered for one visitor at a time, and shared
// for a moment.
type page struct {
	contentType string
	render      func(io.Writer) error
	visitors    atomic.Int32

	mu sync.Mutex
	// text is nil once it has expired.
	text []byte
}

func (p *page) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	defer p.visitors.Add(-1)
	if p.visitors.Add(1) > maxHTTPAnswers {
		http.Error(w, "too many reports are being sent; try again", http.StatusServiceUnavailable)
		return
	}
	text, err := p.current()
	if err != nil {
		http.Error(w, "cannot make the report: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", p.contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(text)
}

func (p *page) current() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.text == nil {
		var text bytes.Buffer
		if err := p.render(&text); err != nil {
			return nil, err
		}
		p.text = text.Bytes()
		time.AfterFunc(pageLifetime, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.text = nil
		})
	}
	return p.text, nil
}
