package wire

import (
	"encoding/binary"
	"iter"
)

// Batch is the header of a record batch, or of one message of magic 0 or 1.
type Batch struct {
	Magic int8
	// Codec is 0 for none, then gzip, snappy, lz4 and zstd.
	Codec int8
	// Count is 1 for a message of magic 0 or 1, even a compressed one: only
	// decompressing would tell how many it wraps.
	Count                   int32
	FirstOffset, LastOffset int64
	// ProducerID is -1 when there is none.
	ProducerID             int64
	ProducerEpoch          int16
	FirstSequence          int32
	Transactional, Control bool
	// Size is the whole batch's on the wire.
	Size int
	// Raw is the whole batch, or only its header if it was skimmed.
	Raw []byte
}

// CodecName returns the name that Kafka's settings give the batch's codec.
func (b Batch) CodecName() string {
	return [8]string{"none", "gzip", "snappy", "lz4", "zstd", "unknown", "unknown", "unknown"}[b.Codec&7]
}

const (
	// batchPrefixSize covers the offset and the length, in every magic.
	batchPrefixSize = 12
	// BatchHeaderSize is where the records of a magic 2 batch begin.
	BatchHeaderSize = 61
	magicAt         = 16
	smallestBatch   = 26
)

// batchSize returns a batch's size from its prefix. It is not ok for the batch
// that a broker cuts short at the end of a fetch, nor for nonsense.
func batchSize(prefix []byte, remaining int) (size int, ok bool) {
	size = batchPrefixSize + int(Int32(prefix[8:]))
	return size, size >= smallestBatch && size <= remaining
}

// RecordsSize returns how many bytes a records field had on the wire.
func RecordsSize(records []byte, skimmed bool) int {
	if skimmed && len(records) >= digestPrefixSize {
		return int(Int32(records))
	}
	return len(records)
}

// Batches yields the whole batches of a records field.
func Batches(records []byte, skimmed bool) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		remaining := RecordsSize(records, skimmed)
		if skimmed {
			records = records[min(digestPrefixSize, len(records)):]
		}
		for len(records) >= smallestBatch {
			size, ok := batchSize(records, remaining)
			kept := size
			if skimmed {
				kept = min(size, BatchHeaderSize)
			}
			if !ok || kept > len(records) {
				return
			}
			batch, ok := parseBatch(records[:kept], size)
			if !ok || !yield(batch) {
				return
			}
			records = records[kept:]
			remaining = remaining - size
		}
	}
}

func parseBatch(raw []byte, size int) (Batch, bool) {
	offset := int64(binary.BigEndian.Uint64(raw))
	batch := Batch{Magic: int8(raw[magicAt]), Count: 1, FirstOffset: offset, LastOffset: offset, ProducerID: -1, Size: size, Raw: raw}
	if batch.Magic == 0 || batch.Magic == 1 {
		batch.Codec = int8(raw[magicAt+1] & 7)
		return batch, true
	}
	if batch.Magic != 2 || len(raw) < BatchHeaderSize {
		return batch, false
	}
	attributes := raw[22]
	batch.Codec = int8(attributes & 7)
	batch.Transactional = attributes&0x10 != 0
	batch.Control = attributes&0x20 != 0
	batch.LastOffset += int64(Int32(raw[23:]))
	batch.ProducerID = int64(binary.BigEndian.Uint64(raw[43:]))
	batch.ProducerEpoch = int16(binary.BigEndian.Uint16(raw[51:]))
	batch.FirstSequence = Int32(raw[53:])
	batch.Count = max(Int32(raw[57:]), 0)
	return batch, true
}
