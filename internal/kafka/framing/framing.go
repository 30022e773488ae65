// Package framing reads and writes the outside of Kafka frames, for the proxy
// and its hooks. They cannot use package decode: forwarding must not depend on
// what observes it. kmsg parses no headers.
package framing

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// SizeLen is the length of the size that starts every frame.
	SizeLen = 4
	// ResponseHeadLen covers a response's size and correlation id.
	ResponseHeadLen = 8

	// A first byte of 0x10 or more is TLS, HTTP or other text.
	maxSize        = 1<<28 - 1
	minRequestSize = 10
	// Versions from 32 up are printable characters: a SASL token.
	maxVersion = 31
	// These bound how much of a Produce is read in search of its acks.
	maxHeaderTags  = 16
	maxProduceHead = 128 << 10
)

// Verdict is what the first bytes of a client's frame amount to.
type Verdict uint8

// The verdicts.
const (
	// Short means that more bytes are needed.
	Short Verdict = iota
	// IsRequest is a Kafka request.
	IsRequest
	// IsToken is a frame that is no request, such as a raw SASL token.
	IsToken
	// Foreign is not framed as Kafka is.
	Foreign
)

// Request is the start of a request.
type Request struct {
	// Len counts the whole frame. It is valid for tokens too.
	Len           int
	Key, Version  int16
	CorrelationID int32
	// ClientID aliases the input.
	ClientID []byte
	// Answered is false for a Produce with acks=0.
	Answered bool
}

// MayStartFrame reports whether a frame can begin with this byte.
func MayStartFrame(first byte) bool { return first <= maxSize>>24 }

// ParseRequest reads the start of a frame from a client. It never says Short
// of a whole frame.
func ParseRequest(b []byte) (Request, Verdict) {
	if len(b) > 0 && !MayStartFrame(b[0]) {
		return Request{}, Foreign
	}
	if len(b) < SizeLen {
		return Request{}, Short
	}
	size := int(binary.BigEndian.Uint32(b))
	req := Request{Len: SizeLen + size, Answered: true}
	if size < minRequestSize {
		return req, IsToken
	}
	b = b[:min(len(b), req.Len)]
	r := kbin.Reader{Src: b[SizeLen:]}
	req.Key = r.Int16()
	req.Version = r.Int16()
	if req.Key < 0 || req.Version < 0 || req.Version > maxVersion {
		return req, IsToken
	}
	req.CorrelationID = r.Int32()
	idLen := int(r.Int16())
	if idLen < -1 || idLen > size-minRequestSize {
		return req, IsToken
	}
	req.ClientID = r.Span(max(idLen, 0))
	if !r.Ok() {
		return req, Short
	}
	if req.Key == int16(kmsg.Produce) {
		acks := produceAcks(&r, req.Version)
		if !r.Ok() && len(b) < min(req.Len, maxProduceHead) {
			return req, Short
		}
		req.Answered = !r.Ok() || acks != 0
	}
	return req, IsRequest
}

func produceAcks(r *kbin.Reader, version int16) int16 {
	switch {
	case version >= 9:
		tags := r.Uvarint()
		if tags > maxHeaderTags {
			return -1
		}
		for range tags {
			skipTag(r)
		}
		r.Span(max(int(r.Uvarint())-1, 0))
	case version >= 3:
		r.Span(max(int(r.Int16()), 0))
	}
	return r.Int16()
}

// SkipTags passes over a section of tagged fields.
func SkipTags(r *kbin.Reader) {
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		skipTag(r)
	}
}

func skipTag(r *kbin.Reader) {
	r.Uvarint()
	r.Span(int(r.Uvarint()))
}

// Size returns the size that starts a frame: the number of bytes after it.
func Size(frame []byte) int { return int(int32(binary.BigEndian.Uint32(frame))) }

// CorrelationID returns the correlation id of a response frame.
func CorrelationID(frame []byte) int32 { return int32(binary.BigEndian.Uint32(frame[SizeLen:])) }

// SetSize writes the size at the start of a frame.
func SetSize(frame []byte, size int) { binary.BigEndian.PutUint32(frame, uint32(size)) }

// EncodeRequest returns req as a frame.
func EncodeRequest(req kmsg.Request, correlationID int32, clientID string) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, req, correlationID)
}

// DecodeRequest decodes a whole frame, which the result aliases.
func DecodeRequest(frame []byte) (kmsg.Request, error) {
	head, verdict := ParseRequest(frame)
	req := kmsg.RequestForKey(head.Key)
	if verdict != IsRequest || req == nil || head.Version > req.MaxVersion() {
		return nil, errors.New("not a request of a known API and version")
	}
	req.SetVersion(head.Version)
	r := kbin.Reader{Src: frame[SizeLen+minRequestSize+len(head.ClientID):]}
	if req.IsFlexible() {
		SkipTags(&r)
	}
	return req, errors.Join(r.Complete(), req.ReadFrom(r.Src))
}

func hasHeaderTags(resp kmsg.Response) bool {
	return resp.IsFlexible() && resp.Key() != int16(kmsg.ApiVersions)
}

// EncodeResponse returns resp as a frame.
func EncodeResponse(resp kmsg.Response, correlationID int32) []byte {
	frame := kbin.AppendInt32(make([]byte, SizeLen, 64), correlationID)
	if hasHeaderTags(resp) {
		frame = append(frame, 0)
	}
	frame = resp.AppendTo(frame)
	SetSize(frame, len(frame)-SizeLen)
	return frame
}

// DecodeResponse decodes a whole frame into resp, whose version must be set.
// resp aliases the frame.
func DecodeResponse(frame []byte, resp kmsg.Response) error {
	r := kbin.Reader{Src: frame}
	r.Span(ResponseHeadLen)
	if hasHeaderTags(resp) {
		SkipTags(&r)
	}
	return errors.Join(r.Complete(), resp.ReadFrom(r.Src))
}

// ErrNotKafka is what ReadResponse says of bytes that cannot be a response.
var ErrNotKafka = errors.New("the answer is not Kafka's protocol")

// ReadResponse reads one whole frame. Memory grows with the bytes that arrive,
// not with the size that they claim.
func ReadResponse(r io.Reader) ([]byte, error) {
	var head [SizeLen]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := Size(head[:])
	if size < ResponseHeadLen-SizeLen || size > maxSize {
		const tlsAlert, tlsHandshake = 0x15, 0x16
		if head[0] == tlsAlert || head[0] == tlsHandshake {
			return nil, fmt.Errorf("%w but TLS: give the TLS settings with --command-config", ErrNotKafka)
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
