//go:build integration && linux && amd64

package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// cost is what one round measured.
type cost struct{ perSecond, p99Micros, cpuMicros float64 }

// BenchmarkCost has an application write one record at a time, where the cost
// of each call shows most. In each of its rounds the modes take turns, and each
// figure is the median of the rounds.
func BenchmarkCost(b *testing.B) {
	for _, r := range mainRuntimes() {
		b.Run(r.name, func(b *testing.B) {
			a := startApp(b, "1.3", r.command...)
			measure(a, 20*time.Second) // for the compilers
			modes := []string{"none", "capture", "attached"}
			costs := map[string][]cost{}
			for b.Loop() {
				for _, mode := range modes {
					stop := startMode(b, a, mode)
					costs[mode] = append(costs[mode], measure(a, 2*time.Second))
					stop()
				}
				modes = append(modes[1:], modes[0])
			}
			for mode, all := range costs {
				b.Logf("%s: %.0f", mode, all)
				b.ReportMetric(median(all, func(c cost) float64 { return c.perSecond }), mode+"-writes/s")
				b.ReportMetric(median(all, func(c cost) float64 { return c.p99Micros }), mode+"-p99-µs")
				b.ReportMetric(median(all, func(c cost) float64 { return c.cpuMicros }), mode+"-cpu-µs/write")
			}
		})
	}
}

func startMode(b *testing.B, a *app, mode string) (stop func()) {
	stop = func() {}
	if mode != "none" {
		command := []string{inWork("kafkatap"), "live"}
		if mode == "attached" {
			command = append(command, "--pid", strconv.Itoa(a.pid()))
		}
		tap := start(b, asClient(command...))
		tap.await("capturing on")
		stop = func() { tap.signal(syscall.SIGINT) }
	}
	// Meanwhile the probes on reads and writes come off, and a JVM compiles again.
	for began := time.Now(); time.Since(began) < 3*time.Second; {
		a.send(1)
	}
	return stop
}

func measure(a *app, period time.Duration) cost {
	var latencies []time.Duration
	cpu := cpuTime(a.pid())
	began := time.Now()
	for time.Since(began) < period {
		asked := time.Now()
		a.send(1)
		latencies = append(latencies, time.Since(asked))
	}
	writes := len(latencies)
	slices.Sort(latencies)
	return cost{
		perSecond: float64(writes) / time.Since(began).Seconds(),
		p99Micros: float64(latencies[writes*99/100].Microseconds()),
		cpuMicros: float64((cpuTime(a.pid()) - cpu).Microseconds()) / float64(writes),
	}
}

func cpuTime(pid int) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		text, _ := os.ReadFile(path) // the thread may have ended
		field, _, _ := strings.Cut(string(text), " ")
		nanoseconds, _ := strconv.ParseInt(field, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

func median(costs []cost, figure func(cost) float64) float64 {
	var figures []float64
	for _, c := range costs {
		figures = append(figures, figure(c))
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}
