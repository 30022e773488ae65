package records

import (
	"errors"
	"hash/crc32"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// messageSet reads one message of magic 0 or 1, or the ones that it wraps.
func (r *Reader) messageSet(batch wire.Batch, yield func(Record) bool) error {
	wrapper, err := message(batch)
	if err != nil {
		return err
	}
	if batch.Codec == 0 {
		yield(wrapper)
		return nil
	}
	content, err := r.content(batch, wrapper.Value)
	if err != nil {
		return err
	}
	var base int64
	size := 0
	for inner := range wire.Batches(content, false) {
		if inner.Magic > 1 || inner.Codec != 0 {
			break
		}
		// Magic 1 numbers the inner messages from 0, and gives the wrapper the
		// offset of the last. Some producers leave the wrapper's at 0.
		size += inner.Size
		if batch.Magic == 1 && wrapper.Offset != 0 {
			base = wrapper.Offset - inner.FirstOffset
		}
	}
	if size == 0 || size != len(content) {
		return errors.New("the messages that it wraps are malformed")
	}
	for inner := range wire.Batches(content, false) {
		record, err := message(inner)
		if err != nil {
			return err
		}
		record.Offset += base
		if wrapper.AppendTime {
			record.Timestamp = wrapper.Timestamp
			record.AppendTime = true
		}
		if !yield(record) {
			break
		}
	}
	return nil
}

func message(batch wire.Batch) (Record, error) {
	const crcAt, appendTimeBit = 12, 8
	record := Record{Offset: batch.FirstOffset, Timestamp: -1, Sequence: -1}
	in := schema.Reader{Rest: batch.Raw[crcAt:]}
	if uint32(in.Int32()) != crc32.ChecksumIEEE(in.Rest) {
		return record, errChecksum
	}
	if magic, attributes := in.Int8(), in.Int8(); magic == 1 {
		record.Timestamp = in.Int64()
		record.AppendTime = attributes&appendTimeBit != 0
	}
	record.Key = in.Nullable(in.Length())
	record.Value = in.Nullable(in.Length())
	if in.Failed || len(in.Rest) > 0 {
		return record, errRecord
	}
	return record, nil
}
