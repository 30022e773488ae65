package redact

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// blankBatches hands blank each record of a records field. What cannot be
// taken apart, because it is compressed, malformed or cut short, is blanked whole.
func blankBatches(records []byte, blank func(*kmsg.Record)) {
	rest := records
	for batch := range wire.Batches(records, false) {
		rest = rest[batch.Size:]
		if batch.Control {
			continue
		}
		wasRight := batch.ChecksumIsRight()
		if batch.Magic == 2 {
			blankRecords(batch, blank)
		} else {
			blankMessage(batch, blank)
		}
		// The old checksum would let a short secret be guessed. One that was
		// wrong stays wrong.
		batch.SetChecksum(wasRight)
	}
	fill(rest[min(wire.BatchPrefixSize, len(rest)):])
}

func blankRecords(batch wire.Batch, blank func(*kmsg.Record)) {
	rest := batch.Content()
	for batch.Codec == 0 && len(rest) > 0 {
		size, n := binary.Varint(rest)
		var record kmsg.Record
		if n <= 0 || size < 0 || size > int64(len(rest)-n) || record.ReadFrom(rest[:n+int(size)]) != nil {
			break
		}
		blank(&record)
		rest = rest[n+int(size):]
	}
	fill(rest)
}

func blankMessage(batch wire.Batch, blank func(*kmsg.Record)) {
	key, value, ok := batch.Message()
	if !ok {
		fill(batch.Content())
		return
	}
	blank(&kmsg.Record{Key: key, Value: value})
}

func blankPayload(record *kmsg.Record) {
	fill(record.Key)
	fill(record.Value)
	for _, header := range record.Headers {
		fill(header.Value)
	}
}

// The types of the metadata log's records that hold secrets.
const (
	configRecord          = 4
	delegationTokenRecord = 10
	scramCredentialRecord = 11
	// newestMetadataRecord is Kafka 4's last type. A later one may hold anything.
	newestMetadataRecord = 28
)

func blankMetadataRecord(record *kmsg.Record) {
	r := schema.Reader{Rest: record.Value, Flexible: true}
	frameVersion := r.Uvarint()
	kind := r.Uvarint()
	version := r.Uvarint()
	content := r.Rest
	text := func() []byte { return r.Nullable(r.StringLength()) }
	switch {
	case r.Failed, frameVersion > 1:
		blankPayload(record)
	case kind == configRecord && version == 0:
		r.Int8()
		text() // The name of the resource.
		name := text()
		value := text()
		if r.Failed {
			fill(content)
		} else if !IsHarmless(string(name), value) {
			fill(value)
		}
	case kind == scramCredentialRecord && version == 0:
		text()
		r.Int8()
		// The salt, the stored key and the server key.
		for range 3 {
			fill(text())
		}
		if r.Failed {
			fill(content)
		}
	case kind == configRecord, kind == scramCredentialRecord, kind == delegationTokenRecord, kind > newestMetadataRecord:
		fill(content)
	}
}
