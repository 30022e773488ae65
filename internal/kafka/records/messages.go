package records

import (
	"errors"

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
	if !batch.ChecksumIsRight() {
		return Record{}, errChecksum
	}
	key, value, ok := batch.Message()
	if !ok {
		return Record{}, errRecord
	}
	times := batch.Timestamps()
	return Record{Offset: batch.FirstOffset, Timestamp: times.First, AppendTime: times.AppendTime, Sequence: -1, Key: key, Value: value}, nil
}
