package store

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/records"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// blanker writes frames without their secrets and records.
//
// A frame is written as its size, its header's size and pieces. A piece is a
// uint32 count, that many bytes, and a varint count of bytes that are left out.
// A piece that leaves out nothing is the last.
type blanker struct {
	// records keeps the content of batches, unless that is a secret.
	records bool
	reader  records.Reader
	cursor  schema.Cursor
}

// pieces builds the pieces of one frame.
type pieces struct {
	bytes []byte
	// start is where the bytes of the current piece begin.
	start int
}

func (p *pieces) begin() {
	p.bytes = append(p.bytes, 0, 0, 0, 0)
	p.start = len(p.bytes)
}

func (p *pieces) keep(data []byte) { p.bytes = append(p.bytes, data...) }

func (p *pieces) end(leftOut int) {
	binary.LittleEndian.PutUint32(p.bytes[p.start-4:], uint32(len(p.bytes)-p.start))
	p.bytes = binary.AppendUvarint(p.bytes, uint64(leftOut))
}

func (p *pieces) leaveOut(count int) {
	if count > 0 {
		p.end(count)
		p.begin()
	}
}

func (b *blanker) appendFrames(data []byte, e *event.Event, x *decode.Exchange) []byte {
	var requestLayout, responseLayout *schema.Layout
	switch kmsg.Key(x.APIKey) {
	case kmsg.Produce:
		requestLayout = schema.Request(x.APIKey, x.APIVersion)
	case kmsg.Fetch, kmsg.ShareFetch:
		responseLayout = schema.Response(x.APIKey, x.APIVersion)
	}
	// The metadata log holds configs and credentials.
	showsRecords := b.records && !slices.Contains(e.Topics, kafka.MetadataLogTopic) &&
		!slices.ContainsFunc(e.Partitions, func(p event.PartitionData) bool { return p.Topic == kafka.MetadataLogTopic })
	secrets := redact.Blanker{Payloads: true}
	asked := redact.Asked{Key: x.APIKey, Version: x.APIVersion}

	data, whole := b.appendFrame(data, &x.Request, requestLayout, showsRecords)
	if whole != nil {
		// Bytes after the body would have it taken for malformed, and blanked whole.
		end := len(whole) - int(e.TrailingBytes)
		asked = secrets.Request(whole[:end])
		for i := end; i < len(whole); i++ {
			whole[i] = redact.Filler
		}
	}
	data, whole = b.appendFrame(data, &x.Response, responseLayout, showsRecords)
	if whole != nil {
		secrets.Response(whole, asked)
	}
	return data
}

// appendFrame takes the layout of a body that holds records, or nil. If it
// copies the frame whole, it returns that copy, which must be blanked.
func (b *blanker) appendFrame(data []byte, f *decode.Frame, withRecords *schema.Layout, showsRecords bool) (all, whole []byte) {
	data = binary.AppendUvarint(data, uint64(f.Size))
	if f.Size == 0 {
		return data, nil
	}
	header := f.Raw[:min(f.HeaderSize, len(f.Raw))]
	p := pieces{bytes: binary.AppendUvarint(data, uint64(len(header)))}
	p.begin()
	if withRecords == nil && !f.Partial && !f.Skimmed {
		p.keep(f.Raw)
		p.end(0)
		return p.bytes, p.bytes[p.start : p.start+len(f.Raw)]
	}
	p.keep(header)
	afterHeader := p
	if f.Partial || withRecords == nil || !b.keepFields(&p, f, withRecords, showsRecords) {
		// In a body that does not follow its layout, any byte may be a record's.
		p = pieces{bytes: p.bytes[:len(afterHeader.bytes)], start: afterHeader.start}
		p.leaveOut(f.Size - wire.PrefixSize - len(header))
	}
	p.end(0)
	return p.bytes, nil
}

// keepFields copies a body as it was on the wire, but for its batches' content.
func (b *blanker) keepFields(p *pieces, f *decode.Frame, layout *schema.Layout, showsRecords bool) (ok bool) {
	b.cursor.Reset(layout)
	rest := f.Raw[f.HeaderSize:]
	for {
		n, stop := b.cursor.Advance(rest)
		size := b.cursor.RecordsSize
		switch {
		case stop == schema.AtTail:
			tail := schema.Reader{Rest: rest[n:], Flexible: layout.Flexible}
			tail.SkipTags()
			p.keep(rest[:len(rest)-len(tail.Rest)])
			p.leaveOut(len(tail.Rest))
			return !tail.Failed
		case stop != schema.AtRecords || size > len(rest)-n:
			return false
		}
		field := rest[n : n+size]
		if f.Skimmed && size > 0 {
			p.keep(rest[:n-b.cursor.PrefixSize])
			p.bytes = appendLength(p.bytes, wire.RecordsSize(field, true), layout.Flexible)
		} else {
			p.keep(rest[:n])
		}
		b.keepBatches(p, field, f.Skimmed, showsRecords)
		rest = rest[n+size:]
	}
}

func appendLength(data []byte, length int, flexible bool) []byte {
	if flexible {
		return binary.AppendUvarint(data, uint64(length)+1)
	}
	return binary.BigEndian.AppendUint32(data, uint32(length))
}

func (b *blanker) keepBatches(p *pieces, field []byte, skimmed, showsRecords bool) {
	rest := wire.RecordsSize(field, skimmed)
	for batch := range wire.Batches(field, skimmed) {
		rest -= batch.Size
		if !skimmed && showsRecords && !b.holdsSecret(batch) {
			p.keep(batch.Raw)
			continue
		}
		start := len(p.bytes)
		p.bytes = batch.AppendHeader(p.bytes, redact.Filler)
		p.leaveOut(batch.Size - (len(p.bytes) - start))
	}
	p.leaveOut(rest)
}

// holdsSecret is also true for a batch that cannot be read.
func (b *blanker) holdsSecret(batch wire.Batch) bool {
	for record, err := range b.reader.Records(batch) {
		if err != nil || redact.IsSecretRecord("", record.Key, record.Value) {
			return true
		}
	}
	return false
}
