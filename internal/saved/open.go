// Package saved reads back what kafkatap wrote as JSON: events, and the names
// in a report.
package saved

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferBytes = 64 << 10

// unpack undoes gzip or zstd. Neither decoder holds anything that needs closing.
func unpack(raw io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(raw, bufferBytes)
	// An error here comes up again at the next read.
	switch magic, _ := in.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(in)
		return bufio.NewReaderSize(unpacked, bufferBytes), err
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18":
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		return bufio.NewReaderSize(unpacked, bufferBytes), err
	}
	return in, nil
}

// asUTF8 undoes the UTF-16 that PowerShell's > writes.
func asUTF8(in *bufio.Reader) *bufio.Reader {
	order := unicode.LittleEndian
	switch head, _ := in.Peek(2); {
	case len(head) < 2:
		return in
	case string(head) == "\xfe\xff", head[0] == 0 && head[1] != 0:
		order = unicode.BigEndian
	case string(head) == "\xff\xfe", head[0] != 0 && head[1] == 0:
	default:
		return in
	}
	return bufio.NewReaderSize(transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), bufferBytes)
}

func nameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func cannotRead(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: check the path", err)
	}
	return fmt.Errorf("cannot read %s: %w", nameOf(path), err)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// unlessCancelled runs work that may block for good, as reading a pipe may.
// After an error the work may still be running.
func unlessCancelled(ctx context.Context, work func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pipeReader calls idle before each wait, and gives up when ctx ends.
type pipeReader struct {
	ctx    context.Context
	from   io.Reader
	idle   func()
	buffer [bufferBytes]byte
}

func (r *pipeReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.idle()
	var n int
	var err error
	if cancelled := unlessCancelled(r.ctx, func() { n, err = r.from.Read(r.buffer[:min(len(p), bufferBytes)]) }); cancelled != nil {
		return 0, cancelled
	}
	return copy(p, r.buffer[:n]), err
}
