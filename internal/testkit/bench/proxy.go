//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	turn = time.Second
	// Latency changes severalfold with where the scheduler puts the processes,
	// so it is taken in many short turns.
	latencyTurns = 20
)

// contender is a proxy in front of the responder.
type contender struct {
	name string
	// words gives its command line.
	words func(listen, target string) ([]string, error)
	// warmUp is how long it needs under load to reach its speed.
	warmUp time.Duration
	addr   string
	*process
	// results holds, for each measure, a value a round.
	results [4][]float64
}

func (c *contender) launch(target string) (err error) {
	if c.addr, err = freeAddr(); err != nil {
		return err
	}
	words, err := c.words(c.addr, target)
	if err == nil {
		c.process, err = start(words...)
	}
	if err != nil {
		return err
	}
	if err := awaitListener(c.addr); err != nil {
		c.stop()
		return fmt.Errorf("%w: %s", err, &c.stderr)
	}
	return nil
}

func (b *bench) contenders() []*contender {
	all := []*contender{
		{name: "haproxy", words: func(listen, target string) ([]string, error) {
			path := filepath.Join(b.dir, "haproxy.cfg")
			config := "global\n maxconn 2500\nlisten kafka\n mode tcp\n timeout connect 5s\n timeout client 5m\n timeout server 5m\n bind " + listen + "\n server one " + target + "\n"
			return []string{"haproxy", "-db", "-f", path}, os.WriteFile(path, []byte(config), 0o600)
		}},
		{name: "kafkatap", words: func(listen, target string) ([]string, error) {
			return []string{b.kafkatap, "proxy", "-b", target, "--listen", listen}, nil
		}},
	}
	if b.kafkaProxy != "" {
		all = append(all, &contender{name: "kafka-proxy", words: func(listen, target string) ([]string, error) {
			return []string{b.kafkaProxy, "server", "--http-disable", "--log-level", "error", "--bootstrap-server-mapping", target + "," + listen}, nil
		}})
	}
	return all
}

// measures are microseconds of latency, then processor time: microseconds a
// small request, and seconds per GB each way.
var measures = [4]func(*contender) (float64, error){
	func(c *contender) (float64, error) {
		p50, err := roundTrip(c.addr, turn/latencyTurns)
		return p50.Seconds() * 1e6, err
	},
	func(c *contender) (float64, error) {
		before := c.cpu()
		requests, _, err := flood(c.addr, produceFrame(1<<10), 32, 5, turn)
		return (c.cpu() - before).Seconds() * 1e6 / float64(requests), err
	},
	func(c *contender) (float64, error) { return c.cpuPerGB(produceFrame(1 << 20)) },
	func(c *contender) (float64, error) { return c.cpuPerGB(fetchFrame()) },
}

// warm repeats every load, so that a JVM has compiled all that is measured.
func (c *contender) warm() error {
	for begun := time.Now(); time.Since(begun) < c.warmUp; {
		for _, measure := range measures {
			if _, err := measure(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contender) cpuPerGB(frame []byte) (float64, error) {
	before := c.cpu()
	_, bytes, err := flood(c.addr, frame, 4, 2, turn)
	return (c.cpu() - before).Seconds() * 1e9 / float64(bytes), err
}

// idleMemory starts a new proxy, and leaves many used connections open.
func (c *contender) idleMemory(target string) (int, error) {
	c.stop()
	err := c.launch(target)
	frame := produceFrame(128 << 10)
	for i := 0; err == nil && i < 2000; i++ {
		var idle *client
		if idle, err = dial(c.addr, frame); err == nil {
			defer idle.Close()
			err = idle.exchange()
		}
	}
	time.Sleep(time.Second)
	return c.memoryMiB("VmRSS"), err
}

func (b *bench) proxy() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go respond(listener)
	all := b.contenders()
	if b.withKroxylicious {
		rival, err := b.kroxylicious()
		if err != nil {
			return err
		}
		all = append(all, rival)
	}
	target := listener.Addr().String()
	for _, c := range all {
		if err := c.launch(target); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		defer func() { c.stop() }()
		if err := c.warm(); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	for i, measure := range measures {
		rounds := b.rounds
		if i == 0 {
			rounds *= latencyTurns
		}
		for range rounds {
			for _, c := range all {
				value, err := measure(c)
				c.results[i] = append(c.results[i], value)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
	}
	header("Proxy", "p50, one request at a time", "CPU per 1 KiB request", "CPU per GB produced", "CPU per GB fetched", "2,000 idle connections")
	for _, c := range all {
		fmt.Print("| ", c.name)
		for i, format := range []string{"%.0f µs", "%.1f µs", "%.2f s", "%.2f s"} {
			fmt.Printf(" | "+format+" (%.2f)", median(c.results[i]), median(c.results[i])/median(all[0].results[i]))
		}
		memory, failure := c.idleMemory(target)
		err = errors.Join(err, failure)
		fmt.Printf(" | %d MiB |\n", memory)
	}
	return err
}
