//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	gigabit                  = 1e9 / 8
	largeRecord, smallRecord = 1 << 20, 100
	// A ladder ends once the client sends less than this share of a step.
	keptUp = 0.9
)

// ladder is one kind of traffic at rising rates.
type ladder struct {
	name string
	// segments is the most that one captured packet may hold. One is what a
	// mirror port shows, and more is what a host with offload does.
	segments int
	traffic
	// steps are in requests per second. The last is zero, for no limit.
	steps []float64
}

func ladders() []ladder {
	const oneGigabit = gigabit / largeRecord
	large := []float64{2 * oneGigabit, 5 * oneGigabit, 10 * oneGigabit, 20 * oneGigabit, 0}
	small := []float64{100e3, 200e3, 400e3, 600e3, 800e3, 1000e3, 1200e3, 1500e3, 2000e3, 0}
	return []ladder{
		{"1 MiB, packets of 1,500 bytes", 1, traffic{RecordBytes: largeRecord, Burst: 1}, large},
		{"1 MiB, packets of 64 KiB", 64, traffic{RecordBytes: largeRecord, Burst: 1}, large},
		{"100 bytes, one in a write", 64, traffic{RecordBytes: smallRecord, Burst: 1}, []float64{0}},
		{"100 bytes, 32 in a write", 64, traffic{RecordBytes: smallRecord, Burst: 32}, small},
	}
}

// liveNetwork is two namespaces, joined by a veth pair.
type liveNetwork struct {
	brokers, clients string
	self, kafkatap   string
}

func (b *bench) live() (err error) {
	n := liveNetwork{brokers: fmt.Sprint("bench-broker-", os.Getpid()), clients: fmt.Sprint("bench-client-", os.Getpid()), kafkatap: b.kafkatap}
	if n.self, err = os.Executable(); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, command("ip", "netns", "del", n.brokers), command("ip", "netns", "del", n.clients))
	}()
	for line := range strings.Lines(fmt.Sprintf(`ip netns add %[1]s
		ip netns add %[2]s
		ip link add eth0 netns %[1]s type veth peer name eth0 netns %[2]s
		ip -n %[1]s addr add %[3]s/24 dev eth0
		ip -n %[2]s addr add %[4]s/24 dev eth0
		ip -n %[1]s link set eth0 up
		ip -n %[2]s link set eth0 up`, n.brokers, n.clients, liveBroker, liveClient)) {
		if err := command(strings.Fields(line)...); err != nil {
			return err
		}
	}
	responder, err := start("ip", "netns", "exec", n.brokers, n.self, "-role", brokerRole)
	if err != nil {
		return err
	}
	defer responder.stop()
	header("Records", "Requests per second", "Gbit/s", "Exchanges lost", "Packets dropped", "CPU, of one core", "Peak memory")
	for _, l := range ladders() {
		if err := n.climb(l); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return nil
}

// climb prints the highest rate at which nothing was lost, and the first at
// which something was.
func (n liveNetwork) climb(l ladder) error {
	if err := command("ip", "-n", n.clients, "link", "set", "eth0", "gso_max_segs", strconv.Itoa(l.segments)); err != nil {
		return err
	}
	var highest, firstLoss string
	for _, l.PerSecond = range l.steps {
		seen, err := n.watch(l.traffic)
		if err != nil {
			return err
		}
		row := fmt.Sprintf("| %s | %s |\n", l.name, seen)
		if seen.lost != 0 || seen.dropped > 0 {
			firstLoss = row
			break
		}
		highest = row
		if seen.perSecond() < keptUp*l.PerSecond {
			break
		}
	}
	fmt.Print(highest, firstLoss)
	return nil
}

// watched is how `live` coped with one step.
type watched struct {
	sent
	lost, dropped int
	cpu           time.Duration
	peakMiB       int
}

func (w watched) perSecond() float64 { return float64(w.Requests) / w.Seconds }

func (w watched) String() string {
	return fmt.Sprintf("%.0f | %.2f | %d | %d | %.0f%% | %d MiB",
		w.perSecond(), float64(w.Bytes)/gigabit/w.Seconds, w.lost, w.dropped, 100*w.cpu.Seconds()/w.Seconds, w.peakMiB)
}

func (n liveNetwork) watch(t traffic) (w watched, err error) {
	role, err := json.Marshal(t)
	if err != nil {
		return w, err
	}
	tap := &process{Cmd: exec.Command("ip", "netns", "exec", n.brokers, n.kafkatap, "live", "-i", "eth0")}
	stderr, err := tap.StderrPipe()
	if err != nil {
		return w, err
	}
	if err := tap.Start(); err != nil {
		return w, err
	}
	defer tap.stop()
	// Its first line says that it is capturing, and its last has the counts.
	lines := bufio.NewScanner(stderr)
	lines.Scan()
	report, err := exec.Command("ip", "netns", "exec", n.clients, n.self, "-role", string(role)).Output()
	if err != nil {
		return w, err
	}
	w.cpu = tap.cpu()
	w.peakMiB = tap.memoryMiB("VmHWM")
	err = errors.Join(tap.Process.Signal(os.Interrupt), json.Unmarshal(report, &w.sent))
	last := lines.Text()
	for lines.Scan() {
		last = lines.Text()
	}
	exchanges := countBefore("exchange", last)
	if exchanges == 0 {
		return w, fmt.Errorf("live decoded nothing: %s", last)
	}
	w.lost = w.Requests - exchanges
	w.dropped = countBefore("packets? dropped", last)
	return w, err
}

// countBefore returns the first number in line that comes before words, or 0.
func countBefore(words, line string) (count int) {
	if match := regexp.MustCompile(`([\d,]+) ` + words).FindStringSubmatch(line); match != nil {
		count, _ = strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	}
	return count
}
