package sidecar

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"kafkatap/internal/output/report"
)

// stalledVisitor takes nothing until it is told to.
type stalledVisitor struct {
	http.ResponseWriter
	stalled, resume chan struct{}
}

func (v stalledVisitor) Write(text []byte) (int, error) {
	v.stalled <- struct{}{}
	<-v.resume
	return len(text), nil
}

func TestStalledVisitorsHoldUpNobodyAndAreBounded(t *testing.T) {
	shared := &reports{snapshot: report.New(report.Options{}).SnapshotWithinBudget}
	p := &page{reports: shared, write: func(_ *report.Report, w io.Writer) error {
		_, err := io.WriteString(w, "report")
		return err
	}}
	stalled, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	for range maxHTTPAnswers {
		go p.ServeHTTP(stalledVisitor{httptest.NewRecorder(), stalled, resume}, nil)
		<-stalled
	}
	answer := httptest.NewRecorder()
	p.ServeHTTP(answer, nil)
	if answer.Code != http.StatusServiceUnavailable {
		t.Errorf("one visitor too many got %d", answer.Code)
	}
}

func TestReadyOnlyWhileRunning(t *testing.T) {
	var s httpServer
	expect := func(want int) {
		t.Helper()
		answer := httptest.NewRecorder()
		s.serveReady(answer, nil)
		if answer.Code != want {
			t.Errorf("%d, not %d", answer.Code, want)
		}
	}
	expect(http.StatusServiceUnavailable)
	ctx, stop := context.WithCancel(t.Context())
	s.running.Store(&ctx)
	expect(http.StatusOK)
	stop()
	expect(http.StatusServiceUnavailable)
}
