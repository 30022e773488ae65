package store

import (
	"encoding/binary"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/wire"
)

// Frame is a request or a response, laid out as it was on the wire.
type Frame struct {
	// Bytes begins with the length prefix. It is empty if the frame was not seen.
	Bytes []byte
	// Kept lists the parts of Bytes that were stored. The rest means nothing.
	Kept []Span
	// BodyAt is where the body begins in Bytes.
	BodyAt int
	// Header is set for a frame of ZooKeeper's.
	Header *render.View
	// View is nil if the body does not decode.
	View *render.View
}

// Span is a part of a frame. To is not included.
type Span struct{ From, To int }

// read reuses the frame's memory. It does not touch what was left out, so that
// the records of a large frame cost neither time nor resident memory.
func (f *Frame) read(in *input) {
	size := int(in.unsigned())
	*f = Frame{Bytes: slices.Grow(f.Bytes[:0], size)[:size], Kept: f.Kept[:0]}
	if size == 0 {
		return
	}
	f.BodyAt = wire.PrefixSize + int(in.unsigned())
	binary.BigEndian.PutUint32(f.Bytes, uint32(size-wire.PrefixSize))
	from := 0
	at := wire.PrefixSize
	for {
		count := int(binary.LittleEndian.Uint32(in.take(4)))
		at += copy(f.Bytes[at:], in.take(count))
		if at > from {
			f.Kept = append(f.Kept, Span{from, at})
		}
		leftOut := int(in.unsigned())
		if leftOut == 0 {
			return
		}
		// What an earlier frame left here must not be read as a batch's header.
		clear(f.Bytes[at:min(at+wire.BatchHeaderSize, at+leftOut, size)])
		at = min(at+leftOut, size)
		from = at
	}
}

// hasBody is false if no more than the header was stored.
func (f *Frame) hasBody() bool {
	return len(f.Kept) > 0 && (f.Kept[0].To > f.BodyAt || f.BodyAt == len(f.Bytes))
}

// Exchange is the frames of an event.
type Exchange struct{ Request, Response Frame }

func (x *Exchange) read(packed []byte, e *event.Event, topicName func(id [16]byte) string) {
	in := input{bytes: packed}
	x.Request.read(&in)
	x.Response.read(&in)
	if !e.APIKey.Known {
		return
	}
	key := e.APIKey.Value
	version := e.APIVersion.Value
	var request render.View
	if f := &x.Request; f.hasBody() {
		body := wire.RequestBody(f.Bytes[wire.PrefixSize:], f.BodyAt-wire.PrefixSize, key, version)
		// A malformed body is all filler, of which the start may happen to decode.
		err := body.CheckRequest()
		if err == nil && int64(body.Trailing) == e.TrailingBytes {
			request = render.View{Value: body.Root(), TopicName: topicName}
			f.View = &request
		}
	}
	if f := &x.Response; f.hasBody() && e.Outcome == event.OutcomeAnswered {
		body := wire.ResponseBody(f.Bytes[wire.PrefixSize:], f.BodyAt-wire.PrefixSize, key, version)
		if _, err := body.Check(); err == nil {
			f.View = &render.View{Value: body.Root(), Request: request.Value, Scrubber: redact.ScrubberFor(key, request.Value), TopicName: topicName}
		}
	}
}
