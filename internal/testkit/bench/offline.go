//go:build linux

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"kafkatap/internal/testkit/replay"
)

// cost is the median of what the runs of one command took.
type cost struct {
	walls, cpus []time.Duration
	peakMiB     []int
}

func (c *cost) measure(words ...string) error {
	begun := time.Now()
	p, err := start(words...)
	if err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- p.Wait() }()
	// The peak that wait4 gives would be the benchmark's own, from before exec.
	peak := 0
	for running := true; running; {
		select {
		case err = <-ended:
			running = false
		case <-time.After(20 * time.Millisecond):
			peak = max(peak, p.memoryMiB("VmHWM"))
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(words, " "), err, &p.stderr)
	}
	c.walls = append(c.walls, time.Since(begun))
	c.cpus = append(c.cpus, p.ProcessState.UserTime()+p.ProcessState.SystemTime())
	c.peakMiB = append(c.peakMiB, peak)
	return nil
}

func (c *cost) String() string {
	return fmt.Sprintf("%.2f s | %.2f s | %d MiB", median(c.walls).Seconds(), median(c.cpus).Seconds(), median(c.peakMiB))
}

func (c *cost) timesFasterThan(other *cost) float64 {
	return median(other.walls).Seconds() / median(c.walls).Seconds()
}

// race times kafkatap's commands before and after one run of tshark, which is
// too slow, and too steady, to be worth repeating.
func (b *bench) race(file string, commands ...string) (tshark *cost, costs []*cost, err error) {
	tshark = new(cost)
	for range commands {
		costs = append(costs, new(cost))
	}
	for round := range b.rounds {
		for i, words := range commands {
			err = errors.Join(err, costs[i].measure(append(append([]string{b.kafkatap}, strings.Fields(words)...), file)...))
		}
		if round == b.rounds/2 {
			err = errors.Join(err, tshark.measure("tshark", "-n", "-r", file, "-Y", "kafka", "-T", "fields", "-e", "kafka.api_key", "-e", "kafka.correlation_id"))
		}
	}
	return tshark, costs, err
}

func (b *bench) offline() error {
	file := filepath.Join(b.dir, "large.pcap")
	header("Capture", "Command", "Time", "CPU", "Peak memory", "Times faster")
	for _, input := range []struct {
		name, recording string
		copies          int
		commands        []string
	}{
		{"chatty", "old-cluster", 1000, []string{"read", "report", "read -v -o json"}},
		{"bulk", "transactions", 600, []string{"read", "report"}},
	} {
		if _, err := multiply(replay.Path(input.recording+".pcap"), file, func(int) int { return input.copies }); err != nil {
			return err
		}
		tshark, costs, err := b.race(file, input.commands...)
		if err != nil {
			return err
		}
		var tcpdump cost
		for range b.rounds {
			if err := tcpdump.measure("tcpdump", "-r", file, "-w", "/dev/null"); err != nil {
				return err
			}
		}
		fmt.Printf("| %s | `tcpdump -r FILE -w /dev/null` | %v | %.0f |\n", input.name, &tcpdump, tcpdump.timesFasterThan(tshark))
		fmt.Printf("| %s | tshark | %v | |\n", input.name, tshark)
		for i, c := range costs {
			fmt.Printf("| %s | `%s` | %v | %.0f |\n", input.name, input.commands[i], c, c.timesFasterThan(tshark))
		}
		if _, err := multiply(replay.Path(input.recording+".pcap"), file, func(int) int { return 10 * input.copies }); err != nil {
			return err
		}
		for _, words := range input.commands[:2] {
			var larger cost
			if err := larger.measure(b.kafkatap, words, file); err != nil {
				return err
			}
			fmt.Printf("| %s x 10 | `%s` | %v | |\n", input.name, words, &larger)
		}
	}
	return nil
}

// recordings multiplies every recording that has the lab's client.
func (b *bench) recordings() error {
	file := filepath.Join(b.dir, "large.pcap")
	header("Recording", "Packets", "tshark", "`read`: time", "CPU", "Peak memory", "Times faster")
	for _, name := range replay.Names() {
		packets, err := multiply(replay.Path(name+".pcap"), file, func(each int) int { return b.packets / each })
		if errors.Is(err, errNoClient) {
			continue
		} else if err != nil {
			return err
		}
		tshark, costs, err := b.race(file, "read")
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d | %.1f s | %v | %.0f |\n", name, packets, median(tshark.walls).Seconds(), costs[0], costs[0].timesFasterThan(tshark))
	}
	return nil
}
