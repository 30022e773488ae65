package records

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

const gzipCodec, snappyCodec, lz4Codec, zstdCodec = 1, 2, 3, 4

func compress(codec byte, data []byte) []byte {
	var out bytes.Buffer
	var w interface {
		Write([]byte) (int, error)
		Close() error
	}
	switch codec {
	case gzipCodec:
		w = gzip.NewWriter(&out)
	case lz4Codec:
		w = lz4.NewWriter(&out)
	case zstdCodec:
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1))
	default:
		return snappy.Encode(nil, data)
	}
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// seal sets a batch's length and CRC.
func seal(raw []byte) []byte {
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-12))
	if raw[16] == 2 {
		binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	} else {
		binary.BigEndian.PutUint32(raw[12:], crc32.ChecksumIEEE(raw[16:]))
	}
	return raw
}

func batchOf(codec byte, content []byte) []byte {
	raw := append(kafkatest.Batch(5, nil)[:wire.BatchHeaderSize], content...)
	raw[22] = codec
	return seal(raw)
}

func read(r *Reader, raw []byte) (got []string) {
	for batch := range wire.Batches(raw, false) {
		for record, err := range r.Records(batch) {
			if err != nil {
				return append(got, err.Error())
			}
			got = append(got, fmt.Sprintf("%d@%d %.5s", record.Offset, record.Timestamp, record.Value))
		}
	}
	return got
}

func TestEachCodecIsReadUpToTheLimit(t *testing.T) {
	content := kafkatest.Batch(0, bytes.Repeat([]byte("x"), 3<<20))[wire.BatchHeaderSize:]
	for codec := byte(gzipCodec); codec <= zstdCodec; codec++ {
		raw := batchOf(codec, compress(codec, content))
		for limit, want := range map[int]string{len(content): "5@0 xxxxx", len(content) - 1: "--max-decompressed"} {
			if got := read(&Reader{MaxBytes: limit}, raw); len(got) != 1 || !strings.Contains(got[0], want) {
				t.Errorf("codec %d, limit %d: got %q", codec, limit, got)
			}
		}
	}
}

func TestAClaimOfGigabytesIsRefusedWithoutAllocating(t *testing.T) {
	gigabytes := binary.LittleEndian.AppendUint64(nil, 1<<30)
	small, block := compress(gzipCodec, []byte("x")), append(binary.AppendUvarint(nil, 1<<30), 0, 0)
	for _, raw := range [][]byte{
		batchOf(gzipCodec, append(small[:len(small)-4], gigabytes[:4]...)),
		batchOf(snappyCodec, block),
		batchOf(snappyCodec, append([]byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x07"), block...)),
		batchOf(lz4Codec, slices.Concat([]byte("\x04\x22\x4d\x18\x68\x70"), gigabytes, make([]byte, 5))),
		batchOf(zstdCodec, slices.Concat([]byte("\x28\xb5\x2f\xfd\xe0"), gigabytes, []byte{1, 0, 0})),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := read(&Reader{}, raw)
		runtime.ReadMemStats(&after)
		if len(got) != 1 || !strings.Contains(got[0], "more than 64 MiB") || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("codec %d: got %q, with %d bytes", raw[22], got, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func oldSets() (v0, v1 []byte) {
	message := func(offset int64, attributes int8, value []byte) []byte {
		return seal((&kmsg.MessageV1{Offset: offset, Magic: 1, Attributes: attributes, Timestamp: 100 + offset, Value: value}).AppendTo(nil))
	}
	framed := compress(lz4Codec, seal((&kmsg.MessageV0{Offset: 7, Value: []byte("a")}).AppendTo(nil)))
	framed[6]++ // the header checksum, which old clients got wrong
	return seal((&kmsg.MessageV0{Offset: 7, Attributes: lz4Codec, Value: framed}).AppendTo(nil)),
		message(42, gzipCodec|8, compress(gzipCodec, slices.Concat(message(0, 0, []byte("b")), message(2, 0, []byte("c")))))
}

func TestWrappersGiveOffsetsAndAppendTimes(t *testing.T) {
	v0, v1 := oldSets()
	if got, want := read(&Reader{}, slices.Concat(v0, v1)), []string{"7@-1 a", "40@142 b", "42@142 c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDamageIsReported(t *testing.T) {
	v0, _ := oldSets()
	whole := kafkatest.Batch(0, []byte("a"))
	if Leftover(whole[:30], true) != nil || Leftover(whole[:30], false) == nil || Leftover(make([]byte, 30), true) == nil {
		t.Error("only a fetch may end in part of a batch")
	}
	for _, raw := range [][]byte{v0, whole} {
		raw[len(raw)-2]++
		if !slices.Equal(read(&Reader{}, raw), []string{errChecksum.Error()}) {
			t.Errorf("magic %d passed with a wrong CRC", raw[16])
		}
	}
}

func FuzzRecords(f *testing.F) {
	v0, v1 := oldSets()
	whole := kafkatest.Batch(0, []byte("a"))
	for _, seed := range [][]byte{v0, v1, whole} {
		f.Add(seed)
	}
	for codec := byte(gzipCodec); codec <= zstdCodec; codec++ {
		f.Add(batchOf(codec, compress(codec, whole[wire.BatchHeaderSize:])))
	}
	r := &Reader{MaxBytes: 1 << 16}
	f.Fuzz(func(_ *testing.T, raw []byte) {
		if len(raw) >= 26 {
			read(r, seal(slices.Clone(raw)))
		}
	})
}
