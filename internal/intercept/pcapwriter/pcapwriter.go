// Package pcapwriter saves the proxy's conversations as pcapng, with made-up TCP
// around them and their secrets blanked.
//
// The forwarding path only finds frames and copies them to a bounded queue.
// One goroutine blanks and writes them. What does not fit, or cannot be
// written, is counted, and is a hole in its connection's sequence numbers.
package pcapwriter

import (
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"kafkatap/decode/stream"
)

const (
	// queueBytes may wait while as much again is being written.
	queueBytes = 16 << 20
	queueItems = 1 << 16
	// The writer is woken at each tick, or sooner by this much.
	wakeBytes = 256 << 10
	wakeItems = 1 << 10
	// lastWait is how long Close waits for a disk that hangs.
	lastWait = 5 * time.Second
)

// Options configure a Recorder.
type Options struct {
	Path string
	// RotateBytes is where a file ends and the next begins. Zero is never.
	RotateBytes int64
	// RotateCount is how many files are kept, the current one included.
	RotateCount int
	// Failed is told when writing begins to fail, at most once a minute.
	Failed func(error)
}

// Recorder is a stream.Sink that records, and passes everything on to another.
// Its connections must be seen from their start, as the proxy's are.
type Recorder struct {
	stream.Sink
	options    Options
	wake, done chan struct{}
	// dropped counts bytes of traffic, as do unwritten for those that are
	// queued and holding for those in unfinished frames.
	dropped, unwritten, holding atomic.Int64

	mu      sync.Mutex
	filling *batch
	closed  bool
	inUse   map[[2]netip.AddrPort]bool
	opened  uint32
}

type batch struct {
	items []item
	// bytes is behind the items' data. It is made once and never grows.
	bytes []byte
}

func newBatch() *batch { return &batch{bytes: make([]byte, 0, queueBytes)} }

// New returns a Recorder that passes its traffic on to next.
func New(next stream.Sink, options Options) *Recorder {
	return &Recorder{
		Sink: next, options: options, wake: make(chan struct{}, 1), done: make(chan struct{}),
		filling: newBatch(), inUse: map[[2]netip.AddrPort]bool{},
	}
}

// Start creates the file. If it succeeds, the Recorder must be closed.
func (r *Recorder) Start() error {
	w := &writer{recorder: r, files: files{Options: r.options}}
	if err := w.files.open(); err != nil {
		return fmt.Errorf("cannot save the traffic: %w; give -w a place that can be written to and has room", err)
	}
	go r.run(w)
	return nil
}

// Dropped counts the bytes of traffic that are missing from the files.
func (r *Recorder) Dropped() int64 { return r.dropped.Load() }

// Open implements stream.Sink.
func (r *Recorder) Open(info stream.Info, at stream.Mark) stream.Stream {
	next := r.Sink.Open(info, at)
	if !info.Addrs[stream.Dialer].IsValid() || !info.Addrs[stream.Listener].IsValid() {
		return next
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// A client may use one port for two of the proxy's that lead to one broker.
	addrs := info.Addrs
	for tries := 0; r.inUse[addrs] && tries < 1<<16; tries++ {
		client := addrs[stream.Dialer]
		addrs[stream.Dialer] = netip.AddrPortFrom(client.Addr(), max(client.Port()+1, 1024))
	}
	r.inUse[addrs] = true
	r.opened++
	f := newFlow(addrs, r.opened)
	if info.Target != addrs[stream.Listener].String() {
		f.name = info.Target
	}
	return newConn(r, next, f)
}

// Tick implements stream.Sink.
func (r *Recorder) Tick(now time.Time) {
	r.nudge()
	r.Sink.Tick(now)
}

func (r *Recorder) nudge() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// enqueue copies an item's data, or drops it.
func (r *Recorder) enqueue(it item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.filling
	room := queueItems
	if it.kind == ending {
		delete(r.inUse, it.flow.addrs)
		room *= 2
	}
	if r.closed || len(b.items) >= room || len(b.bytes)+len(it.data) > queueBytes {
		r.dropped.Add(int64(len(it.data)))
		return
	}
	start := len(b.bytes)
	b.bytes = append(b.bytes, it.data...)
	it.data = b.bytes[start:]
	b.items = append(b.items, it)
	r.unwritten.Add(int64(len(it.data)))
	if len(b.bytes) >= wakeBytes || len(b.items) >= wakeItems {
		r.nudge()
	}
}

func (r *Recorder) run(w *writer) {
	defer close(r.done)
	b := newBatch()
	for closed := false; !closed; {
		<-r.wake
		r.mu.Lock()
		b, r.filling = r.filling, b
		closed = r.closed
		r.mu.Unlock()
		for i := range b.items {
			w.write(&b.items[i])
		}
		w.flush()
		clear(b.items)
		b.items = b.items[:0]
		b.bytes = b.bytes[:0]
	}
	w.fail(w.files.close())
}

// Close writes what is queued, and gives up after a few seconds.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.nudge()
	select {
	case <-r.done:
	case <-time.After(lastWait):
		r.dropped.Add(r.unwritten.Load())
	}
}
