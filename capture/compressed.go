package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"kafkatap/internal/capfile"
)

func (f *file) decompress(in *buffer) (*buffer, error) {
	// An error here comes up again when the format is read.
	magic, _ := in.peek(capfile.HeadSize)
	switch reader, err := capfile.Decompress(magic, in); {
	case err != nil:
		return nil, unpacked{packed: in}.explain(err)
	case reader != nil:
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
