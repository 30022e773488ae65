package keys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"kafkatap/internal/capfile/tlskey"
	"kafkatap/internal/source/keys/gate"
	"kafkatap/internal/source/keys/jvm"
	"kafkatap/internal/source/keys/process"
	"kafkatap/internal/source/keys/uprobe"
)

const (
	// step is short, so that a launched program is caught before it connects.
	step = 20 * time.Millisecond
	// youth is how long a launched process is looked at in every step.
	youth = 5 * time.Second
	// scanInterval is how often a process is looked at otherwise.
	scanInterval = 250 * time.Millisecond
	// useLinger is how long the costly probes stay on after they were last needed.
	useLinger = time.Second
	// jvmStartWait is how long a JVM may take to become ready for an agent.
	jvmStartWait = 10 * time.Second
)

// target is one process. Only want and stop may be called while it runs.
type target struct {
	watcher *Watcher
	process *process.Process
	// youngUntil is zero for a process that was running already.
	youngUntil time.Time
	// stop ends run.
	stop context.CancelFunc

	inspected map[process.FileID]bool
	// found is the sources that are not yet attached to.
	found sources
	// jvmSettled is true once its JVM is attached to, or was refused.
	jvmSettled bool
	session    *jvm.Session
	reading    sync.WaitGroup
	probes     []*uprobe.Probes
	useUntil   time.Time

	hasSource, wanted, urgent atomic.Bool
}

func newTarget(w *Watcher, p *process.Process) *target {
	return &target{watcher: w, process: p, inspected: map[process.FileID]bool{}}
}

// check finds the sources of a running process, and touches nothing.
func (t *target) check(ctx context.Context) (err error) {
	if _, err := t.process.Files(); err != nil {
		return err
	}
	if stat, _ := t.process.Stat(); stat.State == "T" || stat.State == "t" {
		return errors.New("it is stopped")
	}
	t.found, err = findSources(t.process, t.inspected)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(jvmStartWait); ; time.Sleep(step) {
		err := t.checkFound()
		if !errors.Is(err, jvm.ErrStarting) || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
	}
}

func (t *target) checkFound() error {
	if t.found.jvm != nil {
		return t.found.jvm.Check()
	}
	if err := t.found.obstacle(); err != nil {
		return err
	}
	// Rather than fail in silence later. Address 0 is never there, but the permission comes first.
	_, err := t.process.ReadMemory(make([]byte, 1), 0)
	if errors.Is(err, fs.ErrPermission) {
		return process.Explain(err)
	}
	return nil
}

// attach starts on the sources that were found and checked.
func (t *target) attach(ctx context.Context) (err error) {
	defer t.found.close()
	if t.found.jvm != nil {
		err = t.attachAgent(ctx)
	} else {
		err = t.attachProbes()
	}
	if err != nil {
		return err
	}
	t.hasSource.Store(true)
	if t.youngUntil.IsZero() {
		t.watcher.options.Say(fmt.Sprintf("attached to %v, which uses %v", t.process, &t.found))
	}
	return nil
}

func (t *target) attachAgent(ctx context.Context) (err error) {
	t.jvmSettled = true
	t.session, err = t.found.jvm.Attach(ctx)
	if err != nil {
		return err
	}
	if !t.session.HasKafka && t.youngUntil.IsZero() {
		t.watcher.warn(fmt.Sprintf("%v has not used TLS with Kafka's Java library so far", t.process))
	}
	owner := gate.Owner{PID: t.process.PID, Name: t.process.Name()}
	handler := jvm.Handler{
		Keys: func(local, remote uint16, secrets []tlskey.Secret) {
			t.watcher.pool.Put(&gate.Offer{Owner: owner, Ports: gate.PortsOf(local, remote)}, [][]tlskey.Secret{secrets})
		},
		Problem: t.warn,
	}
	t.reading.Go(func() { t.session.Read(handler) })
	return nil
}

func (t *target) attachProbes() error {
	tracer, err := t.watcher.sharedTracer()
	if err != nil {
		return err
	}
	for _, f := range t.found.files {
		for _, library := range f.libraries {
			probes, err := tracer.Attach(t.process, library, f.file, &t.watcher.pool)
			if err != nil {
				return err
			}
			t.probes = append(t.probes, probes)
		}
	}
	t.useUntil = time.Now().Add(2 * useLinger)
	return nil
}

// warn ignores what goes wrong because the process has ended.
func (t *target) warn(reason error) {
	if t.process.Alive() && t.watcher.ctx.Err() == nil {
		t.watcher.warn(refusal(t.process, reason).Error())
	}
}

// want may be called from any goroutine.
func (t *target) want(urgent bool) (possible bool) {
	t.wanted.Store(true)
	if urgent {
		t.urgent.Store(true)
	}
	return t.hasSource.Load()
}

// run returns when the process or ctx ends.
func (t *target) run(ctx context.Context) {
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	var scanned time.Time
	for ctx.Err() == nil {
		now := time.Now()
		young := now.Before(t.youngUntil)
		if t.urgent.Swap(false) {
			t.useUntil = now.Add(useLinger)
		}
		wanted := t.wanted.Swap(false)
		t.tendProbes(wanted)
		if young || now.Sub(scanned) > scanInterval {
			scanned = now
			if !t.process.Alive() {
				return
			}
			// A launched process without a source may yet become a JVM.
			if young || now.Before(t.useUntil) || !t.hasSource.Load() {
				t.scan(ctx)
			}
		}
		<-ticker.C
	}
}

func (t *target) tendProbes(wanted bool) {
	for _, probes := range t.probes {
		if err := probes.WatchUse(time.Now().Before(t.useUntil)); err != nil {
			t.warn(err)
		}
		probes.Read(wanted)
	}
}

// scan attaches to what the process has loaded since the last look.
func (t *target) scan(ctx context.Context) {
	if t.jvmSettled {
		return
	}
	var err error
	t.found, err = findSources(t.process, t.inspected)
	if err != nil {
		t.warn(err)
		return
	}
	t.attachFound(ctx)
}

// attachFound only warns, because the capture is under way.
func (t *target) attachFound(ctx context.Context) {
	defer t.found.close()
	if t.found.jvm == nil && t.found.files == nil {
		return
	}
	err := t.checkFound()
	if errors.Is(err, jvm.ErrStarting) {
		return
	}
	t.jvmSettled = t.found.jvm != nil
	if err == nil {
		err = t.attach(ctx)
	}
	if err != nil {
		t.warn(err)
	}
}

func (t *target) close() {
	t.found.close()
	if t.session != nil {
		t.session.Close()
		t.reading.Wait()
	}
	var closing sync.WaitGroup
	for _, probes := range t.probes {
		closing.Go(probes.Close)
	}
	closing.Wait()
}
