package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow admits zstd --long and --ultra.
const maxZstdWindow = 128 << 20

func (f *file) decompress(in *buffer) (*buffer, error) {
	// An error here comes up again when the format is read.
	magic, _ := in.peek(4)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		reader, err := gzip.NewReader(in)
		if err != nil {
			return nil, unpacked{packed: in}.explain(err)
		}
		return f.buffer(unpacked{reader, in}), nil
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // pzstd opens with a skippable frame
		reader, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		f.closer = append(f.closer, reader.Close)
		return f.buffer(unpacked{reader, in}), nil
	}
	for prefix, tool := range otherCompressors {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return nil, fmt.Errorf("it is compressed with %s: pipe it in, as in %[1]s -dc FILE | kafkatap read -", tool)
		}
	}
	return in, nil
}

var otherCompressors = map[string]string{"\xfd7zX": "xz", "BZh": "bzip2", "\x04\x22\x4d\x18": "lz4"}

// unpacked tells a decompressor's own errors from those of its input.
type unpacked struct {
	io.Reader
	packed *buffer
}

func (u unpacked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	return n, u.explain(err)
}

func (u unpacked) explain(err error) error {
	if err == nil || isEnd(err) || errors.Is(err, u.packed.err) {
		return err
	}
	return fmt.Errorf("it does not decompress (%w): copy it again, or pipe in what gzip -dc or zstd -dc makes of it", err)
}
