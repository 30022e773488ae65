package explore

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafkatap/internal/output/explore/store"
	"kafkatap/internal/output/filter"
	"kafkatap/internal/output/page"
)

// Server serves an Explorer on loopback, to those who know its address.
type Server struct {
	// URL holds the token.
	URL string

	explorer *Explorer
	token    string
	routes   *http.ServeMux
	server   *http.Server
	queries  queries
	narrowed narrowedReport
	tracing  tracing
}

// Serve starts serving. A port of 0 takes any that is free.
func Serve(x *Explorer, port int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	s := &Server{explorer: x, token: rand.Text(), routes: http.NewServeMux(), queries: queries{store: x.store}}
	s.URL = fmt.Sprintf("http://%s/%s/", listener.Addr(), s.token)
	s.routes.HandleFunc("GET /{token}/{$}", servePage)
	s.routes.HandleFunc("GET /{token}/status", answer(s.status))
	s.routes.HandleFunc("POST /{token}/pause", answer(s.pause))
	s.routes.HandleFunc("GET /{token}/report", s.serveReport)
	s.routes.HandleFunc("GET /{token}/fields", answer(fields))
	s.routes.HandleFunc("GET /{token}/check", answer(check))
	s.routes.HandleFunc("GET /{token}/events", answer(s.list))
	s.routes.HandleFunc("GET /{token}/events/{id}", answer(s.detail))
	s.routes.HandleFunc("GET /{token}/conversation", answer(s.conversation))
	s.routes.HandleFunc("GET /{token}/journeys", answer(s.journeys))
	s.routes.HandleFunc("GET /{token}/events.json", s.download)
	s.server = &http.Server{
		Handler: http.HandlerFunc(s.admit), ReadTimeout: 10 * time.Second, IdleTimeout: 90 * time.Second,
		// Its messages are about clients' mistakes, and stderr may be blocked.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close stops serving.
func (s *Server) Close() { _ = s.server.Close() }

// admit checks the Host header, because a web site can point its own name at
// 127.0.0.1. Any port will do, since ssh may forward another.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("X-Frame-Options", "DENY")
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = r.Host
	}
	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host):
		http.Error(w, "The explorer answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "Open the whole address that kafkatap printed. It changes at each start.", http.StatusForbidden)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = page.WriteExplorer(w)
}

// mistake is an error in what was asked.
type mistake struct{ error }

// answer serves a function's result as JSON.
func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		var encoded []byte
		if err == nil {
			encoded, err = json.Marshal(result)
		}
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(encoded)
	}
}

// refuse answers with an error's text, which the page shows.
func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if _, ok := errors.AsType[mistake](err); ok {
		status = http.StatusBadRequest
	} else if errors.Is(err, store.ErrGone) {
		status = http.StatusNotFound
	}
	http.Error(w, err.Error(), status)
}

// integer reads a parameter, which may be missing.
func integer(r *http.Request, name string, missing int64) (int64, error) {
	text := r.FormValue(name)
	if text == "" {
		return missing, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < 0 {
		return 0, mistake{fmt.Errorf("%s must be a whole number, not %q", name, text)}
	}
	return value, nil
}

// status is what the page asks for again and again.
type status struct {
	Live    bool `json:"live"`
	Reading bool `json:"reading"`
	Records bool `json:"records"`
	// Done of Total bytes of the files have been read.
	Done    int64 `json:"done"`
	Total   int64 `json:"total"`
	Paused  bool  `json:"paused"`
	Skipped int64 `json:"skipped"`
	// Kept counts the events that are there, and Dropped those that left the window.
	Kept    int64  `json:"kept"`
	Dropped int64  `json:"dropped"`
	Problem string `json:"problem,omitzero"`
}

func (s *Server) status(*http.Request) (status, error) {
	x := s.explorer
	// This comes first, so that the counts are final if it is false.
	reading := !x.isLive() && x.describe.Load() == nil
	extent := x.store.Extent()
	now := status{
		Live: x.isLive(), Reading: reading, Records: x.options.Records, Done: x.done.Load(), Total: x.total.Load(),
		Paused: x.paused.Load(), Skipped: x.skipped.Load(), Kept: extent.Next - extent.First, Dropped: extent.First - 1,
	}
	if extent.Err != nil {
		now.Problem = extent.Err.Error()
	}
	return now, nil
}

func (s *Server) pause(r *http.Request) (status, error) {
	if !s.explorer.isLive() {
		return status{}, mistake{errors.New("only live traffic can be paused")}
	}
	s.explorer.paused.Store(r.FormValue("paused") == "true")
	return s.status(r)
}

// fields serves the completion of filters.
func fields(r *http.Request) ([]filter.Field, error) {
	path := strings.FieldsFunc(r.FormValue("path"), func(c rune) bool { return c == '.' })
	return append([]filter.Field{}, filter.Fields(path)...), nil
}

// check tells of a mistake in a filter, before the page adds to it.
func check(r *http.Request) (ok bool, err error) {
	if _, err := filter.New(filter.Options{Expression: strings.TrimSpace(r.FormValue("q"))}); err != nil {
		return false, mistake{err}
	}
	return true, nil
}
