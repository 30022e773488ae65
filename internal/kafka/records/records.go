// Package records takes record batches and the older message sets apart. kgo
// does so too, but allocates whatever a compressed batch claims to hold.
package records

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/dustin/go-humanize"

	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// DefaultMaxBytes is 64 times the largest batch that a broker accepts by default.
const DefaultMaxBytes = 64 << 20

// maxHeaders keeps two bytes of input from costing fifty of memory without end.
const maxHeaders = 1 << 16

// Record is one record. Its bytes are valid until the next record is read, and
// are nil for null.
type Record struct {
	// Offset means nothing in a Produce request.
	Offset int64
	// Timestamp is in Unix milliseconds, and Sequence is the producer's. Each
	// is -1 when there is none.
	Timestamp  int64
	Sequence   int32
	AppendTime bool
	Key, Value []byte
	Headers    []Header
}

// Header is one of a record's headers.
type Header struct{ Key, Value []byte }

// Reader reads batches, and reuses its memory. The zero value is ready.
type Reader struct {
	// MaxBytes bounds one batch after decompression. The default is DefaultMaxBytes.
	MaxBytes int

	decompressor
	headers []Header
}

var (
	errChecksum = errors.New("its CRC is wrong")
	errRecord   = errors.New("a record in it is malformed")
)

// Records yields a whole batch's records. An error comes last.
func (r *Reader) Records(batch wire.Batch) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		read := r.batch
		if batch.Magic < 2 {
			read = r.messageSet
		}
		if err := read(batch, func(record Record) bool { return yield(record, nil) }); err != nil {
			yield(Record{}, err)
		}
	}
}

func (r *Reader) content(batch wire.Batch, compressed []byte) ([]byte, error) {
	limit := cmp.Or(r.MaxBytes, DefaultMaxBytes)
	// The buffer grows by doubling. A usual batch always fits.
	const copies, usualBytes = 4, 1 << 20
	affordable := max(budget.Room()/copies, cap(r.out), usualBytes)
	content, err := r.decompress(batch, compressed, min(limit, affordable))
	if !errors.Is(err, errTooLarge) {
		return content, err
	}
	flag := "--max-decompressed"
	if affordable < limit {
		flag = "--max-memory"
	}
	return nil, fmt.Errorf("its %s data would take more than %s (see %s)", batch.CodecName(), humanize.IBytes(uint64(min(limit, affordable))), flag)
}

// Release lets go of the memory that an unusually large batch took.
func (r *Reader) Release() {
	const keptBytes = 4 << 20
	if cap(r.out) > keptBytes {
		r.out = nil
	}
	clear(r.headers[:cap(r.headers)])
}

func (r *Reader) batch(batch wire.Batch, yield func(Record) bool) error {
	if !batch.ChecksumIsRight() {
		return errChecksum
	}
	times := batch.Timestamps()
	content, err := r.content(batch, batch.Content())
	if err != nil {
		return err
	}
	all := schema.Reader{Rest: content}
	for read := range batch.Count {
		if len(all.Rest) == 0 {
			return fmt.Errorf("it holds %d records, not the %d that it declares", read, batch.Count)
		}
		record, err := r.record(span(&all))
		if err != nil {
			return err
		}
		if batch.FirstSequence >= 0 {
			record.Sequence = int32((int64(batch.FirstSequence) + record.Offset) & math.MaxInt32)
		}
		record.Offset += batch.FirstOffset
		record.Timestamp += times.First
		if times.AppendTime {
			record.Timestamp = times.Max
			record.AppendTime = true
		}
		if !yield(record) {
			return nil
		}
	}
	if len(all.Rest) > 0 {
		return fmt.Errorf("%d bytes follow the %d records that it declares", len(all.Rest), batch.Count)
	}
	return nil
}

// record leaves the offset and the timestamp as deltas.
func (r *Reader) record(raw []byte) (Record, error) {
	in := schema.Reader{Rest: raw}
	in.Int8() // The attributes, which no version uses.
	record := Record{Sequence: -1, Timestamp: varint(&in), Offset: varint(&in), Key: span(&in), Value: span(&in)}
	count := varint(&in)
	if count < 0 || count > int64(len(in.Rest)/2) {
		return record, errRecord
	}
	if count > maxHeaders {
		return record, fmt.Errorf("a record in it has more than %d headers", maxHeaders)
	}
	r.headers = r.headers[:0]
	for range count {
		r.headers = append(r.headers, Header{span(&in), span(&in)})
	}
	record.Headers = r.headers
	if in.Failed || len(in.Rest) > 0 {
		return record, errRecord
	}
	return record, nil
}

func varint(r *schema.Reader) int64 {
	value, n := binary.Varint(r.Rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[n:]
	return value
}

func span(r *schema.Reader) []byte {
	return r.Nullable(int(max(min(varint(r), math.MaxInt32), math.MinInt32)))
}

// Leftover explains the bytes that follow the whole batches of a records field.
// It is nil for none, and for the last batch of a fetch, which a broker may cut
// short and a consumer then asks for again.
func Leftover(rest []byte, isFetch bool) error {
	switch {
	case len(rest) == 0:
		return nil
	case len(rest) >= wire.BatchPrefixSize && wire.BatchSize(rest) <= len(rest):
		return errors.New("its length or its magic byte is impossible")
	case isFetch:
		return nil
	}
	return errors.New("it is cut short")
}
