package report

import "kafkatap/decode/event"

const (
	// shortPause, in milliseconds, is no break in a client's progress.
	shortPause = 5_000
	// markCount is how many partitions' positions are kept for one reader.
	markCount = 16
)

// progress is how one client's writes, or its reads, have gone. Its times are
// in Unix milliseconds.
type progress struct {
	// moved is true once records were accepted, or new ones delivered.
	moved        bool
	first, last  int64
	longestPause int64
	// failing is true if the last answer had an error.
	failing bool
}

func (p *progress) advance(now int64) {
	if !p.moved {
		p.moved = true
		p.first = now
		p.last = now
	}
	p.longestPause = max(p.longestPause, now-p.last)
	p.last = max(p.last, now)
}

// isSteady reports whether a client moved records all through a period.
func (p *progress) isSteady(first, last int64) bool {
	return max(p.longestPause, p.first-first, last-p.last) <= max(shortPause, (last-first)/5)
}

// mark is where the last delivery from a partition began.
type mark struct {
	partition serial
	offset    int64
}

// attempts is how a client's writes and reads have gone. It is only what a
// clean report may claim: harm is for the impacts to say.
type attempts struct {
	writing, reading progress
	// unconfirmed is true if it writes with acks=0.
	unconfirmed bool
	// polls is true once a fetch was answered without an error.
	polls bool
	// heartbeats and commits are true once it has sent one, and fetches likewise.
	heartbeats, commits, fetches bool
	// Between behindFirst and behindLast it got nothing new, though the log was
	// ahead. Both are 0 otherwise.
	behindFirst, behindLast int64
	// marks is nil until it reads.
	marks *[markCount]mark
}

func isConsumerFetch(e *event.Event) bool {
	return (e.API == "Fetch" || e.API == "ShareFetch") && !e.ReplicaID.Known
}

// follow takes each of a client's exchanges.
func (a *attempts) follow(e *event.Event, now int64) {
	failed := len(e.Errors) > 0
	a.heartbeats = a.heartbeats || e.API == "Heartbeat" || e.API == "ConsumerGroupHeartbeat"
	a.commits = a.commits || e.API == "OffsetCommit" || e.API == "TxnOffsetCommit"
	a.fetches = a.fetches || isConsumerFetch(e)
	switch {
	case e.Outcome == event.OutcomeNoResponseExpected:
		a.unconfirmed = true
	case e.Outcome != event.OutcomeAnswered:
	case e.API == "Produce":
		a.writing.failing = failed
		if !failed {
			a.writing.advance(now)
		}
	case isConsumerFetch(e):
		a.reading.failing = failed
		a.polls = a.polls || !failed
	}
}

// fetched takes one partition of the answer to a reader. Neither an empty
// answer nor the same records again are progress.
func (a *attempts) fetched(partition serial, data *event.PartitionData, now int64) {
	if a.marks == nil {
		a.marks = new([markCount]mark)
	}
	last := &a.marks[partition%markCount]
	again := data.Offset.Known && last.partition == partition && data.Offset.Value <= last.offset
	isBehind := data.Offset.Known && data.HighWatermark.Known && data.Offset.Value < data.HighWatermark.Value
	// A transaction's marker moves a reader on, though it counts as no record.
	delivered := data.Records > 0 || data.NextOffset.Value > data.Offset.Value
	if delivered {
		*last = mark{partition, data.Offset.Value}
	}
	switch {
	case delivered && !again:
		a.reading.advance(now)
		a.behindFirst = 0
		a.behindLast = 0
	case isBehind && a.behindFirst == 0:
		a.behindFirst = now
		a.behindLast = now
	case isBehind:
		a.behindLast = now
	}
}

// readsWithoutCommits is how a stuck member looks while its library fetches ahead.
func (a *attempts) readsWithoutCommits() bool {
	const usualCommits = 6_000
	return a.heartbeats && !a.commits && a.reading.last-a.reading.first > usualCommits
}

func (a *attempts) staysBehind() bool { return a.behindLast-a.behindFirst > shortPause }
