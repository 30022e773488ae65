package printer

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

const (
	chunkBytes = 128 << 10
	// lossyBytes may wait for a blocked output. Debug events get only half, so
	// that there is room left for the ones that matter.
	lossyBytes = 8 << 20
	// maxChunks is enough for lossyBytes; the spare ones are fewer.
	maxChunks   = 2 * lossyBytes / chunkBytes
	spareChunks = 4
	// lastWait is how long a lossy writer waits at the end for its output.
	lastWait = 2 * time.Second
)

// writer buffers whole lines, and writes them on a goroutine of its own.
type writer struct {
	options Options
	chunk   chunk
	chunks  chan chunk
	spare   chan []byte
	done    chan struct{}
	// waiting counts the bytes handed to the goroutine and not yet written.
	waiting atomic.Int64
	// unwritten counts the events in those bytes, and lost those that failed.
	unwritten, lost atomic.Int64
	failing         atomic.Bool
	err             atomic.Pointer[error]
}

type chunk struct {
	lines  []byte
	events int64
}

func newWriter(out io.Writer, options Options) *writer {
	depth := spareChunks - 1
	if options.Lossy {
		depth = maxChunks
	}
	w := &writer{options: options, chunks: make(chan chunk, depth), spare: make(chan []byte, spareChunks), done: make(chan struct{})}
	go w.run(out)
	return w
}

func (w *writer) run(out io.Writer) {
	defer close(w.done)
	// torn is true while the last line that was written is unfinished.
	torn := false
	for next := range w.chunks {
		chunk := next.lines
		if w.options.JSON {
			chunk = text.SafeJSON(chunk)
		}
		var n int
		var err error
		if torn {
			_, err = out.Write([]byte{'\n'})
		}
		if err == nil && (w.options.Lossy || !w.failing.Load()) {
			n, err = out.Write(chunk)
			torn = n > 0 && chunk[n-1] != '\n'
		}
		if err != nil {
			// An event with details has several lines, so this may count too many.
			w.lost.Add(min(next.events, int64(bytes.Count(chunk[n:], []byte{'\n'}))))
			w.fail(err)
		} else if w.options.Lossy {
			w.failing.Store(false)
		}
		w.waiting.Add(-int64(len(next.lines)))
		w.unwritten.Add(-next.events)
		if cap(chunk) <= 2*chunkBytes {
			select {
			case w.spare <- chunk[:0]:
			default:
			}
		}
	}
}

func (w *writer) fail(err error) {
	w.err.CompareAndSwap(nil, &err)
	if !w.failing.Swap(true) && w.options.Failed != nil {
		w.options.Failed(err)
	}
}

func (w *writer) firstError() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Write takes one event's lines.
func (w *writer) Write(lines []byte) (int, error) {
	w.chunk.lines = append(w.chunk.lines, lines...)
	w.chunk.events++
	if len(w.chunk.lines) >= chunkBytes {
		w.send()
	}
	return len(lines), nil
}

// Sync is called by zap after an entry above the error level, of which there are none.
func (w *writer) Sync() error { return nil }

func (w *writer) hasRoom(level event.Level) bool {
	return w.waiting.Load() < lossyBytes/2 || level > event.Debug && w.waiting.Load() < lossyBytes
}

func (w *writer) isHealthy() bool { return !w.failing.Load() && w.waiting.Load() < lossyBytes/4 }

// flush leaves a small chunk to grow while an earlier one is being written.
func (w *writer) flush() {
	if len(w.chunk.lines) > 0 && (!w.options.Lossy || w.waiting.Load() == 0) {
		w.send()
	}
}

func (w *writer) send() {
	w.waiting.Add(int64(len(w.chunk.lines)))
	w.unwritten.Add(w.chunk.events)
	w.chunks <- w.chunk
	w.chunk.events = 0
	select {
	case w.chunk.lines = <-w.spare:
	default:
		w.chunk.lines = nil
	}
}

func (w *writer) close() {
	if len(w.chunk.lines) > 0 {
		w.send()
	}
	close(w.chunks)
	var timeout <-chan time.Time
	if w.options.Lossy {
		timeout = time.After(lastWait)
	}
	select {
	case <-w.done:
	case <-timeout:
		w.lost.Add(w.unwritten.Load())
	}
}
