package sidecar

import (
	"sync"
	"time"

	"kafkatap/internal/output/report"
)

// reportLifetime bounds how often a snapshot holds up the events.
const reportLifetime = time.Second

// reports shares one snapshot between pages and scrapes, since it costs about
// as much memory as the tables that it is drawn from.
type reports struct {
	snapshot func() (r *report.Report, release func())

	mu sync.Mutex
	// current is nil once it has expired.
	current *sharedReport
}

type sharedReport struct {
	*report.Report
	release func()
	// users counts the visitors, and its own lifetime.
	users int
}

// with calls use with a recent report, which it must not change or keep.
func (rs *reports) with(use func(*report.Report)) {
	shared := rs.join()
	defer rs.leave(shared)
	use(shared.Report)
}

func (rs *reports) join() *sharedReport {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.current == nil {
		r, release := rs.snapshot()
		rs.current = &sharedReport{Report: r, release: release, users: 1}
		time.AfterFunc(reportLifetime, rs.expire)
	}
	rs.current.users++
	return rs.current
}

func (rs *reports) expire() {
	rs.mu.Lock()
	expired := rs.current
	rs.current = nil
	rs.mu.Unlock()
	rs.leave(expired)
}

func (rs *reports) leave(shared *sharedReport) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	shared.users--
	if shared.users == 0 {
		shared.release()
	}
}
