package eventlog

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/capfile"
)

// Options say whom Read keeps informed. Both functions are needed.
type Options struct {
	// Note is told at once of each thing that is skipped.
	Note func(message string)
	// Idle is called before waiting on a pipe.
	Idle func()
}

// Stats counts what Read found.
type Stats struct {
	Events, BadLines int64
	Interrupted      bool
}

// Read sends saved events to out, merged by time, and leaves it to the caller
// to end out. Each file keeps its own order. Neither a bad line nor a cancelled
// ctx is an error.
func (in *Inputs) Read(ctx context.Context, out event.Consumer, options Options) (stats Stats, err error) {
	// waiting is sorted by the next event of each file, the earliest last.
	var all, waiting []*file
	defer func() {
		for _, f := range all {
			stats.BadLines += f.bad
		}
		if ctx.Err() != nil {
			stats.Interrupted = true
			err = nil
		}
	}()
	advance := func(f *file) error {
		if err := f.next(); err != nil {
			return f.finish(err)
		}
		at, _ := slices.BinarySearchFunc(waiting, f, func(x, y *file) int {
			return cmp.Or(y.event.Time.Compare(x.event.Time), cmp.Compare(y.order, x.order))
		})
		waiting = slices.Insert(waiting, at, f)
		return nil
	}
	reading, closePipes := context.WithCancel(ctx)
	defer closePipes()
	for i, path := range in.Paths {
		f := &file{name: nameOf(in.names[i]), order: i, note: options.Note}
		all = append(all, f)
		raw, err := in.open(reading, path, options.Idle)
		if err == nil {
			defer raw.Close()
			f.in, err = unpack(raw)
		}
		if err == nil {
			f.in = asText(f.in)
			err = advance(f)
		}
		if err != nil {
			return stats, cannotRead(f.name, err)
		}
	}
	var ticked time.Time
	for len(waiting) > 0 && ctx.Err() == nil {
		f := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if f.event.Time.Sub(ticked) >= time.Second {
			ticked = f.event.Time
			out.Tick(ticked)
		}
		stats.Events++
		out.Event(&f.event)
		if err := advance(f); err != nil {
			return stats, cannotRead(f.name, err)
		}
	}
	return stats, nil
}

func (in *Inputs) open(ctx context.Context, path string, idle func()) (io.ReadCloser, error) {
	if !isPipe(path) {
		return os.Open(path)
	}
	return io.NopCloser(capfile.NewPipe(ctx, idle, func() (io.ReadCloser, error) {
		if path == "-" {
			return io.NopCloser(in.Stdin), nil
		}
		return os.Open(path)
	})), nil
}
