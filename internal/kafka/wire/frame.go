package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The frames in this file begin with their length prefix.

const (
	// PrefixSize is the size of the length that begins every frame.
	PrefixSize = 4
	// ResponseHeadSize covers a response's length and correlation id.
	ResponseHeadSize = PrefixSize + 4

	// A first byte of 0x10 or more is TLS, HTTP or other text.
	maxFrameSize = 1<<28 - 1
)

// MayStartFrame reports whether a frame can begin with this byte.
func MayStartFrame(first byte) bool { return first <= maxFrameSize>>24 }

// Size returns the length that starts a frame: the number of bytes after it.
func Size(frame []byte) int { return int(Int32(frame)) }

// SetSize writes the length at the start of a frame.
func SetSize(frame []byte, size int) { binary.BigEndian.PutUint32(frame, uint32(size)) }

// CorrelationID returns the correlation id of a response frame.
func CorrelationID(frame []byte) int32 { return Int32(frame[PrefixSize:]) }

// EncodeRequest returns req as a frame.
func EncodeRequest(req kmsg.Request, correlationID int32, clientID string) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, req, correlationID)
}

// DecodeRequest decodes a whole frame, which the result aliases.
func DecodeRequest(frame []byte) (kmsg.Request, error) {
	content := frame[min(PrefixSize, len(frame)):]
	header, ok := ParseRequestHeader(content)
	req := kmsg.RequestForKey(header.Key)
	if !ok || req == nil || header.Version < 0 || header.Version > req.MaxVersion() {
		return nil, errors.New("not a request of a known API and version")
	}
	req.SetVersion(header.Version)
	return req, req.ReadFrom(content[header.Size:])
}

// EncodeResponse returns resp as a frame.
func EncodeResponse(resp kmsg.Response, correlationID int32) []byte {
	frame := binary.BigEndian.AppendUint32(make([]byte, PrefixSize, 64), uint32(correlationID))
	if responseHeaderHasTags(resp.Key(), resp.GetVersion()) {
		frame = append(frame, 0)
	}
	frame = resp.AppendTo(frame)
	SetSize(frame, len(frame)-PrefixSize)
	return frame
}

// DecodeResponse decodes a whole frame into resp, whose version must be set.
// resp aliases the frame.
func DecodeResponse(frame []byte, resp kmsg.Response) error {
	content := frame[min(PrefixSize, len(frame)):]
	headerSize, ok := ResponseHeaderSize(content, resp.Key(), resp.GetVersion())
	if !ok {
		return errors.New("the response ends inside its header")
	}
	return resp.ReadFrom(content[headerSize:])
}

// ErrNotKafka is ReadResponse's error for bytes that cannot be a response.
var ErrNotKafka = errors.New("the answer is not Kafka's protocol")

// ReadResponse reads one whole frame. Memory grows with the bytes that arrive,
// not with the size that they claim.
func ReadResponse(r io.Reader) ([]byte, error) {
	var head [PrefixSize]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := Size(head[:])
	if size < ResponseHeadSize-PrefixSize || size > maxFrameSize {
		const tlsAlert, tlsHandshake = 0x15, 0x16
		if head[0] == tlsAlert || head[0] == tlsHandshake {
			return nil, fmt.Errorf("%w but TLS: give the TLS settings with Config.BrokerTLS", ErrNotKafka)
		}
		return nil, fmt.Errorf("%w (it starts %q): check the port", ErrNotKafka, head)
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && len(body) < size {
		err = io.ErrUnexpectedEOF
	}
	return append(head[:], body...), err
}

// HungUp reports whether err means that the peer closed the connection.
func HungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// RequestCost is Body.Cost for a whole frame.
func RequestCost(frame []byte) int {
	content := frame[min(PrefixSize, len(frame)):]
	header, ok := ParseRequestHeader(content)
	if !ok {
		return 0
	}
	return RequestBody(content, header.Size, header.Key, header.Version).Cost()
}

// ResponseCost is Body.Cost for a whole frame.
func ResponseCost(frame []byte, key, version int16) int {
	content := frame[min(PrefixSize, len(frame)):]
	headerSize, ok := ResponseHeaderSize(content, key, version)
	if !ok {
		return 0
	}
	return ResponseBody(content, headerSize, key, version).Cost()
}
