package records

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"

	"kafkatap/internal/kafka/wire"
)

var controlNames = [...]string{"abort", "commit", "leader_change", "snapshot_header", "snapshot_footer", "kraft_version", "kraft_voters"}

// ControlName says what a control record is, from its key: a version and a type.
func ControlName(key []byte) string {
	if len(key) < 4 {
		return "unknown"
	}
	kind := int(binary.BigEndian.Uint16(key[2:]))
	if kind >= len(controlNames) {
		return "unknown_" + strconv.Itoa(kind)
	}
	return controlNames[kind]
}

// IntegerSize is that of a 64-bit number. Timestamps and most other such
// numbers begin as a schema registry's framing does.
const IntegerSize = 8

const framingSize = 5

// SchemaID guesses a schema's id without the schema, and so only where that is safe.
func SchemaID(data []byte) (id int32, ok bool) {
	if len(data) == framingSize || len(data) == IntegerSize {
		return 0, false
	}
	return FramedID(data)
}

// FramedID returns the id that a schema registry's serializer puts after a zero
// byte. Other binary data may begin so too.
func FramedID(data []byte) (id int32, ok bool) {
	// Registries count up from 1, or from 100001.
	const implausible = 1 << 24
	if len(data) < framingSize || data[0] != 0 {
		return 0, false
	}
	id = wire.Int32(data[1:])
	return id, id > 0 && id < implausible
}

// Transaction is an entry in a fetch's list of aborted transactions.
type Transaction struct{ ProducerID, FirstOffset int64 }

// Aborts tells which of one partition's fetched batches were aborted.
type Aborts struct {
	ahead []Transaction
	open  map[int64]bool
}

// NewAborts takes over the list.
func NewAborts(list []Transaction) Aborts {
	slices.SortFunc(list, func(a, b Transaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return Aborts{ahead: list}
}

// Covers must be given every batch, in order.
func (a *Aborts) Covers(batch wire.Batch) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset <= batch.LastOffset; a.ahead = a.ahead[1:] {
		if a.open == nil {
			a.open = map[int64]bool{}
		}
		a.open[a.ahead[0].ProducerID] = true
	}
	if batch.Control {
		delete(a.open, batch.ProducerID)
	}
	return batch.Transactional && a.open[batch.ProducerID]
}
