package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap grow to twice what is live. That is cheap while little is
// live, but would double the cost of reaching one of the limits.
const (
	largeHeapBytes     = 12 << 20
	smallHeapGCPercent = 100
	largeHeapGCPercent = 25
)

// keepHeapTight collects sooner whenever the heap is large, unless the user has
// set GOGC.
func keepHeapTight() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() > largeHeapBytes {
		debug.SetGCPercent(largeHeapGCPercent)
	} else {
		debug.SetGCPercent(smallHeapGCPercent)
	}
	// The next collection frees this, and so calls back.
	runtime.AddCleanup(new(*byte), func(struct{}) { keepHeapTight() }, struct{}{})
}
