package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

var (
	errTooLarge = errors.New("too large")
	errCorrupt  = errors.New("corrupt")
)

// decompressor refuses a size that is claimed to be over the limit before it
// allocates, and stops at the limit when none is claimed.
type decompressor struct {
	out  []byte
	gzip gzip.Reader
	zstd *zstd.Decoder
}

// decompress returns bytes that are valid until the next call.
func (d *decompressor) decompress(batch wire.Batch, in []byte, limit int) ([]byte, error) {
	var err error
	d.out = d.out[:0]
	switch batch.CodecName() {
	case "none":
		return in, nil
	case "gzip":
		err = d.readGzip(in, limit)
	case "snappy":
		err = d.readSnappy(in, limit)
	case "lz4":
		err = d.readLZ4(in, limit)
	case "zstd":
		err = d.readZstd(in, limit)
	default:
		return nil, fmt.Errorf("its codec, %d, is unknown", batch.Codec)
	}
	switch {
	case errors.Is(err, errTooLarge), len(d.out) > limit:
		return nil, errTooLarge
	case err != nil:
		return nil, fmt.Errorf("its %s data is corrupt", batch.CodecName())
	}
	return d.out, nil
}

func (d *decompressor) readGzip(in []byte, limit int) error {
	if err := d.gzip.Reset(bytes.NewReader(in)); err != nil {
		return err
	}
	if claimed := binary.LittleEndian.Uint32(in[len(in)-4:]); uint64(claimed) > uint64(limit) {
		return errTooLarge
	}
	out := bytes.NewBuffer(d.out)
	_, err := out.ReadFrom(io.LimitReader(&d.gzip, max(int64(limit)+1, int64(limit))))
	d.out = out.Bytes()
	return err
}

// readSnappy takes a bare block, or the blocks of Java's xerial framing.
func (d *decompressor) readSnappy(in []byte, limit int) error {
	const xerialMagic, xerialHeaderSize = "\x82SNAPPY\x00", 16
	if !bytes.HasPrefix(in, []byte(xerialMagic)) {
		return d.readSnappyBlock(in, limit)
	}
	r := schema.Reader{Rest: in}
	for len(r.Rest) > 0 {
		if bytes.HasPrefix(r.Rest, []byte(xerialMagic)) {
			r.Span(xerialHeaderSize)
		} else if err := d.readSnappyBlock(r.Span(r.Length()), limit); err != nil {
			return err
		}
	}
	if r.Failed {
		return errCorrupt
	}
	return nil
}

func (d *decompressor) readSnappyBlock(block []byte, limit int) error {
	// At best three bytes copy 64.
	const bestRatio = 22
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return err
	case size > limit-len(d.out):
		return errTooLarge
	case size/bestRatio > len(block):
		return errCorrupt
	}
	start := len(d.out)
	d.out = slices.Grow(d.out, size)[:start+size]
	_, err = snappy.Decode(d.out[start:], block)
	return err
}

// readLZ4 walks the frame itself, because before 0.10 Kafka wrote a header
// checksum that lz4.Reader refuses. The batch's CRC covers the same bytes.
func (d *decompressor) readLZ4(in []byte, limit int) error {
	const (
		magic         = "\x04\x22\x4d\x18"
		hasDictionary = 1
		hasChecksum   = 4
		hasSize       = 8
		blockChecksum = 16
		storedBit     = 1 << 31
		window        = 64 << 10
		bestRatio     = 255
	)
	r := schema.Reader{Rest: in}
	littleEndian := func(size int) uint64 {
		var number [8]byte
		copy(number[:], r.Span(size))
		return binary.LittleEndian.Uint64(number[:])
	}
	for len(r.Rest) > 0 {
		if string(r.Span(len(magic))) != magic {
			return errCorrupt
		}
		flags := r.Int8()
		largestBlock := 1 << (8 + 2*(r.Int8()>>4&7))
		if flags&hasSize != 0 && littleEndian(8) > uint64(limit) {
			return errTooLarge
		}
		r.Int8()
		if flags&hasDictionary != 0 {
			return errCorrupt
		}
		for size := littleEndian(4); size != 0; size = littleEndian(4) {
			block := r.Span(int(size &^ storedBit))
			start := len(d.out)
			if size&storedBit != 0 {
				d.out = append(d.out, block...)
			} else {
				room := min(largestBlock, bestRatio*min(len(block), largestBlock))
				d.out = slices.Grow(d.out, room)
				n, err := lz4.UncompressBlockWithDict(block, d.out[start:start+room], d.out[max(start-window, 0):])
				if err != nil {
					return err
				}
				d.out = d.out[:start+n]
			}
			if len(d.out) > limit {
				return errTooLarge
			}
			if flags&blockChecksum != 0 {
				r.Span(4)
			}
		}
		if flags&hasChecksum != 0 {
			r.Span(4)
		}
	}
	if r.Failed {
		return errCorrupt
	}
	return nil
}

// readZstd tries ever larger buffers. The decoder's own memory limit would also
// refuse small batches that declare a large window, as streaming writers do.
func (d *decompressor) readZstd(in []byte, limit int) (err error) {
	var header zstd.Header
	if err := header.Decode(in); err != nil {
		return err
	}
	if header.HasFCS && header.FrameContentSize > uint64(limit) {
		return errTooLarge
	}
	if d.zstd == nil {
		if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return err
		}
	}
	for room := max(cap(d.out), 1<<20); ; room *= 4 {
		room = min(room, limit)
		d.out = slices.Grow(d.out, room)
		out, err := d.zstd.DecodeAll(in, d.out[:0:room])
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			d.out = d.out[:copy(d.out[:room], out)]
			return err
		}
		if room == limit {
			return errTooLarge
		}
	}
}
