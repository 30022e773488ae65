//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// These addresses exist only inside the benchmark's own namespaces.
	liveBroker = "10.21.0.1"
	liveClient = "10.21.0.2"
	liveSpan   = 10 * time.Second
	gigabit    = 1e9 / 8
)

// playRole runs one end of the live traffic, inside its namespace.
func playRole(role string) error {
	const addr = liveBroker + ":9092"
	if role == "broker" {
		listener, err := net.Listen("tcp", addr)
		if err == nil {
			respond(listener)
		}
		return err
	}
	if err := awaitListener(addr); err != nil {
		return err
	}
	// 16 KiB is a producer's default batch.
	c, err := dial(addr, produceFrame(16<<10))
	if err != nil {
		return err
	}
	defer c.Close()
	begun := time.Now()
	for err == nil && time.Since(begun) < liveSpan {
		time.Sleep(time.Duration(float64(c.bytes)/gigabit*float64(time.Second)) - time.Since(begun))
		err = c.exchange()
	}
	fmt.Printf("%.2f Gbit/s | %d", float64(c.bytes)/gigabit/time.Since(begun).Seconds(), c.answered)
	return err
}

func (b *bench) live() (err error) {
	brokers := fmt.Sprint("bench-broker-", os.Getpid())
	clients := fmt.Sprint("bench-client-", os.Getpid())
	defer func() {
		err = errors.Join(err, command("ip", "netns", "del", brokers), command("ip", "netns", "del", clients))
	}()
	// Segments of one MTU are what a physical interface would show.
	for line := range strings.Lines(fmt.Sprintf(`ip netns add %[1]s
		ip netns add %[2]s
		ip link add eth0 netns %[1]s type veth peer name eth0 netns %[2]s
		ip -n %[1]s addr add %[3]s/24 dev eth0
		ip -n %[2]s addr add %[4]s/24 dev eth0
		ip -n %[1]s link set eth0 gso_max_segs 1 up
		ip -n %[2]s link set eth0 gso_max_segs 1 up`, brokers, clients, liveBroker, liveClient)) {
		if err := command(strings.Fields(line)...); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	responder, err := start("ip", "netns", "exec", brokers, self, "-role", "broker")
	if err != nil {
		return err
	}
	defer responder.stop()
	tap, err := start("ip", "netns", "exec", brokers, b.kafkatap, "live", "-i", "eth0")
	if err != nil {
		return err
	}
	time.Sleep(time.Second)
	sent, err := exec.Command("ip", "netns", "exec", clients, self, "-role", "client").Output()
	time.Sleep(time.Second)
	cpu := tap.cpu()
	memory := tap.memoryMiB("VmRSS")
	tap.stop()
	messages := strings.Split(strings.TrimSpace(tap.stderr.String()), "\n")
	header("Rate", "Exchanges sent", "CPU", "Memory", "The closing line of `live`")
	fmt.Printf("| %s | %.0f%% of a core | %d MiB | %s |\n", sent, 100*cpu.Seconds()/liveSpan.Seconds(), memory, messages[len(messages)-1])
	return err
}
