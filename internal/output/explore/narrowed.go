package explore

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"

	"kafkatap/internal/output/explore/store"
	"kafkatap/internal/output/filter"
	"kafkatap/internal/output/report"
)

// narrowedReport is the report on one period, while it is being made again from
// the stored events.
type narrowedReport struct {
	mu     sync.Mutex
	period store.Period
	// replay is nil when no report is being made.
	replay    *replay
	collector *report.Collector
}

// reportAnswer has no Report while the page must ask again.
type reportAnswer struct {
	Report *report.Report `json:"report,omitzero"`
	// Share is how much of the work is done, from 0 to 1.
	Share float64 `json:"share"`
	// release is set with Report.
	release func()
}

// serveReport writes a report row by row, since its text is larger than its tables.
func (s *Server) serveReport(w http.ResponseWriter, r *http.Request) {
	result, err := s.report(r)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if result.Report == nil {
		_ = json.NewEncoder(w).Encode(result)
		return
	}
	defer result.release()
	_, _ = io.WriteString(w, `{"report":`)
	if err := result.Report.WriteJSON(w); err != nil {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(w, `,"share":1}`)
}

func (s *Server) report(r *http.Request) (reportAnswer, error) {
	chosen, err := selectionOf(r)
	if err != nil {
		return reportAnswer{}, err
	}
	if chosen.period == store.Always {
		whole, release := s.explorer.reportOf(s.explorer.collector)
		return reportAnswer{Report: whole, Share: 1, release: release}, nil
	}
	return s.narrowed.advance(s.explorer, chosen.period)
}

func (n *narrowedReport) advance(x *Explorer, period store.Period) (answer reportAnswer, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.replay == nil || n.period != period {
		err = n.start(x, period)
	}
	if err == nil {
		answer.Share, err = n.replay.advance()
	}
	if answer.Share < 1 {
		return answer, err
	}
	answer.Report, answer.release = x.reportOf(n.collector)
	// Packets are counted only for the whole input.
	answer.Report.Summary.Packets = 0
	n.replay = nil
	n.collector = nil
	return answer, nil
}

// start leaves out only the exchanges of other times. The other events tell
// the state that the period began with.
func (n *narrowedReport) start(x *Explorer, period store.Period) error {
	scope, err := filter.New(selection{period: period}.filterOptions())
	if err != nil {
		return err
	}
	options := x.options.Report
	options.Scope = scope
	n.period = period
	n.collector = report.New(options)
	expression := fmt.Sprintf(`event != "exchange" || ts >= %q && ts <= %q`, timeText(period.First), timeText(period.Last))
	n.replay, err = newReplay(x, expression, n.collector)
	return err
}
