// Package eventlog reads back what kafkatap wrote as JSON: events, and the names
// in a report.
package eventlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"kafkatap/internal/capfile"
	"kafkatap/internal/text"
)

const bufferBytes = 64 << 10

// unpack undoes gzip or zstd.
func unpack(raw io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(raw, bufferBytes)
	// An error here comes up again at the next read.
	head, _ := in.Peek(capfile.HeadSize)
	unpacked, err := capfile.Decompress(head, in)
	if unpacked == nil || err != nil {
		return in, err
	}
	return bufio.NewReaderSize(unpacked, bufferBytes), nil
}

func asText(in io.Reader) *bufio.Reader { return bufio.NewReaderSize(text.NewReader(in), bufferBytes) }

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
