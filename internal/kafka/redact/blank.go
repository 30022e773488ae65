package redact

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// Filler overwrites each blanked byte.
const Filler = '*'

// Blanker overwrites the secrets of frames in place. A frame keeps its length,
// and one that decoded before still does. Frames come without their length
// prefix and never skimmed. One that is cut short, or does not decode, keeps
// only its header.
type Blanker struct {
	// Payloads also blanks the keys, values and header values of records.
	Payloads bool
}

// Asked is what blanking a response needs to know of its request. It borrows
// nothing. With only Key and Version set it blanks more than it would have to.
type Asked struct {
	Key, Version int16

	// scrubber is nil unless the request decoded.
	scrubber *Scrubber
	// forwarded is the request inside an Envelope.
	forwarded *Asked
}

// Unknown stands for a request that was not seen.
var Unknown = Asked{Key: -1, Version: -1}

// Request blanks a request, and returns what Response will need.
func (b Blanker) Request(frame []byte) Asked {
	header, ok := wire.ParseRequestHeader(frame)
	if !ok {
		fill(frame[min(wire.FixedHeaderSize, len(frame)):])
		return Unknown
	}
	asked := Asked{Key: header.Key, Version: header.Version}
	body := wire.RequestBody(frame, header.Size, header.Key, header.Version)
	if _, err := body.Check(); err != nil {
		fill(body.Bytes)
		return asked
	}
	if b.hasWork(asked.Key, false) {
		asked.scrubber = new(ScrubberFor(asked.Key, body.Root()))
		(&blanking{Blanker: b, asked: &asked}).value(body.Root(), false)
	}
	return asked
}

// Response blanks the response to a request.
func (b Blanker) Response(frame []byte, asked Asked) {
	const correlationIDSize = 4
	headerSize, ok := wire.ResponseHeaderSize(frame, asked.Key, asked.Version)
	if ok {
		body := wire.ResponseBody(frame, headerSize, asked.Key, asked.Version)
		if _, err := body.Check(); err == nil {
			if b.hasWork(asked.Key, true) {
				(&blanking{Blanker: b, asked: &asked, fromBroker: true}).value(body.Root(), false)
			}
			return
		}
	}
	fill(frame[min(correlationIDSize, len(frame)):])
}

// hasWork spares the busiest messages a walk that would find nothing.
func (b Blanker) hasWork(key int16, isResponse bool) bool {
	switch kmsg.Key(key) {
	case kmsg.Produce:
		return b.Payloads && !isResponse
	case kmsg.Fetch:
		return isResponse
	case kmsg.ApiVersions, kmsg.Metadata, kmsg.Heartbeat, kmsg.ListOffsets, kmsg.OffsetCommit:
		return false
	}
	return true
}

// blanking is the walk over one checked body.
type blanking struct {
	Blanker
	asked      *Asked
	fromBroker bool
}

func (b *blanking) value(v schema.Value, inMetadataLog bool) {
	for part := range v.All() {
		switch f := part.Field; {
		case f.Kind == schema.Struct:
			b.value(part, inMetadataLog)
		case f.Array:
		case f.Name == "topic":
			inMetadataLog = string(part.Bytes()) == kafka.MetadataLogTopic
		case f.Name == "topic_id":
			inMetadataLog = inMetadataLog || part.UUID() == kafka.MetadataLogID
		case f.Kind == schema.Records && inMetadataLog:
			blankBatches(part.Bytes(), blankMetadataRecord)
		case f.Kind == schema.Records && b.Payloads:
			blankBatches(part.Bytes(), blankPayload)
		case f.Name == "error_message":
			b.scrubber().blank(part.Bytes())
		case IsSecret(v, part):
			b.secret(f.Name, part.Bytes())
		}
	}
}

func (b *blanking) scrubber() Scrubber {
	if b.asked.scrubber != nil {
		return *b.asked.scrubber
	}
	return ScrubberFor(b.asked.Key, schema.Value{})
}

func (b *blanking) secret(name string, content []byte) {
	switch {
	case name == "sasl_auth_bytes":
		BlankToken(content, b.fromBroker)
	case name == "request_data" && opens(content):
		b.asked.forwarded = new(b.Request(content))
	case name == "response_data" && b.asked.forwarded != nil:
		b.Response(content, *b.asked.forwarded)
	default:
		fill(content)
	}
}

func opens(requestData []byte) bool {
	_, ok := wire.OpenEnvelope(requestData)
	return ok
}

func fill(secret []byte) {
	for i := range secret {
		secret[i] = Filler
	}
}
