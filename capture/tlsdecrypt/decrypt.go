package tlsdecrypt

import (
	"cmp"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

const (
	// maxFailures is more records than any handshake has. When that many fail
	// before one opens, the secrets are wrong.
	maxFailures  = 32
	wrongSecrets = "the key log's secrets for it do not decrypt it"

	// After a loss, ChaCha20's record number is found by trial. maxLost bounds the loss
	// that is searched across. searchEffort bounds the bytes that are decrypted
	// in vain, about 0.1 s of work; each byte received earns effortPerByte back.
	maxLost       = 16 << 20
	searchEffort  = 256 << 20
	effortPerByte = 16
	trialOverhead = 256
)

// epochKey is a key, and whether it protects only the handshake of TLS 1.3.
type epochKey struct {
	*tlskey.Key
	handshake bool
}

// direction is what one side of a session sends.
type direction struct {
	framer
	// message is the plaintext handshake that is not yet dealt with.
	message []byte

	// keys is the current key, and those known to follow. The change from one
	// to the next is noticed by trial, so it may itself be lost. It is empty
	// until one of the session's candidates has opened a record.
	keys []epochKey
	seq  uint64
	// encrypted is true after TLS 1.2's ChangeCipherSpec, and flowing once
	// the key for application data has opened a record.
	encrypted, flowing bool
	skippedEarlyData   bool

	// lost counts the bytes since the last record that opened, for cause.
	lost     int64
	cause    stream.Cause
	reported bool
	effort   int
}

func (s *session) decrypt(from stream.Side, record []byte, at stream.Mark) {
	d := &s.sides[from]
	is12 := s.note.Version != tls13Name
	if record[0] == recordChangeCipher {
		s.findTicket(d.message)
		d.encrypted = is12
		d.message = nil
		return
	}
	if record[0] != recordData && !d.encrypted {
		if is12 && from != s.note.Client && record[0] == recordHandshake && len(d.message) < maxHello {
			d.message = append(d.message, record[headerSize:]...)
		}
		return
	}
	room := buffers.Get().(*recordBuffer)
	defer buffers.Put(room)
	if len(d.keys) == 0 && record[0] == recordHandshake {
		return // TLS 1.2's Finished is not worth a search
	}
	kind, plain, ok := s.open(from, room[:], record)
	if !ok {
		s.lose(from, int64(len(record)), stream.PacketLoss, at)
		s.failures++
		if s.failures == maxFailures && !s.note.Decrypted {
			s.stopDecrypting(wrongSecrets, at)
		}
		return
	}
	is12 = !d.keys[0].IsTLS13()
	s.note.Decrypted = true
	s.announce(at)
	if !d.flowing && !d.keys[0].handshake {
		// A loss within the handshake costs no data. TLS 1.2's record 0 is Finished.
		d.flowing = true
		missed := d.skippedEarlyData || d.seq > 2 || d.seq == 2 && !is12
		if missed && !s.note.JoinedLate {
			s.reportLoss(from, at)
		}
	}
	d.encrypted = is12
	d.resyncing = false
	d.lost = 0
	d.cause = ""
	d.reported = false
	if kind == recordAlert && len(plain) == 2 {
		s.outline.noteAlert(&alert{from: from, code: plain[1], readable: true, at: at.Time})
	}
	if kind == recordData && len(plain) > 0 {
		s.next.Data(from, plain, at)
	}
}

// lose notes bytes that could not be decrypted.
func (s *session) lose(from stream.Side, size int64, cause stream.Cause, at stream.Mark) {
	d := &s.sides[from]
	d.lost = min(d.lost+min(size, maxLost), maxLost)
	d.cause = cmp.Or(d.cause, cause)
	if d.flowing {
		s.reportLoss(from, at)
	}
}

// reportLoss gives no size, because padding and record types are encrypted.
func (s *session) reportLoss(from stream.Side, at stream.Mark) {
	if d := &s.sides[from]; !d.reported {
		d.reported = true
		s.next.Gap(from, 0, cmp.Or(d.cause, stream.PacketLoss), at)
	}
}

func (s *session) open(from stream.Side, room, record []byte) (kind byte, plain []byte, ok bool) {
	d := &s.sides[from]
	hasKey := len(d.keys) > 0 || s.adoptKey(from, room, record)
	switch {
	case !hasKey:
		return 0, nil, false
	case d.keys[0].CanLocate():
		return d.openByTag(room, record)
	}
	return d.openByTrial(room, record)
}

// openByTag lets a record that is not the expected one say which it is.
func (d *direction) openByTag(room, record []byte) (kind byte, plain []byte, ok bool) {
	kind, plain, ok = d.keys[0].Open(room, record, d.seq)
	if ok {
		d.seq++
		return kind, plain, true
	}
	d.hasNextKey()
	for i, key := range d.keys {
		seq, located := key.Locate(room, record)
		// A number that has passed is a replay, which the receiver refuses too.
		if located && (i > 0 || seq > d.seq) {
			d.keys = d.keys[i:]
			d.seq = seq + 1
			return key.Open(room, record, seq)
		}
	}
	return 0, nil, false
}

// openByTrial tries the record numbers and keys that a record may have.
func (d *direction) openByTrial(room, record []byte) (kind byte, plain []byte, ok bool) {
	d.effort = min(d.effort+effortPerByte*len(record), searchEffort)
	for missed := range uint64(d.lost/leastRecord) + 1 {
		if kind, plain, ok = d.keys[0].Open(room, record, d.seq+missed); ok {
			d.seq += missed + 1
			return kind, plain, true
		}
		if d.hasNextKey() {
			if kind, plain, ok = d.keys[1].Open(room, record, missed); ok {
				d.keys = d.keys[1:]
				d.seq = missed + 1
				return kind, plain, true
			}
		}
		cost := len(d.keys) * (len(record) + trialOverhead)
		if d.effort < cost {
			break
		}
		d.effort -= cost
	}
	return 0, nil, false
}

func (d *direction) hasNextKey() bool {
	if len(d.keys) == 1 && d.keys[0].IsTLS13() {
		if next, err := d.keys[0].Updated(); err == nil {
			d.keys = append(d.keys, epochKey{Key: next})
		}
	}
	return len(d.keys) > 1
}
