package tlsdecrypt

import (
	"cmp"

	"kafkatap/decode/stream"
)

const (
	// maxFailures is more records than any handshake has. When that many fail
	// before one opens, the secrets are wrong.
	maxFailures  = 32
	wrongSecrets = "the key log's secrets for it do not decrypt it"

	// After a loss the record number is found by trial. maxLost bounds the loss
	// that is searched across. searchEffort bounds the bytes that are decrypted
	// in vain, about 0.1 s of work; each byte received earns effortPerByte back.
	maxLost       = 16 << 20
	searchEffort  = 256 << 20
	effortPerByte = 16
	trialOverhead = 256
)

// direction is what one side of a session sends.
type direction struct {
	framer
	// message is the plaintext handshake that is not yet dealt with.
	message []byte

	// keys is the current key, and those known to follow. The change from one
	// to the next is noticed by trial, so it may itself be lost.
	keys []*key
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
	is12 := d.keys[0].secret == nil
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
	kind, plain, ok := d.open(room[:], record)
	if !ok {
		s.lose(from, int64(len(record)), stream.PacketLoss, at)
		s.failures++
		if s.failures == maxFailures && !s.note.Decrypted {
			s.stopDecrypting(wrongSecrets, at)
		}
		return
	}
	s.note.Decrypted = true
	s.announce(at)
	if !d.flowing && !d.keys[0].handshake {
		// A loss within the handshake costs no data. TLS 1.2's record 0 is Finished.
		d.flowing = true
		if d.skippedEarlyData || d.seq > 2 || d.seq == 2 && !is12 {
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

// open tries the record numbers and keys that a record may have.
func (d *direction) open(room, record []byte) (kind byte, plain []byte, ok bool) {
	d.effort = min(d.effort+effortPerByte*len(record), searchEffort)
	for missed := range uint64(d.lost/leastRecord) + 1 {
		if kind, plain, ok = d.keys[0].open(room, record, d.seq+missed); ok {
			d.seq += missed + 1
			return kind, plain, true
		}
		if d.hasNextKey() {
			if kind, plain, ok = d.keys[1].open(room, record, missed); ok {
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
	if len(d.keys) == 1 && d.keys[0].secret != nil {
		if next, err := d.keys[0].updated(); err == nil {
			d.keys = append(d.keys, next)
		}
	}
	return len(d.keys) > 1
}
