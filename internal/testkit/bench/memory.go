//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// cgroupBytes gives the proxy a budget of 240 MiB.
const cgroupBytes, cgroupBudgetMiB = 320 << 20, 240

// strain is one row of the table: a proxy's flags, and what its clients do at once.
type strain struct {
	name   string
	flags  string
	rounds []func() error
}

func (s *strains) all() []strain {
	const records, frames, faults = "--records", "-x -o json", "--fault delay=1ms,rate=0.01"
	churn := func() error { return s.newNames(120_000) }
	everything := []func() error{s.hugeMetadata, s.clusterAndPages, s.eightLargeClients, churn, s.longNames}
	const everyFlag = frames + " " + records + " " + faults
	return []strain{
		{"Metadata requests of 60 MB and 2 MB, all empty names", "", []func() error{s.hugeMetadata}},
		{"100,000 partitions and 20,000 groups, with three visitors to each page", "", []func() error{s.clusterAndPages}},
		{"Eight clients with frames of up to 50 MB", frames, []func() error{s.eightLargeClients}},
		{"The same frames", records, []func() error{s.eightLargeClients}},
		{"The same frames", faults, []func() error{s.eightLargeClients}},
		{"120,000 connections, each with a new client id, group and topic", "", []func() error{churn}},
		{"3,000 clients with ids and groups of 30 KB", "", []func() error{s.longNames}},
		{"All at once", everyFlag, everything},
		{"The same, with a visitor to the explorer", everyFlag + " --explore", append(everything, s.visitExplorer)},
		{"ZooKeeper: ever new sessions, and lists of a million names", "-V -x", []func() error{s.zooKeeperSessions}},
	}
}

// memory prints the proxy's peak under each load, and fails if one is over the budget.
func (b *bench) memory() (err error) {
	s := newStrains()
	header("Load", "Flags", "Checked", "Peak, MiB", "Shed")
	for i, load := range s.all() {
		if b.only != 0 && b.only != i+1 {
			continue
		}
		peak, loadErr := b.strain(s, load)
		if peak > cgroupBudgetMiB {
			loadErr = errors.Join(loadErr, fmt.Errorf("%d MiB is over the budget", peak))
		}
		if loadErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", load.name, loadErr))
		}
	}
	return err
}

func (b *bench) strain(s *strains, load strain) (peakMiB int, err error) {
	words := []string{b.kafkatap, "proxy", "--max-memory", fmt.Sprint(cgroupBudgetMiB, "MiB")}
	if b.cgroup != "" {
		group, err := newCgroup(b.cgroup)
		if err != nil {
			return 0, err
		}
		defer os.Remove(group)
		// The proxy must find its budget by itself.
		words = []string{"sh", "-c", `echo $$ > "$0"/cgroup.procs && exec "$@"`, group, b.kafkatap, "proxy"}
	}
	p, err := s.startProxy(slices.Concat(words, strings.Fields(load.flags)))
	if err != nil {
		return 0, err
	}
	end := time.Now().Add(b.duration)
	err = together(len(load.rounds), func(i int) error {
		err := load.rounds[i]()
		for err == nil && time.Now().Before(end) {
			err = load.rounds[i]()
		}
		return err
	})
	peakMiB, stopErr := p.finish()
	flags := ""
	if load.flags != "" {
		flags = "`" + load.flags + "`"
	}
	shed := "no"
	if p.sheddings.Load() > 0 {
		shed = "yes"
	}
	fmt.Printf("| %s | %s | %.1f GB | %d | %s |\n", load.name, flags, float64(s.checked.Swap(0))/1e9, peakMiB, shed)
	return peakMiB, errors.Join(err, stopErr)
}

// newCgroup makes a child of a cgroup of either version, with a limit on memory.
func newCgroup(parent string) (string, error) {
	group := filepath.Join(parent, "kafkatap-bench-"+strconv.Itoa(os.Getpid()))
	if err := os.Mkdir(group, 0o755); err != nil {
		return "", err
	}
	limit := filepath.Join(group, "memory.max")
	if _, err := os.Stat(limit); err != nil {
		limit = filepath.Join(group, "memory.limit_in_bytes")
	}
	if err := os.WriteFile(limit, []byte(strconv.Itoa(cgroupBytes)), 0); err != nil {
		return "", errors.Join(err, os.Remove(group))
	}
	return group, nil
}

// strainedProxy is a proxy in front of the stand-in.
type strainedProxy struct {
	process
	broker   *standIn
	listener net.Listener
	explorer *atomic.Pointer[string]
	// sheddings counts the times that its events name the budget.
	sheddings atomic.Int64
}

func (s *strains) startProxy(words []string) (p *strainedProxy, err error) {
	s.explorer.Store(nil)
	p = &strainedProxy{broker: &s.broker, explorer: &s.explorer}
	if s.proxy, err = freeAddr(); err != nil {
		return nil, err
	}
	if s.http, err = freeAddr(); err != nil {
		return nil, err
	}
	if p.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	go s.broker.serve(p.listener)
	p.Cmd = exec.Command(words[0], append(words[1:], "-b", p.listener.Addr().String(), "--listen", s.proxy, "--http", s.http)...)
	p.Stdout = p
	p.Stderr = p
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.Start(); err != nil {
		return nil, err
	}
	return p, awaitListener(s.proxy)
}

var explorerAddress = regexp.MustCompile(`serving the explorer at (\S+)`)

// Write takes the proxy's output.
func (p *strainedProxy) Write(output []byte) (int, error) {
	p.sheddings.Add(int64(bytes.Count(output, []byte("--max-memory"))))
	if found := explorerAddress.FindSubmatch(output); found != nil {
		p.explorer.Store(new(string(found[1])))
	}
	return len(output), nil
}

// finish stops the proxy, and returns its peak resident size.
func (p *strainedProxy) finish() (peakMiB int, err error) {
	defer p.listener.Close()
	// What is queued is still to be tracked.
	latest := time.Now().Add(20 * time.Second)
	for cpu := time.Duration(-1); cpu+20*time.Millisecond < p.cpu() && time.Now().Before(latest); time.Sleep(time.Second) {
		cpu = p.cpu()
	}
	peakMiB = p.memoryMiB("VmHWM")
	p.stop()
	if !p.ProcessState.Success() {
		err = fmt.Errorf("the proxy ended with %v", p.ProcessState)
	}
	if damaged := p.broker.damaged.Swap(0); damaged > 0 {
		err = errors.Join(err, fmt.Errorf("%d requests were changed", damaged))
	}
	return peakMiB, err
}
