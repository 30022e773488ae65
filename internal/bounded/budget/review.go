package budget

import (
	"sync/atomic"
	"time"
)

const (
	// reviewInterval bounds the processor time that reviews take. After one that
	// finds nothing to forget, the next waits longer, up to longestPause more.
	reviewInterval, longestPause = time.Second, 15 * time.Second
	// Rows are forgotten from longestAge down. Those seen within shortestAge are
	// in use, and would only come back.
	longestAge, shortestAge = 6 * time.Hour, time.Second
)

// reviews is what Review remembers.
type reviews struct {
	// cutoff is in Unix nanoseconds, and 0 until something had to be forgotten.
	cutoff atomic.Int64
	// forgotten counts the rows that went at the latest cutoff.
	forgotten atomic.Int64
	// Only Review uses these. oldest is the earliest time that a row can have.
	reviewed, oldest time.Time
	pause            time.Duration
}

// Review makes the tables forget their oldest rows if they are too large. It
// calls forget with ever later times, until enough has gone. It must be called
// often, between two events, on the goroutine that fills the tables.
// It returns how many rows went, and for how long they had been idle at least.
func Review(now time.Time, forget func(before time.Time)) (rows int64, age time.Duration) {
	return process.review(now, collect, forget)
}

// TakeOrCollect is Take for a goroutine that forwards no traffic, and so can wait
// for a collection if garbage is all that is in the way.
func TakeOrCollect(bytes int) bool {
	if Take(bytes) {
		return true
	}
	l := &process
	if int64(bytes) > l.share(largePercent)-l.settled.Load()-l.taken.Load() {
		return false
	}
	l.collected(collect())
	return Take(bytes)
}

// Forgot tells Review that a table has forgotten some rows.
func Forgot(rows int) { process.forgotten.Add(int64(rows)) }

// Follower lets a table that Review does not call forget in step with the others.
type Follower struct{ followed int64 }

// Cutoff returns the time before which rows must go, once for each such time.
func (f *Follower) Cutoff() (before time.Time, due bool) {
	cutoff := process.cutoff.Load()
	due = cutoff != f.followed
	f.followed = cutoff
	return time.Unix(0, cutoff), due
}

func (l *ledger) review(now time.Time, collect func() int64, forget func(before time.Time)) (rows int64, age time.Duration) {
	if l.limit.Load() == 0 {
		return 0, 0
	}
	if l.oldest.IsZero() {
		l.oldest = now
	}
	// An idle process collects nothing by itself, and its garbage would keep the room.
	untidy := l.garbage.Load()+l.rest.Load()-l.settled.Load() > l.share(100-largePercent)
	if !untidy && !l.exceeds(crowdedPercent) || now.Sub(l.reviewed).Abs() < reviewInterval+l.pause {
		return 0, 0
	}
	l.reviewed = now
	l.measure(collect)
	if !l.exceeds(crowdedPercent) {
		l.pause = 0
		return 0, 0
	}
	age = min(now.Sub(l.oldest).Abs(), longestAge)
	for l.exceeds(relievedPercent) && age > shortestAge {
		age = max(age*2/3, shortestAge)
		l.oldest = now.Add(-age)
		l.cutoff.Store(l.oldest.UnixNano())
		forget(l.oldest)
		forgotten := l.forgotten.Swap(0)
		if forgotten > 0 {
			rows += forgotten
			l.measure(collect)
		}
	}
	l.pause = min(2*l.pause+reviewInterval, longestPause)
	if rows > 0 {
		l.pause = 0
	}
	return rows, age
}

// measure finds the size of the tables while no event is under way.
func (l *ledger) measure(collect func() int64) {
	l.garbage.Store(0)
	takenBefore := l.taken.Load()
	live := collect()
	l.settled.Store(max(live-max(takenBefore, l.taken.Load())-l.garbage.Load(), 0))
	l.rest.Store(max(live-l.taken.Load(), l.settled.Load()))
	l.tables.Store(l.settled.Load())
}
