package capture

import (
	"errors"
	"io"
)

// readSize makes system calls cheap beside the copying. Mapping a file would
// save that too, but crashes when tcpdump -W truncates it.
const readSize = 128 << 10

// buffer lends out records without copying them. Unlike bufio.Reader it grows
// to hold a large one, and only as that record's bytes really arrive.
type buffer struct {
	source     io.Reader
	data       []byte
	start, end int
	// base is the position in the input of data[0].
	base int64
	err  error
}

func newBuffer(source io.Reader, size int) *buffer {
	return &buffer{source: source, data: make([]byte, size)}
}

func (b *buffer) buffered() int { return b.end - b.start }
func (b *buffer) offset() int64 { return b.base + int64(b.start) }

// peek returns the next n bytes, valid until the next peek.
func (b *buffer) peek(n int) ([]byte, error) {
	if b.end-b.start < n {
		if err := b.fill(n); err != nil {
			return nil, err
		}
	}
	return b.data[b.start : b.start+n], nil
}

// consume drops n bytes that were peeked.
func (b *buffer) consume(n int) { b.start += n }

func (b *buffer) fill(n int) error {
	b.base += int64(b.start)
	b.end = copy(b.data, b.data[b.start:b.end])
	b.start = 0
	for b.end < n {
		if b.err != nil {
			if b.end > 0 && errors.Is(b.err, io.EOF) {
				return io.ErrUnexpectedEOF
			}
			return b.err
		}
		if b.end == len(b.data) {
			b.data = append(b.data, make([]byte, len(b.data))...)
		}
		var read int
		read, b.err = b.source.Read(b.data[b.end:])
		b.end += read
	}
	return nil
}

// discard skips n bytes without holding them.
func (b *buffer) discard(n int64) error {
	for n > 0 {
		if _, err := b.peek(1); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		step := min(n, int64(b.buffered()))
		b.start += int(step)
		n -= step
	}
	return nil
}

// Read lets a decompressor continue from what was peeked.
func (b *buffer) Read(p []byte) (int, error) {
	if _, err := b.peek(1); err != nil {
		return 0, err
	}
	n := copy(p, b.data[b.start:b.end])
	b.start += n
	return n, nil
}
