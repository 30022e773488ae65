package wire

import (
	"encoding/binary"

	"kafkatap/internal/kafka/schema"
)

// Some bytes fields hold a message of their own, after an int16 version.

var topicPartitions = []schema.Field{{Name: "topic", Kind: schema.String}, {Name: "partitions", Kind: schema.Int32, Array: true}}

var (
	subscriptions = schema.Versions([]schema.Field{
		{Name: "version", Kind: schema.Int16},
		{Name: "topics", Kind: schema.String, Array: true},
		{Name: "user_data", Kind: schema.Bytes},
		{Name: "owned_partitions", Kind: schema.Struct, Array: true, Since: 1, Fields: topicPartitions},
		{Name: "generation", Kind: schema.Int32, Since: 2},
		{Name: "rack", Kind: schema.String, Nullable: true, Since: 3},
	}, 3, false)
	assignments = schema.Versions([]schema.Field{
		{Name: "version", Kind: schema.Int16},
		{Name: "topics", Kind: schema.Struct, Array: true, Fields: topicPartitions},
		{Name: "user_data", Kind: schema.Bytes},
	}, 0, false)
	principals = schema.Versions([]schema.Field{
		{Name: "version", Kind: schema.Int16},
		{Name: "type", Kind: schema.String},
		{Name: "name", Kind: schema.String},
		{Name: "token_authenticated", Kind: schema.Bool},
	}, 0, true)
)

// Subscription views a consumer's JoinGroup metadata, if that is what it is.
func Subscription(metadata []byte) schema.Value { return embedded(subscriptions, metadata) }

// Assignment views a consumer's SyncGroup assignment, if that is what it is.
func Assignment(assignment []byte) schema.Value { return embedded(assignments, assignment) }

// Principal views the principal of an Envelope, unless a plug-in encoded it.
func Principal(principal []byte) schema.Value { return embedded(principals, principal) }

// embedded tries the stated version and then older ones, since some clients
// state a version whose fields they do not write.
func embedded(versions []*schema.Layout, raw []byte) schema.Value {
	// Connect and Schema Registry put other things in the same fields.
	const plausibleVersion = 16
	if len(raw) < 2 || binary.BigEndian.Uint16(raw) > plausibleVersion {
		return schema.Value{}
	}
	for version := min(int(raw[1]), len(versions)-1); version >= 0; version-- {
		summary, err := versions[version].Check(raw)
		// A group has many members, and each has such a message.
		if err == nil && elements(summary) <= MaxElements/10 {
			return versions[version].Root(raw)
		}
	}
	return schema.Value{}
}

// Envelope is the request inside an Envelope request.
type Envelope struct {
	Header RequestHeader
	// Frame is the inner request without a length prefix.
	Frame []byte
	Body  Body
}

// OpenEnvelope reads the request_data of an Envelope. It is not ok unless that
// is a request that decodes, and not an Envelope again.
func OpenEnvelope(requestData []byte) (e Envelope, ok bool) {
	const envelopeKey = 58
	header, ok := ParseRequestHeader(requestData)
	if !ok || header.Key == envelopeKey {
		return e, false
	}
	e = Envelope{header, requestData, RequestBody(requestData, header.Size, header.Key, header.Version)}
	_, err := e.Body.Check()
	return e, err == nil
}

// Response reads the response_data that answers the envelope.
func (e Envelope) Response(responseData []byte) (body Body, ok bool) {
	headerSize, ok := ResponseHeaderSize(responseData, e.Header.Key, e.Header.Version)
	if !ok {
		return body, false
	}
	body = ResponseBody(responseData, headerSize, e.Header.Key, e.Header.Version)
	_, err := body.Check()
	return body, err == nil
}
