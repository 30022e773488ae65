package gate

import (
	"bytes"
	"encoding/binary"

	"kafkatap/internal/capfile/tlskey"
)

const (
	// dataPrefix begins every record of application data in TLS 1.2 and 1.3.
	dataPrefix = "\x17\x03\x03"
	headerSize = 5
	// handshakeRecord is a record's type.
	handshakeRecord = 0x16
	maxRecord       = headerSize + 1<<14 + 2048
	// handshakeRecords is more than a handshake has that look like application data.
	handshakeRecords = 8
)

// sampler keeps records of one direction, on which keys are tried.
type sampler struct {
	// pending is the bytes that are not yet part of a whole record.
	pending []byte
	// Both are kept because the keys may be updated between them.
	first, latest []byte
	count         uint64
}

// add reports whether data completed a record.
func (s *sampler) add(data []byte) bool {
	before := s.count
	rest := append(s.pending, data...)
	for {
		start := bytes.Index(rest, []byte(dataPrefix))
		if start < 0 {
			rest = rest[max(len(rest)-len(dataPrefix)+1, 0):]
			break
		}
		rest = rest[start:]
		if len(rest) < headerSize {
			break
		}
		size := headerSize + int(binary.BigEndian.Uint16(rest[3:]))
		if size > maxRecord || size < headerSize+tlskey.TagSize {
			rest = rest[1:]
			continue
		}
		if len(rest) < size {
			break
		}
		s.keep(rest[:size])
		rest = rest[size:]
	}
	s.pending = append(s.pending[:0], rest...)
	return s.count > before
}

func (s *sampler) keep(record []byte) {
	if s.first == nil {
		s.first = bytes.Clone(record)
	}
	s.latest = append(s.latest[:0], record...)
	s.count++
}

// opens reports whether a key is this direction's. Only if fromStart does the
// count of records say what their numbers are.
func (s *sampler) opens(key *tlskey.Key, room []byte, fromStart bool) bool {
	if fromStart {
		seq, ok := key.Find(room, s.latest, s.count-min(s.count, handshakeRecords), s.count+1)
		if !ok {
			return false
		}
		// Go keeps the passing keys of a TLS 1.3 handshake where the lasting ones will be.
		kind, _, _ := key.Open(room, s.latest, seq)
		return kind != handshakeRecord
	}
	_, first := key.Locate(room, s.first)
	_, latest := key.Locate(room, s.latest)
	return first || latest
}
