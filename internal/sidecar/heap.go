package sidecar

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap grow to twice what is live. That is cheap while little is
// live, but would double the cost of reaching one of the limits. So garbage may
// reach headroomBytes, or leastGCPercent of what is live if that is more.
const (
	headroomBytes  = 8 << 20
	leastGCPercent = 25
	mostGCPercent  = 200
)

// KeepHeapTight collects sooner whenever the heap is large, unless the user has
// set GOGC.
func KeepHeapTight() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The collector paces itself by the stacks and the globals too.
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(live)
	percent := 100 * headroomBytes / (1 + live[0].Value.Uint64() + live[1].Value.Uint64() + live[2].Value.Uint64())
	debug.SetGCPercent(int(min(max(percent, leastGCPercent), mostGCPercent)))
	// The next collection frees this, and so calls back.
	runtime.AddCleanup(new(*byte), func(struct{}) { KeepHeapTight() }, struct{}{})
}
