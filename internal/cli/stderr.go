package cli

import (
	"io"
	"sync/atomic"
	"time"

	"kafkatap/internal/text"
)

// lossyStderr never waits for its reader: a tap that is left running must start,
// forward and stop whether or not anybody reads its messages.
type lossyStderr struct {
	// A nil line ends the writing. The channel stays open for late messages.
	lines   chan []byte
	dropped atomic.Int64
	done    chan struct{}
}

func newLossyStderr(out io.Writer) *lossyStderr {
	const maxLines = 4096
	s := &lossyStderr{lines: make(chan []byte, maxLines), done: make(chan struct{})}
	go s.run(out)
	return s
}

func (s *lossyStderr) run(out io.Writer) {
	defer close(s.done)
	for line := <-s.lines; line != nil; line = <-s.lines {
		// There is nowhere to tell of a failure.
		_, _ = out.Write(line)
		if len(s.lines) == 0 && s.dropped.Load() > 0 {
			say(out, text.Counted(s.dropped.Swap(0), "message")+" could not be written, because standard error was not read")
		}
	}
}

func (s *lossyStderr) Write(line []byte) (int, error) {
	select {
	case s.lines <- append([]byte{}, line...):
	default:
		s.dropped.Add(1)
	}
	return len(line), nil
}

// close gives the reader a moment to take what is left.
func (s *lossyStderr) close() {
	const lastWait = 2 * time.Second
	impatience := time.After(lastWait)
	select {
	case s.lines <- nil:
	case <-impatience:
		return
	}
	select {
	case <-s.done:
	case <-impatience:
	}
}
