package registry

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/records"
)

// schemaID has a number, or else a GUID.
type schemaID struct {
	number int32
	guid   string
}

func (id schemaID) String() string {
	if id.guid != "" {
		return id.guid
	}
	return strconv.Itoa(int(id.number))
}

// frame is a key or a value that names its schema.
type frame struct {
	id schemaID
	// payload starts with the message indexes, if it is Protobuf.
	payload []byte
	// mayBeInteger is true for 8 bytes, since most 64-bit numbers start as a frame does.
	mayBeInteger bool
}

const (
	numberPrefixSize = 1 + 4
	guidPrefixSize   = 1 + 16
)

// frameOf looks for the id in a header, where newer serializers can put it, and then before the data.
func frameOf(data []byte, headers []event.Header, part string) (frame, bool) {
	for _, h := range headers {
		if h.Key != "__"+part+"_schema_id" {
			continue
		}
		prefix := bytesOf(h.Value, h.ValueEncoding)
		switch {
		case len(prefix) >= guidPrefixSize && prefix[0] == 1:
			guid := formatUUID(prefix[1:guidPrefixSize])
			return frame{id: schemaID{guid: guid}, payload: append(prefix[guidPrefixSize:], data...)}, true
		case len(prefix) >= numberPrefixSize && prefix[0] == 0:
			number := int32(binary.BigEndian.Uint32(prefix[1:]))
			return frame{id: schemaID{number: number}, payload: append(prefix[numberPrefixSize:], data...)}, true
		}
	}
	number, isFramed := records.FramedID(data)
	if !isFramed {
		return frame{}, false
	}
	return frame{id: schemaID{number: number}, payload: data[numberPrefixSize:], mayBeInteger: len(data) == records.IntegerSize}, true
}

func formatUUID(id []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
