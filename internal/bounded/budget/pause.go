package budget

import (
	"runtime"
	"sync/atomic"
)

// Pauser collects garbage between two pieces of work that may wait, such as
// reading a file. A collection that runs beside the work costs about twice as
// much, because it has to be told of every pointer that the work writes.
type Pauser struct {
	// due is the total of all allocations at which to collect.
	due int64
}

var pausers atomic.Int32

// StartPauser must be followed by Stop.
func StartPauser() *Pauser {
	pausers.Add(1)
	setPace()
	return &Pauser{due: nextPause()}
}

// CollectIfDue does nothing unless the program has called OwnHeap.
func (p *Pauser) CollectIfDue() {
	if setsPace() && allocatedBytes() >= p.due {
		runtime.GC()
		p.due = nextPause()
	}
}

// Stop leaves the collections to Go again.
func (*Pauser) Stop() {
	pausers.Add(-1)
	setPace()
}

func nextPause() int64 {
	return allocatedBytes() + max(headroomBytes, liveBytes()*leastGCPercent/100)
}

func allocatedBytes() int64 { return sum("/gc/heap/allocs:bytes") }
