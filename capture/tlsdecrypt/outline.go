package tlsdecrypt

import (
	"slices"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

// outline reads what record headers show without keys: which bytes are
// application data, and how far the handshake has come.
type outline struct {
	sides [2]outlineSide
	// established is true once the client has finished its handshake, and
	// accepted once the server has sent more than alerts after that.
	established, accepted bool
	// blind is true once the capture has lost bytes, so that silence proves nothing.
	blind bool
	// alert is the first one that ended the connection, if any.
	alert *alert
}

type outlineSide struct {
	header [headerSize]byte
	have   int
	// remaining counts the bytes left of the current record, and content says what they are.
	remaining int64
	content   content
	// resyncing is true while record boundaries are unknown.
	resyncing bool
	// encrypted is true after ChangeCipherSpec.
	encrypted bool
	// blocked is true while the receiver lacks earlier bytes of this side.
	blocked bool
}

type content uint8

const (
	handshakeContent content = iota
	applicationContent
	// plainAlertContent is a level and a description.
	plainAlertContent
	encryptedAlertContent
)

// isAlertSize is true for an alert's two bytes in TLS 1.3, where the record's
// type is hidden. Java pads each record with 16 bytes.
func isAlertSize(size int) bool {
	const bare = 2 + 1 + tlskey.TagSize
	return size == bare || size == bare+16
}

// follow takes a side's next bytes, and counts the application data in them.
func (s *session) follow(from stream.Side, data []byte, at stream.Mark) (application int64) {
	side := &s.outline.sides[from]
	if side.resyncing && len(data) >= headerSize {
		_, isHeader := recordSize(data)
		side.resyncing = !isHeader
	}
	for len(data) > 0 && !side.resyncing {
		if side.remaining > 0 {
			n := min(side.remaining, int64(len(data)))
			side.remaining -= n
			if side.content == applicationContent {
				application += n
			}
			if a := s.outline.alert; side.content == encryptedAlertContent && a != nil && a.from == from {
				a.gather(data[:n])
			}
			if side.content == plainAlertContent && side.remaining == 0 {
				s.outline.noteAlert(&alert{from: from, code: data[n-1], readable: true, at: at.Time})
			}
			data = data[n:]
			continue
		}
		n := copy(side.header[side.have:], data)
		side.have += n
		data = data[n:]
		if side.have == headerSize {
			application += s.beginRecord(from, at)
		}
	}
	if s.outline.established {
		application += int64(len(data))
	}
	return application
}

// beginRecord reads a whole header, and returns its size if it is application data's.
func (s *session) beginRecord(from stream.Side, at stream.Mark) int64 {
	side := &s.outline.sides[from]
	side.have = 0
	size, ok := recordSize(side.header[:])
	if !ok {
		side.resyncing = true
		return 0
	}
	side.remaining = int64(size)
	side.content = s.classifyRecord(from, side.header[0], size)
	switch side.content {
	case encryptedAlertContent:
		s.outline.noteAlert(&alert{from: from, at: at.Time, record: slices.Clone(side.header[:])})
	case applicationContent:
		s.outline.accepted = s.outline.accepted || from != s.note.Client
		return headerSize
	}
	return 0
}

func (s *session) classifyRecord(from stream.Side, kind byte, size int) content {
	o := &s.outline
	side := &o.sides[from]
	fromClient := from == s.note.Client
	hidesTypes := s.note.Version == "" || s.note.Version == tls13Name
	switch {
	case kind == recordAlert && size == 2:
		return plainAlertContent
	case kind == recordAlert, kind == recordData && hidesTypes && isAlertSize(size):
		return encryptedAlertContent
	case kind == recordChangeCipher:
		side.encrypted = true
		if !hidesTypes && o.sides[from.Other()].encrypted {
			o.established = true
			o.accepted = true
		}
	case kind != recordData:
	case o.established:
		return applicationContent
	case !hidesTypes:
		o.established = true
		o.accepted = true
		return applicationContent
	case fromClient:
		// This is its Finished. The server's records before it are all handshake.
		o.established = true
	}
	return handshakeContent
}

// skip takes a gap, of unknown size if 0, and counts the application data in it.
func (o *outline) skip(from stream.Side, size int64, cause stream.Cause) (application int64) {
	side := &o.sides[from]
	if cause == stream.NetworkLoss {
		side.blocked = true
	} else {
		o.blind = true
	}
	if size > 0 && size <= side.remaining {
		side.remaining -= size
		if side.content != applicationContent {
			return 0
		}
		return size
	}
	side.remaining = 0
	side.have = 0
	side.resyncing = true
	if !o.established {
		return 0
	}
	return size
}

// count passes on the size of application data that will not be decrypted. While
// that is still open, the sizes are kept.
func (s *session) count(from stream.Side, size int64, at stream.Mark) {
	const maxUncounted = 1 << 10
	if size == 0 || s.outline.sides[from].blocked {
		return
	}
	s.outline.sides[from.Other()].blocked = false
	switch {
	case s.state == opaque:
		s.next.Note(stream.Note{Encrypted: stream.Encrypted{From: from, Bytes: size}}, at)
	case !s.note.Decrypted && len(s.uncounted) < maxUncounted:
		s.uncounted = append(s.uncounted, call{from: from, size: size, at: at})
	}
}
