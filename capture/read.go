package capture

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Read sends the TCP connections in pcap and pcapng files to sink. Several
// files are merged by time. A file may be compressed with gzip or zstd, and
// the path "-" is Options.Stdin. Pipes are read as their packets arrive.
//
// Every file is checked before the first call of sink, and every Stream is
// closed before Read returns. Neither a cancelled ctx nor a file that ends in
// the middle of a packet is an error: Stats.Notes tells of them.
func Read(ctx context.Context, paths []string, sink Sink, opts Options) (Stats, error) {
	if len(paths) == 0 {
		return Stats{}, errors.New("no capture to read: name a file, or - for standard input")
	}
	// Cancelling also releases the goroutines that read pipes.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	m := merge{ctx: ctx, engine: newEngine(sink, opts)}
	err := m.check(paths)
	if err == nil {
		err = m.run()
	}
	for _, f := range m.files {
		f.close()
	}
	stats := m.engine.finish()
	if err != nil && errors.Is(err, ctx.Err()) {
		stats.Notes = append(stats.Notes, fmt.Sprintf("Reading was interrupted after %d packets.", stats.Packets))
		err = nil
	}
	return stats, err
}

// merge reads files in the order of their packets' times. A file is open only
// while its time span is being read, so thousands of rotations cost little.
type merge struct {
	ctx         context.Context
	engine      *engine
	files       []*file
	done, total int64
}

func (m *merge) check(paths []string) error {
	sized := true
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], "-") {
			return errors.New("standard input can be read only once: name - once")
		}
		f := &file{path: path, order: i, merge: m}
		if len(paths) > 1 {
			f.label = path
			if path == "-" {
				f.label = cmp.Or(m.engine.opts.StdinName, path)
			}
		}
		m.files = append(m.files, f)
		if err := f.stat(); err != nil {
			return err
		}
		sized = sized && !f.pipe
		m.total += f.size
	}
	if !sized {
		m.total = 0
	}
	// Files come first, so that a bad one is reported without waiting on a pipe.
	for _, pipes := range []bool{false, true} {
		for _, f := range m.files {
			if f.pipe != pipes {
				continue
			}
			if err := f.probe(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *merge) run() error {
	queue := byTime(slices.Clone(m.files))
	heap.Init(&queue)
	for len(queue) > 0 {
		f := queue[0]
		err := f.resume()
		for err == nil && queue[0] == f {
			m.engine.packet(&f.packet, f.label)
			err = f.next()
			if err == nil && len(queue) > 1 {
				heap.Fix(&queue, 0)
			}
		}
		if err == nil {
			continue
		}
		heap.Pop(&queue)
		f.close()
		if err = m.ended(f, err); err != nil {
			return err
		}
	}
	return nil
}

// ended sorts the ordinary ends of a file from its failures.
func (m *merge) ended(f *file, err error) error {
	stats := &m.engine.stats
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		stats.Notes = append(stats.Notes, fmt.Sprintf(
			"%s is cut short after packet %d, as when the capture is still running or was killed.", f.name(), f.packet.number))
	case !errors.Is(err, io.EOF):
		return f.explain(err)
	}
	if f.unreadable == 0 {
		return nil
	}
	if !f.readable {
		return f.explain(f.unreadableLink.unsupported())
	}
	stats.Notes = append(stats.Notes, fmt.Sprintf(
		"%s has %d packets of link type %s, which cannot be read and were skipped.", f.name(), f.unreadable, f.unreadableLink))
	return nil
}

// byTime is a heap of files by their next packet's time, then as they were named.
type byTime []*file

func (h byTime) Len() int      { return len(h) }
func (h byTime) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h byTime) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].packet.time, h[j].packet.time), cmp.Compare(h[i].order, h[j].order)) < 0
}
func (h *byTime) Push(f any) { *h = append(*h, f.(*file)) }
func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
