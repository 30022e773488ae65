package uprobe

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"kafkatap/internal/bounded"
	"kafkatap/internal/source/keys/gate"
	"kafkatap/internal/source/keys/process"
)

const (
	// handshakeTime is how long a new connection's state is read again and again,
	// in case the process ends without closing it.
	handshakeTime = time.Second
	// maxPause bounds the time between two reads, which grows with a connection's age.
	maxPause = 2 * time.Second
)

// Probes are those on one library in one process. Its methods are for one goroutine.
type Probes struct {
	tracer  *Tracer
	id      uint32
	process *process.Process
	owner   gate.Owner
	pool    *gate.Pool
	library *Library
	// file is kept open, so that the file that was inspected is the one that is probed.
	file     *os.File
	programs [moments]*ebpf.Program
	links    [moments][]link.Link
	// removing counts the links that are being closed, which takes 100 ms each.
	removing sync.WaitGroup

	mu sync.Mutex
	// connections are by the address of their state.
	connections map[uint64]*connection
}

type connection struct {
	offer *gate.Offer
	// seen is the time of its last report, and read that of the last copy.
	seen, read time.Time
}

// Attach sets the probes, for this process only, and offers keys to pool. file
// is what the library was found in.
func (t *Tracer) Attach(target *process.Process, library *Library, file *os.File, pool *gate.Pool) (*Probes, error) {
	own, err := os.Open(descriptorPath(file))
	if err != nil {
		return nil, err
	}
	p := &Probes{tracer: t, process: target, pool: pool, library: library, file: own}
	p.owner = gate.Owner{PID: target.PID, Name: target.Name()}
	t.mu.Lock()
	t.lastID++
	p.id = t.lastID
	t.probes[p.id] = p
	t.mu.Unlock()
	for _, when := range []moment{atEnd, atStart, atUse} {
		p.programs[when], err = t.load(library.kind, p.id, when)
		if err == nil {
			err = p.set(when)
		}
		if err != nil {
			p.Close()
			return nil, explain(err)
		}
	}
	return p, nil
}

func descriptorPath(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

func (p *Probes) set(when moment) error {
	executable, err := link.OpenExecutable(descriptorPath(p.file))
	if err != nil {
		return err
	}
	for _, function := range p.library.kind.functions[when] {
		offset := p.library.offsets[function]
		if offset == 0 {
			continue // the linker left it out
		}
		if !p.process.Alive() {
			return os.ErrProcessDone
		}
		probe, err := executable.Uprobe(function, p.programs[when], &link.UprobeOptions{Address: offset, PID: p.process.PID})
		if err != nil {
			p.remove(when)
			return err
		}
		p.links[when] = append(p.links[when], probe)
	}
	return nil
}

func (p *Probes) remove(when moment) {
	for _, probe := range p.links[when] {
		p.removing.Go(func() { probe.Close() })
	}
	p.links[when] = nil
}

// WatchUse puts the probes on reads and writes on or off.
func (p *Probes) WatchUse(on bool) error {
	switch {
	case !on:
		p.remove(atUse)
	case p.links[atUse] == nil:
		if err := p.set(atUse); err != nil {
			return explain(err)
		}
	}
	return nil
}

// report takes what a probe says. content is borrowed.
func (p *Probes) report(when moment, address uint64, content []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.connections[address]
	// Go does not free a connection in a way that shows, so its address may be used again.
	if c == nil || when == atStart && c.offer.Taken() {
		c = &connection{offer: &gate.Offer{Owner: p.owner}}
		bounded.Put(&p.connections, maxConnections, address, c)
	}
	c.seen = time.Now()
	switch when {
	case atUse:
		p.read(address, c)
	case atEnd:
		delete(p.connections, address)
		p.offer(c, snapshot{shape: p.library.kind.shape, content: content})
		p.pool.Expire(c.offer)
	}
}

// Read copies the state of the new connections whose keys are not known, or of all such.
func (p *Probes) Read(all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for address, c := range p.connections {
		age := time.Since(c.seen)
		if (all || age < handshakeTime) && time.Since(c.read) > min(age/4, maxPause) {
			p.read(address, c)
		}
	}
}

func (p *Probes) read(address uint64, c *connection) {
	if c.offer.Taken() {
		return
	}
	c.read = time.Now()
	state, err := p.library.kind.shape.take(p.process.ReadMemory, address)
	if err == nil {
		p.offer(c, state)
	}
}

func (p *Probes) offer(c *connection, state snapshot) {
	if !c.offer.Taken() {
		p.pool.Put(c.offer, p.library.kind.secrets(state))
	}
}

// Close returns once the probes are off.
func (p *Probes) Close() {
	p.tracer.Settle()
	for when := range moments {
		p.remove(when)
	}
	p.removing.Wait()
	for _, program := range p.programs {
		program.Close()
	}
	p.file.Close()
	p.tracer.mu.Lock()
	delete(p.tracer.probes, p.id)
	p.tracer.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		p.pool.Expire(c.offer)
	}
}
