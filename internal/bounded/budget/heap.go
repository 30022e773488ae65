package budget

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Go lets the heap grow to twice what is live. That is cheap while little is
// live, but would double the cost of reaching one of the limits. So garbage may
// reach headroomBytes, or leastGCPercent of what is live if that is more.
const (
	headroomBytes                 = 8 << 20
	leastGCPercent, mostGCPercent = 25, 200
)

var ownsHeap atomic.Bool

// OwnHeap says that the process is kafkatap's alone. From then on each
// collection is measured, and the next comes sooner whenever the heap is large,
// unless the user has set GOGC.
func OwnHeap() {
	ownsHeap.Store(true)
	afterCollection()
}

func afterCollection() {
	process.collected(liveBytes())
	setPace()
	// The next collection frees this, and so calls back.
	runtime.AddCleanup(new(*byte), func(struct{}) { afterCollection() }, struct{}{})
}

func setsPace() bool { return ownsHeap.Load() && os.Getenv("GOGC") == "" }

func setPace() {
	if !setsPace() {
		return
	}
	// The collector paces itself by the stacks and the globals too.
	percent := 100 * headroomBytes / (1 + sum("/gc/heap/live:bytes", "/gc/scan/stack:bytes", "/gc/scan/globals:bytes"))
	percent = min(max(percent, leastGCPercent), mostGCPercent)
	if pausers.Load() > 0 {
		// Go's own collection is then only for a burst between two pauses.
		percent *= 2
	}
	debug.SetGCPercent(int(percent))
}

func liveBytes() int64 { return sum("/gc/heap/live:bytes", "/memory/classes/heap/stacks:bytes") }

// collect returns what is alive after a collection of its own.
func collect() int64 {
	runtime.GC()
	return liveBytes()
}

func sum(names ...string) (total int64) {
	samples := make([]metrics.Sample, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	for _, sample := range samples {
		total += int64(sample.Value.Uint64())
	}
	return total
}
