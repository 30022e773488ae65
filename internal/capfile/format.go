// Package capfile tells what a capture file is and how it is compressed, and
// writes pcapng files that only their owner can read.
package capfile

import (
	"bytes"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// HeadSize is how many bytes these functions look at.
const HeadSize = 4

// maxZstdWindow admits zstd --long and --ultra.
const maxZstdWindow = 128 << 20

var captureMagics = []string{"\x0a\x0d\x0d\x0a", "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x34\xcd\xb2\xa1", "\xa1\xb2\xcd\x34"}

// IsCapture reports whether a file is pcap or pcapng.
func IsCapture(head []byte) bool {
	return slices.ContainsFunc(captureMagics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

// Decompress undoes gzip or zstd, and returns nil for any other file. whole
// still begins with head. Neither decoder holds anything that needs closing.
func Decompress(head []byte, whole io.Reader) (io.Reader, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(whole)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")): // pzstd opens with a skippable frame
		return zstd.NewReader(whole, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	return nil, nil
}
