package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
)

// Body is a message body together with the layout that it should follow.
type Body struct {
	Key, Version int16
	// Layout is nil for an unknown key or version.
	Layout *schema.Layout
	Bytes  []byte
	// Start is where the body begins in its frame, length prefix included.
	Start int
	// Skimmed is true when records fields hold digests. See Skimmer.
	Skimmed bool
	// Trailing counts the bytes that follow Bytes in a request's frame.
	Trailing int
}

// RequestBody returns the body of a request frame that has lost its length prefix.
func RequestBody(frame []byte, headerSize int, key, version int16) Body {
	body := frame[headerSize:]
	trailing := padding(key, version, body)
	body = body[:len(body)-trailing]
	return Body{Key: key, Version: version, Layout: schema.Request(key, version), Bytes: body, Start: PrefixSize + headerSize, Trailing: trailing}
}

// padding counts the needless bytes that librdkafka is known to append, and
// brokers to ignore: both come from writing an empty topic list as an int32.
func padding(key, version int16, body []byte) int {
	if len(body) < 4 || Int32(body) != 0 {
		return 0
	}
	switch {
	case kmsg.Key(key) == kmsg.ApiVersions && version == 0 && len(body) == 4:
		return 4
	case kmsg.Key(key) == kmsg.Metadata && isFlexible(key, version) && len(body) <= 8:
		if _, err := schema.Request(key, version).Check(body[:len(body)-3]); err == nil {
			return 3
		}
	}
	return 0
}

// ResponseBody returns the body of a response frame that has lost its length prefix.
func ResponseBody(frame []byte, headerSize int, key, version int16) Body {
	body := frame[headerSize:]
	// A broker refuses a version of ApiVersions in the only one sure to be read.
	if kmsg.Key(key) == kmsg.ApiVersions && bytes.HasPrefix(body, []byte{0, 35}) {
		if _, err := schema.Response(key, 0).Check(body); err == nil {
			version = 0
		}
	}
	return Body{Key: key, Version: version, Layout: schema.Response(key, version), Bytes: body, Start: PrefixSize + headerSize}
}

// Check verifies the body. A *schema.Error counts its offset from the start of
// the frame as it was on the wire.
func (b Body) Check() (schema.Summary, error) {
	if b.Layout == nil {
		if b.Key < 0 || b.Key > kafka.MaxKey {
			return schema.Summary{}, fmt.Errorf("API key %d is unknown", b.Key)
		}
		return schema.Summary{}, fmt.Errorf("version %d is unknown: the newest known is %d, from Kafka %s", b.Version, schema.APIs()[b.Key].MaxVersion, kafka.Release)
	}
	summary, err := b.Layout.Check(b.Bytes)
	if err != nil {
		err.Offset += b.Start + b.skimmedBefore(err.Offset)
		return summary, err
	}
	return summary, checkElements(summary)
}

// CheckRequest is Check as a broker does it: bytes that are left over after the
// last field are no error. They move from Bytes to Trailing.
func (b *Body) CheckRequest() error {
	_, err := b.checkRequest()
	return err
}

func (b *Body) checkRequest() (schema.Summary, error) {
	summary, err := b.Check()
	if err == nil || b.Layout == nil {
		return summary, err
	}
	_, problem := b.Layout.Check(b.Bytes)
	if problem == nil || problem.Field != "" {
		return summary, err
	}
	b.Trailing += len(b.Bytes) - problem.Offset
	b.Bytes = b.Bytes[:problem.Offset]
	return b.Check()
}

// Root returns a view of a body that has passed Check.
func (b Body) Root() schema.Value { return b.Layout.Root(b.Bytes) }

// skimmedBefore returns by how much skimming shortened the body up to offset.
func (b Body) skimmedBefore(offset int) (saved int) {
	if !b.Skimmed {
		return 0
	}
	var cursor schema.Cursor
	cursor.Reset(b.Layout)
	for rest := b.Bytes[:min(offset, len(b.Bytes))]; ; rest = rest[cursor.RecordsSize:] {
		n, stop := cursor.Advance(rest)
		rest = rest[n:]
		if stop != schema.AtRecords || cursor.RecordsSize > len(rest) {
			return saved
		}
		if cursor.RecordsSize > 0 {
			size := RecordsSize(rest[:cursor.RecordsSize], true)
			saved += size - cursor.RecordsSize
			if b.Layout.Flexible {
				saved += len(binary.AppendUvarint(nil, uint64(size)+1)) - cursor.PrefixSize
			}
		}
	}
}
