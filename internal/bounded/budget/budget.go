// Package budget holds a tap that is left running to one amount of memory.
//
// Two kinds of thing share it. What passes (frames, queues, bodies, pages) is
// asked for before it is allocated, and may be refused. What stays (the tables)
// is not estimated but measured: it is what the collector finds alive, less
// what passes. When that is too much, the tables forget their oldest rows.
//
// There is one budget for the process, as there is one heap. Until Set is
// called nothing is refused and nothing is forgotten.
package budget

import (
	"math"
	"runtime/debug"
	"sync/atomic"
)

const (
	// Default leaves room for a cluster of 100,000 partitions.
	Default = 256 << 20
	// Least is enough for a small cluster.
	Least = 48 << 20
	// programBytes is for the program's code, and for the collector's overshoot.
	programBytes = 36 << 20

	// Large is the size above which a frame or a body is weighed on its own.
	Large = 64 << 10
)

// These are percentages of Go's memory limit.
const (
	// Tables that reach crowdedPercent are brought down to relievedPercent. At
	// fullPercent they take no more rows.
	relievedPercent, crowdedPercent, fullPercent = 55, 68, 74
	// Small things may go further than large ones, which so cannot starve them.
	largePercent, smallPercent = 84, 92
)

// Advice ends a message about what the budget left out.
const Advice = "raise --max-memory"

// ledger is the state of a budget.
type ledger struct {
	// limit is Go's memory limit, or 0 without a budget.
	limit atomic.Int64
	// taken is what has been granted and not given back. garbage is what was
	// given back in large pieces since the last collection.
	taken, garbage atomic.Int64
	// rest is all else that the last collection found alive.
	rest atomic.Int64
	// tables is rest without the garbage that may be in it, and settled is the
	// same as of the last review.
	tables, settled atomic.Int64
	reviews
}

var process ledger

// Set starts a budget of so many bytes, before anything is taken. It does nothing unless
// the program has called OwnHeap: the heap of a test, or of a library's user, is not ours to judge.
func Set(bytes int64) {
	if !ownsHeap.Load() {
		return
	}
	limit := max(bytes-programBytes, bytes/2)
	// A lower GOMEMLIMIT stands.
	debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
	process.limit.Store(limit)
}

// Take asks for bytes. If they are granted, they must be given back. It never waits.
func Take(bytes int) bool { return process.take(int64(bytes)) }

// Force is Take for bytes that cannot be refused.
func Force(bytes int) { process.count(int64(bytes)) }

// Give returns what was taken.
func Give(bytes int) { process.give(int64(bytes)) }

// HandOver is Give for bytes that stay in use: their next owner takes them again.
func HandOver(bytes int) { process.count(-int64(bytes)) }

// Discard tells of bytes that were handed over, and that nobody wants.
func Discard(bytes int) {
	Force(bytes)
	Give(bytes)
}

// Room returns the most that Take would grant now.
func Room() int { return int(min(process.room(largePercent), math.MaxInt)) }

// Tight reports whether the room for small things is nearly used up.
func Tight() bool { return process.room((largePercent+smallPercent)/2) < 0 }

// Full reports whether the tables must take no more rows for now.
func Full() bool { return process.exceeds(fullPercent) }

func (l *ledger) share(percent int64) int64 { return l.limit.Load() / 100 * percent }

func (l *ledger) exceeds(percent int64) bool {
	return l.limit.Load() != 0 && l.tables.Load() > l.share(percent)
}

func (l *ledger) room(percent int64) int64 {
	if l.limit.Load() == 0 {
		return math.MaxInt64
	}
	return l.share(percent) - l.rest.Load() - l.taken.Load() - l.garbage.Load()
}

// count writes only if it must, since every processor shares the counter.
func (l *ledger) count(bytes int64) {
	if bytes != 0 && l.limit.Load() != 0 {
		l.taken.Add(bytes)
	}
}

func (l *ledger) take(bytes int64) bool {
	l.count(bytes)
	if bytes > Large && l.room(largePercent) >= 0 || bytes <= Large && l.hasSmallRoom() {
		return true
	}
	l.count(-bytes)
	return false
}

// hasSmallRoom always leaves a little, so that ordinary traffic is still seen
// when a flood of connections has used up the budget.
func (l *ledger) hasSmallRoom() bool {
	return l.room(smallPercent) >= 0 || l.taken.Load() <= l.share(smallPercent-largePercent)
}

func (l *ledger) give(bytes int64) {
	if bytes > Large {
		l.garbage.Add(bytes)
	}
	l.count(-bytes)
}

// collected takes in the bytes that a collection found alive.
func (l *ledger) collected(live int64) {
	// What was taken is an upper bound, and must not hide the tables.
	rest := max(live-l.taken.Load(), l.settled.Load())
	l.rest.Store(rest)
	// What died during the collection was still counted.
	l.tables.Store(max(rest-l.garbage.Swap(0), l.settled.Load()))
}
