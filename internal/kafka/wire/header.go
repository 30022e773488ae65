// Package wire reads and writes the parts of Kafka frames that kmsg leaves to
// its caller: sizes, headers, the choice of a body's layout, and the headers of
// record batches. The decoder and the proxy share it, and it depends on neither.
package wire

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
)

// RequestHeader is the start of a request.
type RequestHeader struct {
	Key, Version  int16
	CorrelationID int32
	// ClientID aliases the frame.
	ClientID []byte
	// Size is where the body begins.
	Size int
}

// FixedHeaderSize is the size of a request's key, version and correlation id.
const FixedHeaderSize = 8

// ParseRequestHeader reads a frame that has lost its length prefix. When it is
// not ok, the fields that were there are still set.
func ParseRequestHeader(frame []byte) (h RequestHeader, ok bool) {
	r := schema.Reader{Rest: frame}
	h.readFields(&r)
	r.Flexible = isFlexible(h.Key, h.Version)
	r.SkipTags()
	h.Size = len(frame) - len(r.Rest)
	return h, !r.Failed
}

// readFields reads a header up to its tagged fields. It returns the length that
// the client id claims, which is -1 for null.
func (h *RequestHeader) readFields(r *schema.Reader) (clientIDLength int) {
	h.Key = r.Int16()
	h.Version = r.Int16()
	h.CorrelationID = r.Int32()
	if kmsg.Key(h.Key) == kmsg.ControlledShutdown && h.Version == 0 {
		return -1 // This one request has no client id.
	}
	clientIDLength = int(r.Int16())
	h.ClientID = r.Nullable(clientIDLength)
	return clientIDLength
}

// ResponseHeaderSize returns where a response's body begins.
func ResponseHeaderSize(frame []byte, key, version int16) (size int, ok bool) {
	r := schema.Reader{Rest: frame, Flexible: responseHeaderHasTags(key, version)}
	r.Int32() // The correlation id.
	r.SkipTags()
	return len(frame) - len(r.Rest), !r.Failed
}

func responseHeaderHasTags(key, version int16) bool {
	// A client must be able to read ApiVersions before it knows any version.
	return isFlexible(key, version) && kmsg.Key(key) != kmsg.ApiVersions
}

func isFlexible(key, version int16) bool {
	l := schema.Request(key, version)
	return l != nil && l.Flexible
}

// Int32 reads a frame's length or a response's correlation id.
func Int32(b []byte) int32 { return int32(binary.BigEndian.Uint32(b)) }

// ExpectsResponse is false for a Produce request with acks=0. The body may be
// only the start of one.
func ExpectsResponse(key, version int16, body []byte) bool {
	if kmsg.Key(key) != kmsg.Produce {
		return true
	}
	l := schema.Request(key, version)
	if l == nil {
		return true
	}
	r := schema.Reader{Rest: body, Flexible: l.Flexible}
	acks := readAcks(&r, version)
	return acks != 0 || r.Failed
}

// readAcks reads the start of a Produce request's body.
func readAcks(r *schema.Reader, version int16) int16 {
	if version >= 3 {
		r.Nullable(r.StringLength()) // The transactional id.
	}
	return r.Int16()
}
