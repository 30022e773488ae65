package wire

import (
	"encoding/binary"

	"kafkatap/internal/kafka/schema"
)

// Skimmer copies a body as it streams by, leaving out the records.
//
// The copy still follows the body's layout, but each records field that was
// not empty holds a digest: its size on the wire as an int32, then the first
// BatchHeaderSize bytes of each batch. Batches and RecordsSize read digests.
type Skimmer struct {
	cursor   schema.Cursor
	flexible bool
	// verbatim is set once there is nothing more to leave out.
	verbatim bool
	// bodyLeft and recordsLeft count input bytes still to come.
	bodyLeft, recordsLeft int
	// digestAt is where the current digest begins in the copy.
	digestAt int
	// headerHave bytes of the current batch are copied, out of headerWant.
	// The skip bytes after them are left out.
	headerHave, headerWant, skip int
}

const digestPrefixSize = 4

// Reset starts on a body of size bytes.
func (s *Skimmer) Reset(l *schema.Layout, size int) {
	*s = Skimmer{cursor: s.cursor, flexible: l.Flexible, bodyLeft: size}
	s.cursor.Reset(l)
}

// Append adds what is kept of the body's next bytes to the copy.
func (s *Skimmer) Append(kept, data []byte) []byte {
	for len(data) > 0 && !s.verbatim {
		var n int
		if s.recordsLeft > 0 {
			kept, n = s.appendRecords(kept, data)
		} else {
			kept, n = s.appendFields(kept, data)
		}
		data = data[n:]
		s.bodyLeft -= n
	}
	return append(kept, data...)
}

func (s *Skimmer) appendFields(kept, data []byte) ([]byte, int) {
	n, stop := s.cursor.Advance(data)
	kept = append(kept, data[:n]...)
	size := s.cursor.RecordsSize
	switch {
	case stop == schema.NeedMore, stop == schema.AtRecords && size == 0:
	case stop != schema.AtRecords || size > s.bodyLeft-n:
		s.verbatim = true
	default:
		// The digest's length is not known yet, so it gets the widest form.
		kept = append(kept[:len(kept)-s.cursor.PrefixSize], 0, 0, 0, 0)
		if s.flexible {
			kept = append(kept, 0)
		}
		s.digestAt = len(kept)
		s.recordsLeft = size
		s.headerHave = 0
		s.headerWant = BatchPrefixSize
		s.skip = 0
		kept = binary.BigEndian.AppendUint32(kept, uint32(size))
	}
	return kept, n
}

func (s *Skimmer) appendRecords(kept, data []byte) ([]byte, int) {
	n := min(len(data), s.recordsLeft)
	if s.headerHave < s.headerWant {
		n = min(n, s.headerWant-s.headerHave)
		kept = append(kept, data[:n]...)
		s.headerHave += n
	} else {
		n = min(n, s.skip)
		s.skip -= n
	}
	s.recordsLeft -= n
	switch {
	case s.recordsLeft == 0:
		s.finishDigest(kept)
	case s.headerHave < s.headerWant, s.skip > 0:
	case s.headerWant > BatchPrefixSize:
		s.headerHave = 0
		s.headerWant = BatchPrefixSize
	default:
		s.skip = s.recordsLeft
		if size, ok := wholeBatchSize(kept[len(kept)-BatchPrefixSize:], BatchPrefixSize+s.recordsLeft); ok {
			s.headerWant = min(size, BatchHeaderSize)
			s.skip = size - s.headerWant
		}
	}
	return kept, n
}

func (s *Skimmer) finishDigest(kept []byte) {
	size := uint32(len(kept) - s.digestAt)
	if !s.flexible {
		binary.BigEndian.PutUint32(kept[s.digestAt-4:], size)
		return
	}
	size++
	for i := range binary.MaxVarintLen32 {
		kept[s.digestAt-binary.MaxVarintLen32+i] = byte(size>>(7*i)) | 0x80
	}
	kept[s.digestAt-1] &^= 0x80
}
