package hexdump

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// Hint says what a response without its request answers.
type Hint struct{ Key, Version event.Opt[int16] }

// Exchanges finds the frames in the pieces, and pairs them. A lone response has
// a Partial request of no size. The notes tell what was guessed or missing.
func Exchanges(pieces [][]byte, hint Hint) (exchanges []*decode.Exchange, notes []string, err error) {
	p := pairing{hint: hint, conn: &decode.Conn{}, waiting: map[int32]*decode.Exchange{}}
	for i := range pieces {
		pieces[i] = tcpPayload(pieces[i])
	}
	if joined := slices.Concat(pieces...); isWholeFrames(joined) {
		pieces = [][]byte{joined}
	}
	for _, piece := range pieces {
		for len(piece) > 0 && err == nil {
			var frame []byte
			frame, piece = p.cut(piece)
			err = p.add(frame)
		}
	}
	return p.exchanges, p.notes, err
}

// tcpPayload drops the headers of a whole packet, whatever its link type.
func tcpPayload(piece []byte) []byte {
	const longestLinkHeader, tcp, tcpHeaderSize = 24, 6, 20
	for at := 0; at <= longestLinkHeader && at+40 <= len(piece) && !isWholeFrames(piece); at++ {
		ip := piece[at:]
		headerSize := 0
		switch {
		case ip[0]>>4 == 4 && ip[9] == tcp && int(binary.BigEndian.Uint16(ip[2:])) == len(ip):
			headerSize = int(ip[0]&15) * 4
		case ip[0]>>4 == 6 && ip[6] == tcp && int(binary.BigEndian.Uint16(ip[4:])) == len(ip)-40:
			headerSize = 40
		}
		if headerSize > 0 && headerSize+tcpHeaderSize <= len(ip) {
			return ip[min(headerSize+int(ip[headerSize+12]>>4)*4, len(ip)):]
		}
	}
	return piece
}

const smallestFrame = 4

func isWholeFrames(data []byte) bool {
	for r := (schema.Reader{Rest: data}); len(r.Rest) > 0; {
		if len(r.Span(r.Length())) < smallestFrame {
			return false
		}
	}
	return true
}

type pairing struct {
	hint      Hint
	conn      *decode.Conn
	waiting   map[int32]*decode.Exchange
	exchanges []*decode.Exchange
	notes     []string
}

// cut returns the first frame, whether or not it has a length prefix.
func (p *pairing) cut(data []byte) (frame, rest []byte) {
	if len(data) < wire.PrefixSize+smallestFrame {
		return data, nil
	}
	size := int(wire.Int32(data))
	content := data[wire.PrefixSize:]
	switch fits := size >= smallestFrame && size <= len(content); {
	case fits && p.decodes(content[:size]):
		return content[:size], content[size:]
	case p.decodes(data), size < smallestFrame:
		return data, nil
	case fits:
		return content[:size], content[size:]
	case !isRequest(content) && isRequest(data):
		return data, nil
	}
	p.notes = append(p.notes, fmt.Sprintf("a frame's length says %d bytes, but only %d follow it", size, len(content)))
	return content, nil
}

func (p *pairing) decodes(frame []byte) bool {
	x := p.waiting[wire.Int32(frame)]
	return isWholeRequest(frame) || x != nil && isResponse(frame, x.APIKey, x.APIVersion) || len(p.hintedVersions(frame)) > 0
}

func isRequest(frame []byte) bool {
	h, ok := wire.ParseRequestHeader(frame)
	return ok && schema.Request(h.Key, 0) != nil && h.Version >= 0 && schema.IsText(h.ClientID) &&
		(len(h.ClientID) > 0 || isWholeRequest(frame))
}

func isWholeRequest(frame []byte) bool {
	h, ok := wire.ParseRequestHeader(frame)
	if !ok {
		return false
	}
	_, err := wire.RequestBody(frame, h.Size, h.Key, h.Version).Check()
	return err == nil
}

func isResponse(frame []byte, key, version int16) bool {
	size, ok := wire.ResponseHeaderSize(frame, key, version)
	_, err := wire.ResponseBody(frame, size, key, version).Check()
	return ok && err == nil
}

// hintedVersions lists those that the hint allows and a response fits.
func (p *pairing) hintedVersions(frame []byte) (versions []int16) {
	for v := int16(0); p.hint.Key.Known && schema.Response(p.hint.Key.Value, v) != nil; v++ {
		if (!p.hint.Version.Known || p.hint.Version.Is(v)) && isResponse(frame, p.hint.Key.Value, v) {
			versions = append(versions, v)
		}
	}
	return versions
}

func (p *pairing) add(raw []byte) error {
	if len(raw) < smallestFrame {
		return fmt.Errorf("%d bytes are too few for a Kafka frame", len(raw))
	}
	frame := decode.Frame{Size: wire.PrefixSize + len(raw), Raw: raw}
	h, _ := wire.ParseRequestHeader(raw)
	x := p.waiting[wire.Int32(raw)]
	versions := p.hintedVersions(raw)
	switch {
	case x != nil && (isResponse(raw, x.APIKey, x.APIVersion) || !isWholeRequest(raw)):
		delete(p.waiting, x.CorrelationID)
	case len(versions) == 0 && isRequest(raw):
		frame.HeaderSize = h.Size
		x = &decode.Exchange{Conn: p.conn, Outcome: decode.Unanswered, APIKey: h.Key, APIVersion: h.Version, CorrelationID: h.CorrelationID, ClientID: string(h.ClientID), Request: frame}
		p.exchanges = append(p.exchanges, x)
		p.waiting[h.CorrelationID] = x
		if !wire.ExpectsResponse(h.Key, h.Version, raw[h.Size:]) {
			x.Outcome = decode.NoResponseExpected
		}
		return nil
	case !p.hint.Key.Known:
		return errors.New("a frame is not a request: if it is a response, put its request before it, or name its API with --api")
	case len(versions) == 0 && !p.hint.Version.Known:
		return fmt.Errorf("a frame fits no version of the %s response: give --api-version to see where it stops fitting", kafka.APIName(p.hint.Key.Value))
	default:
		version := slices.Max(append(versions, p.hint.Version.Value))
		if len(versions) > 1 {
			p.notes = append(p.notes, fmt.Sprintf("a response fits versions %v, and is shown as the last; choose with --api-version", versions))
		}
		x = &decode.Exchange{Conn: p.conn, APIKey: p.hint.Key.Value, APIVersion: version, CorrelationID: wire.Int32(raw), Request: decode.Frame{Partial: true}}
		p.exchanges = append(p.exchanges, x)
	}
	frame.HeaderSize, _ = wire.ResponseHeaderSize(raw, x.APIKey, x.APIVersion)
	x.Outcome = decode.Answered
	x.Response = frame
	return nil
}
