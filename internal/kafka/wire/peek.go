package wire

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
)

const (
	// minRequestSize covers the fixed fields and the length of the client id.
	minRequestSize = FixedHeaderSize + 2
	// Versions from 32 up are printable characters: a SASL token.
	maxVersion = 31
	// maxProduceHead bounds how much of a Produce is searched for its acks.
	maxProduceHead = 128 << 10
	// firstFlexibleProduce is not taken from the schema, because the proxy
	// also forwards versions that the schema lacks.
	firstFlexibleProduce = 9
)

// Verdict is what the first bytes of a client's frame are.
type Verdict uint8

// The verdicts.
const (
	// Short means that more bytes are needed.
	Short Verdict = iota
	// IsRequest is a Kafka request.
	IsRequest
	// IsToken is a frame that is not a request, such as a raw SASL token.
	IsToken
	// Foreign is not framed as Kafka is.
	Foreign
)

// RequestStart is what a proxy must know of a request to forward it.
type RequestStart struct {
	// RequestHeader has no Size here: the tagged fields may not have arrived.
	RequestHeader
	// Len counts the whole frame. It is valid for tokens too.
	Len int
	// Answered is false for a Produce with acks=0.
	Answered bool
}

// PeekRequest reads as little as it can of a frame from a client, starting at
// the length prefix. A whole frame is never Short.
func PeekRequest(b []byte) (req RequestStart, verdict Verdict) {
	if len(b) > 0 && !MayStartFrame(b[0]) {
		return req, Foreign
	}
	if len(b) < PrefixSize {
		return req, Short
	}
	size := Size(b)
	req.Len = PrefixSize + size
	req.Answered = true
	if size < minRequestSize {
		return req, IsToken
	}
	b = b[:min(len(b), req.Len)]
	r := schema.Reader{Rest: b[PrefixSize:]}
	clientIDLength := req.readFields(&r)
	switch {
	case req.Key < 0, req.Version < 0, req.Version > maxVersion:
		return req, IsToken
	case clientIDLength < -1, clientIDLength > size-minRequestSize:
		return req, IsToken
	case r.Failed:
		return req, Short
	case kmsg.Key(req.Key) != kmsg.Produce:
		return req, IsRequest
	}
	r.Flexible = req.Version >= firstFlexibleProduce
	r.SkipTags()
	acks := readAcks(&r, req.Version)
	if r.Failed && len(b) < min(req.Len, maxProduceHead) {
		return req, Short
	}
	req.Answered = acks != 0 || r.Failed
	return req, IsRequest
}
