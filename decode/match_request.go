package decode

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/text"
)

const (
	// enoughToMatch is how much of a large frame must fit its layout.
	enoughToMatch = 4 << 10
	// Text of distinctiveText bytes is unlikely to be chance.
	distinctiveText = 3
	// longestClientID is generous, and matters only when searching.
	longestClientID = 1024
	// Kafka is not expected to grow past these before kafkatap is updated.
	plausibleKey     = kafka.MaxKey + 50
	plausibleVersion = 50
)

// requestContext is what is known besides the bytes.
type requestContext struct {
	maxSize int
	// toBroker is true at the first byte sent to a known broker.
	toBroker bool
	// fromClient is true when the bytes are known to come from the client.
	fromClient bool
	// clientID is the connection's, if it has shown one.
	clientID string
}

// hasClientID reports whether a header has the connection's client id.
func (rc requestContext) hasClientID(header wire.RequestHeader) bool {
	if len(header.ClientID) > text.LongestName {
		return text.Name(string(header.ClientID)) == rc.clientID
	}
	return string(header.ClientID) == rc.clientID
}

// match tells a Kafka request from anything else. A fitting length, key and
// version are not enough: Pulsar, RocketMQ and PostgreSQL all have those.
func (rc requestContext) match(at candidate) matchResult {
	if len(at.bytes) < smallestFrame {
		return maybeIf(at.bytes[0] < 0x20 && !at.final)
	}
	size := int(wire.Int32(at.bytes))
	if size < wire.FixedHeaderSize || size > rc.maxSize && !at.first {
		return no
	}
	frame := at.bytes[wire.PrefixSize:min(len(at.bytes), wire.PrefixSize+size)]
	header, ok := wire.ParseRequestHeader(frame)
	known := schema.Request(header.Key, header.Version) != nil
	plausible := header.Key >= 0 && header.Key <= plausibleKey && header.Version >= 0 && header.Version <= plausibleVersion
	// exact means that the sender paused where the frame would end.
	exact := at.atStart && int64(len(at.bytes))+at.hole == int64(wire.PrefixSize+size)
	switch {
	case size > rc.maxSize:
		// It cannot be decoded, but the limit can be named.
		fits, ordinary := checkClientID(frame, size, header)
		if !ok {
			return maybeIf(known && fits && ordinary && !at.final && len(frame) < enoughToMatch)
		}
		return yesIf(known && ordinary && len(header.ClientID) >= distinctiveText)
	case rc.toBroker && ok:
		return yes
	case known, at.first, plausible && at.atStart:
	case !exact || !rc.fromClient || readsLikeToken(frame):
		return no
	}
	fits, ordinary := checkClientID(frame, size, header)
	switch {
	case !fits, !ordinary && !known:
		return no
	case !ordinary && ok && (at.atStart || rc.hasClientID(header)):
		// A broker takes any bytes for a client id, but only the body can vouch for these.
		if !rc.hasClientID(header) {
			header.ClientID = nil
		}
		return rc.matchBody(at, header, frame, size, exact)
	case !ordinary:
		return maybeIf(at.atStart && !at.final && len(frame) < min(size, enoughToMatch))
	case !ok && at.final:
		return yesIf(known && exact && at.hole > 0 && (rc.fromClient || !readsLikeResponse(header)) && len(frame) >= wire.FixedHeaderSize+2+distinctiveText)
	case !ok:
		return maybeIf(len(frame) < min(size, enoughToMatch))
	case len(header.ClientID) >= distinctiveText && (at.first || exact && rc.fromClient):
		// This lets an unknown or malformed request be reported as such.
		return yes
	case !known:
		return maybeIf(len(header.ClientID) >= distinctiveText && len(frame) < min(size, enoughToMatch) && !at.final)
	}
	return rc.matchBody(at, header, frame, size, exact)
}

// readsLikeResponse is true for what an early response looks like as a request:
// its correlation id reads as a version of Produce, its count of topics as the
// correlation id, and its first topic as the client id.
func readsLikeResponse(header wire.RequestHeader) bool {
	const manyTopics = 256
	return kmsg.Key(header.Key) == kmsg.Produce && header.CorrelationID >= 0 && header.CorrelationID < manyTopics
}

// checkClientID checks as much of the client id as has arrived: whether it fits
// its frame, and whether it is the short text that nearly all are.
func checkClientID(frame []byte, size int, header wire.RequestHeader) (fits, ordinary bool) {
	r := schema.Reader{Rest: frame}
	r.Span(wire.FixedHeaderSize)
	length := r.StringLength()
	if r.Failed || kmsg.Key(header.Key) == kmsg.ControlledShutdown && header.Version == 0 {
		return true, true
	}
	if length < -1 || length > size-wire.FixedHeaderSize-2 {
		return false, false
	}
	isControl := func(b byte) bool { return b < ' ' && b != 0x1b && b != '\t' && b != '\n' }
	return true, length <= longestClientID && !slices.ContainsFunc(r.Rest[:min(max(length, 0), len(r.Rest))], isControl)
}

func (rc requestContext) matchBody(at candidate, header wire.RequestHeader, frame []byte, size int, exact bool) matchResult {
	body := wire.RequestBody(frame, header.Size, header.Key, header.Version)
	whole := len(frame) == size
	evidence := body.Layout.Weigh(body.Bytes, len(body.Bytes)+size-len(frame))
	// A snap length leaves only the start of a frame, at the start of a segment.
	cutShort := at.hole > 0 && (exact || at.atStart && rc.fromClient)
	switch {
	case !evidence.Fits:
		return no
	case !whole && evidence.Batches == 0 && len(frame) < enoughToMatch && !cutShort:
		return maybeIf(!at.final)
	case !rc.fromClient && evidence.Batches == 0 && readsLikeResponse(header):
		return no
	case len(header.ClientID) > 0 && rc.hasClientID(header):
		return yes
	case !at.atStart && rc.clientID != "":
		// Another client's request in mid-segment is some record's content.
		return no
	case len(header.ClientID)+evidence.Text >= distinctiveText || evidence.Batches > 0:
		return yes
	}
	// A run of zeros reads as an empty Produce v0.
	return yesIf(whole && (at.first || exact) && kmsg.Key(header.Key) != kmsg.Produce)
}
