package uprobe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"kafkatap/internal/source/keys/process"
)

// maxConnections bounds what is remembered of each library in each process.
const maxConnections = 1 << 14

var errPrivilege = errors.New("probing it needs the capability CAP_SYS_ADMIN, which root has")

// Obstacle says what kafkatap lacks to set probes.
func Obstacle() error {
	if !process.HasCapability(unix.CAP_SYS_ADMIN) {
		return errPrivilege
	}
	return nil
}

func explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("the system forbids eBPF or uprobes, as kernel lockdown or a seccomp profile may (%w)", err)
	}
	return fmt.Errorf("the kernel refused a probe; it needs Linux 5.11 or later with uprobes (%w)", err)
}

// Tracer receives the reports of any number of Probes.
type Tracer struct {
	ring *ebpf.Map
	// seen has the connections that were reported, so that each use is not.
	seen     *ebpf.Map
	reader   *ringbuf.Reader
	settling sync.Mutex
	settled  chan struct{}
	done     chan struct{}

	mu     sync.Mutex
	probes map[uint32]*Probes
	lastID uint32
}

// NewTracer touches no process.
func NewTracer() (*Tracer, error) {
	t := &Tracer{probes: map[uint32]*Probes{}, settled: make(chan struct{}, 1), done: make(chan struct{})}
	var err error
	t.ring, err = ebpf.NewMap(&ebpf.MapSpec{Name: "kafkatap", Type: ebpf.RingBuf, MaxEntries: RingBytes})
	if err == nil {
		t.seen, err = ebpf.NewMap(&ebpf.MapSpec{Name: "kafkatap", Type: ebpf.LRUHash, KeySize: 16, ValueSize: 4, MaxEntries: maxConnections})
	}
	if err == nil {
		t.reader, err = ringbuf.NewReader(t.ring)
	}
	if err != nil {
		t.ring.Close()
		t.seen.Close()
		return nil, explain(err)
	}
	go t.read()
	return t, nil
}

func (t *Tracer) read() {
	defer close(t.done)
	var record ringbuf.Record
	for {
		err := t.reader.ReadInto(&record)
		switch {
		case err == nil:
			t.dispatch(record.RawSample)
		case errors.Is(err, ringbuf.ErrFlushed):
			t.settled <- struct{}{}
		default:
			return
		}
	}
}

func (t *Tracer) dispatch(report []byte) {
	t.mu.Lock()
	p := t.probes[binary.LittleEndian.Uint32(report)]
	t.mu.Unlock()
	if p != nil {
		p.report(moment(binary.LittleEndian.Uint32(report[4:])), wordAt(report, 8), report[reportHeader:])
	}
}

// Settle waits until the reports that have been made are dealt with.
func (t *Tracer) Settle() {
	t.settling.Lock()
	defer t.settling.Unlock()
	if err := t.reader.Flush(); err != nil {
		return
	}
	select {
	case <-t.settled:
	case <-t.done:
	}
}

// Close comes after that of all Probes.
func (t *Tracer) Close() {
	t.reader.Close()
	<-t.done
	t.ring.Close()
	t.seen.Close()
}
