package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var commitPerRecord = &kind{"commit_per_record", event.Warn, 5 * time.Minute}

// eagerCommits within commitWindow is 25 times the rate of automatic commits,
// and more than a short job makes. They are counted by connection, because
// many consumers on one host may share a name.
const (
	eagerCommits = 100
	commitWindow = 20 * time.Second
)

func (d *diagnoser) countCommit(e *event.Event, c *conn) {
	h := &c.commits
	if len(e.Errors) > 0 || !h.tally(d.at, eagerCommits, commitWindow) {
		return
	}
	// One record a commit, give or take: a timer on a quiet topic moves by less,
	// and a commit for each poll by more.
	if 2*h.units > h.count && 2*h.units < 3*h.count {
		d.confirm(h, commitPerRecord, e, c, describeCommitPerRecord)
	} else {
		h.restart()
	}
}

func describeCommitPerRecord(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s committed offsets for %s %d times in %s, about once for each record. Each commit is a replicated write of its own.",
			w.clients, w.about.Group, w.count, text.Duration(w.last-w.first)),
		"Commit once for each poll with a larger max.poll.records, or on a timer (enable.auto.commit and auto.commit.interval.ms)."
}
