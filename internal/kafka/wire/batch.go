package wire

import (
	"encoding/binary"
	"hash/crc32"
	"iter"

	"kafkatap/internal/kafka/schema"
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
	return [8]string{"none", "gzip", "snappy", "lz4", "zstd", "unknown", "unknown", "unknown"}[b.Codec&codecBits]
}

// Where the fields of a batch's header begin. A message of magic 0 or 1 has
// the length and the magic byte in the same places.
const (
	lengthAt          = 8
	magicAt           = 16
	checksumAt        = 17
	attributesAt      = 22 // The low byte, which holds every flag.
	lastOffsetDeltaAt = 23
	firstTimestampAt  = 27
	maxTimestampAt    = 35
	producerIDAt      = 43
	producerEpochAt   = 51
	firstSequenceAt   = 53
	countAt           = 57

	messageChecksumAt   = 12
	messageAttributesAt = 17
	messageTimestampAt  = 18 // Only magic 1 has a timestamp.
)

const (
	// BatchPrefixSize covers the offset and the length, in every magic.
	BatchPrefixSize = 12
	// BatchHeaderSize is where the records of a magic 2 batch begin.
	BatchHeaderSize = 61
	smallestBatch   = 26
)

// The bits of the attributes.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

// BatchSize returns the size that a batch claims in its prefix.
func BatchSize(prefix []byte) int { return BatchPrefixSize + int(Int32(prefix[lengthAt:])) }

// wholeBatchSize is BatchSize, but is not ok for an impossible size, or for
// the batch that a broker cuts short at the end of a fetch.
func wholeBatchSize(prefix []byte, remaining int) (size int, ok bool) {
	size = BatchSize(prefix)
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
			size, ok := wholeBatchSize(records, remaining)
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
			remaining -= size
		}
	}
}

func parseBatch(raw []byte, size int) (Batch, bool) {
	offset := int64At(raw, 0)
	batch := Batch{Magic: int8(raw[magicAt]), Count: 1, FirstOffset: offset, LastOffset: offset, ProducerID: -1, Size: size, Raw: raw}
	if batch.Magic == 0 || batch.Magic == 1 {
		batch.Codec = int8(raw[messageAttributesAt] & codecBits)
		return batch, true
	}
	if batch.Magic != 2 || len(raw) < BatchHeaderSize {
		return batch, false
	}
	attributes := raw[attributesAt]
	batch.Codec = int8(attributes & codecBits)
	batch.Transactional = attributes&transactionalBit != 0
	batch.Control = attributes&controlBit != 0
	batch.LastOffset += int64(Int32(raw[lastOffsetDeltaAt:]))
	batch.ProducerID = int64At(raw, producerIDAt)
	batch.ProducerEpoch = int16(binary.BigEndian.Uint16(raw[producerEpochAt:]))
	batch.FirstSequence = Int32(raw[firstSequenceAt:])
	batch.Count = max(Int32(raw[countAt:]), 0)
	return batch, true
}

func int64At(raw []byte, at int) int64 { return int64(binary.BigEndian.Uint64(raw[at:])) }

// Timestamps are a batch's times in Unix milliseconds, or -1 for magic 0.
type Timestamps struct {
	First, Max int64
	// AppendTime is true when the broker set the time, and Max is every record's.
	AppendTime bool
}

// Timestamps reads the times on demand, since counting records needs none.
func (b Batch) Timestamps() Timestamps {
	switch b.Magic {
	case 0:
		return Timestamps{First: -1, Max: -1}
	case 1:
		only := int64At(b.Raw, messageTimestampAt)
		return Timestamps{First: only, Max: only, AppendTime: b.Raw[messageAttributesAt]&appendTimeBit != 0}
	}
	return Timestamps{
		First:      int64At(b.Raw, firstTimestampAt),
		Max:        int64At(b.Raw, maxTimestampAt),
		AppendTime: b.Raw[attributesAt]&appendTimeBit != 0,
	}
}

// The methods below need a batch that was not skimmed. Their results alias Raw.

// Content returns what follows the header: the records, which may be
// compressed, or the key and value of a message of magic 0 or 1.
func (b Batch) Content() []byte {
	const timestampSize = 8
	switch b.Magic {
	case 0:
		return b.Raw[messageTimestampAt:]
	case 1:
		return b.Raw[messageTimestampAt+timestampSize:]
	}
	return b.Raw[BatchHeaderSize:]
}

// Message returns the key and value of a message of magic 0 or 1.
func (b Batch) Message() (key, value []byte, ok bool) {
	r := schema.Reader{Rest: b.Content()}
	key = r.Nullable(r.Length())
	value = r.Nullable(r.Length())
	return key, value, !r.Failed && len(r.Rest) == 0
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum returns the CRC's field, and the value that it should hold.
func (b Batch) checksum() (field []byte, right uint32) {
	if b.Magic < 2 {
		field = b.Raw[messageChecksumAt:]
		return field, crc32.ChecksumIEEE(field[crc32.Size:])
	}
	field = b.Raw[checksumAt:]
	return field, crc32.Checksum(field[crc32.Size:], castagnoli)
}

// ChecksumIsRight reports whether the CRC fits the batch.
func (b Batch) ChecksumIsRight() bool {
	field, right := b.checksum()
	return binary.BigEndian.Uint32(field) == right
}

// SetChecksum overwrites the CRC in Raw with a right one, or with a wrong one.
func (b Batch) SetChecksum(right bool) {
	field, sum := b.checksum()
	if !right {
		sum = ^sum
	}
	binary.BigEndian.PutUint32(field, sum)
}
