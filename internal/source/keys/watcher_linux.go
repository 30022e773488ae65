package keys

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"kafkatap/decode/stream"
	"kafkatap/internal/source/keys/gate"
	"kafkatap/internal/source/keys/process"
	"kafkatap/internal/source/keys/uprobe"
)

// maxWarnings bounds the distinct warnings of one run.
const maxWarnings = 64

// Watcher follows processes. Call one of Attach and Start, once, and then Close.
type Watcher struct {
	options Options
	pool    gate.Pool
	// ctx ends at Close, and with it each target's goroutine.
	ctx       context.Context
	cancel    context.CancelFunc
	following sync.WaitGroup
	// launching is held while a launched process becomes a target.
	launching sync.Mutex
	// network is the processes' namespace, unless it is kafkatap's own.
	network *os.File
	// dialled has the addresses that the processes were seen to connect to. It is the gate's.
	dialled map[netip.AddrPort]bool
	leftOut atomic.Int64

	mu       sync.Mutex
	targets  map[int]*target
	tracer   *uprobe.Tracer
	warnings map[string]bool
	// launched is true after Start.
	launched bool
}

// New touches no process.
func New(options Options) (*Watcher, error) {
	if !process.HasCapability(unix.CAP_NET_RAW) {
		return nil, errors.New("reading a process needs the capability CAP_NET_RAW to capture, and others to get its keys: run as root, or see docs/tls.md for the least that works")
	}
	w := &Watcher{options: options, targets: map[int]*target{}, warnings: map[string]bool{}}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w, nil
}

func refusal(p *process.Process, reason error) error {
	return fmt.Errorf("cannot read %v: %w. %s", p, reason, nextStep)
}

// Attach starts to take the keys of running processes. It touches none of them
// unless all pass their checks.
func (w *Watcher) Attach(ctx context.Context, pids []int) error {
	var targets []*target
	defer func() {
		for _, t := range targets {
			t.close()
		}
	}()
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		p, err := find(pid)
		if err != nil {
			return err
		}
		t := newTarget(w, p)
		targets = append(targets, t)
		if err := t.check(ctx); err != nil {
			return refusal(p, err)
		}
	}
	if err := w.chooseNetwork(targets); err != nil {
		return err
	}
	for _, t := range targets {
		if err := t.attach(ctx); err != nil {
			return refusal(t.process, err)
		}
	}
	for _, t := range targets {
		w.follow(t)
	}
	targets = nil
	return nil
}

func find(pid int) (*process.Process, error) {
	p, err := process.Find(pid)
	if err != nil {
		return nil, err
	}
	status, err := p.NewStatus()
	switch {
	case err != nil:
		return nil, refusal(p, err)
	case status.TGID != pid:
		return nil, fmt.Errorf("%d is a thread: name its process, %d", pid, status.TGID)
	case pid == os.Getpid():
		return nil, fmt.Errorf("process %d is this kafkatap: name the application", pid)
	}
	return p, nil
}

func (w *Watcher) chooseNetwork(targets []*target) error {
	first := targets[0].process
	name, err := first.Network()
	if err != nil {
		return refusal(first, err)
	}
	for _, t := range targets[1:] {
		if other, _ := t.process.Network(); other != name {
			return fmt.Errorf("%v and %v are in different network namespaces: run one kafkatap for each", first, t.process)
		}
	}
	if own, _ := os.Readlink("/proc/self/ns/net"); own == name {
		return nil
	}
	if !process.HasCapability(unix.CAP_SYS_ADMIN) {
		return refusal(first, errors.New("entering its network namespace needs the capability CAP_SYS_ADMIN, which root has"))
	}
	w.network, err = os.Open(first.Path("ns/net"))
	return err
}

// follow looks after a target until it ends, or its process runs another program.
func (w *Watcher) follow(t *target) {
	ctx, stop := context.WithCancel(w.ctx)
	t.stop = stop
	w.mu.Lock()
	if earlier := w.targets[t.process.PID]; earlier != nil {
		earlier.stop()
	}
	w.targets[t.process.PID] = t
	w.mu.Unlock()
	w.following.Go(func() {
		defer stop()
		t.run(ctx)
		t.close()
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.targets[t.process.PID] == t {
			delete(w.targets, t.process.PID)
		}
	})
}

// InNetwork runs capture in the processes' network namespace.
func (w *Watcher) InNetwork(capture func() error) error {
	if w.network == nil {
		return capture()
	}
	return process.InNetwork(w.network, capture)
}

// Wrap returns a Sink that gives next the processes' connections, decrypted.
func (w *Watcher) Wrap(next stream.Sink) stream.Sink { return gate.New(next, forGate{w}, &w.pool) }

// LeftOut counts the connections that were not the processes'.
func (w *Watcher) LeftOut() int64 { return w.leftOut.Load() }

// AwaitEnd returns once the processes of Attach have ended, or after Close.
func (w *Watcher) AwaitEnd() { w.following.Wait() }

// Close leaves the processes as they were. The keys that were found stay usable.
func (w *Watcher) Close() {
	w.launching.Lock()
	w.cancel()
	w.launching.Unlock()
	w.following.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tracer != nil {
		w.tracer.Close()
		w.tracer = nil
	}
	w.network.Close()
}

// sharedTracer is made at first need, since a JVM needs neither it nor its privileges.
func (w *Watcher) sharedTracer() (tracer *uprobe.Tracer, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tracer == nil {
		w.tracer, err = uprobe.NewTracer()
	}
	return w.tracer, err
}

// warn says each thing once.
func (w *Watcher) warn(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.warnings[message] && len(w.warnings) < maxWarnings {
		w.warnings[message] = true
		w.options.Say("warning: " + message)
	}
}
