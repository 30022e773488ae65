package tlsdecrypt

import (
	"bytes"
	"encoding/binary"
	"sync"

	"kafkatap/internal/capfile/tlskey"
)

const (
	recordChangeCipher = 20
	recordAlert        = 21
	recordHandshake    = 22
	recordData         = 23

	headerSize = 5
	maxRecord  = 1<<14 + 2048
	// leastRecord is the shortest encrypted record on the wire.
	leastRecord = headerSize + tlskey.TagSize
	// dataPrefix begins every record of application data in TLS 1.2 and 1.3.
	dataPrefix = "\x17\x03\x03"
)

// recordSize reads a record's header.
func recordSize(header []byte) (size int, ok bool) {
	size = int(binary.BigEndian.Uint16(header[3:]))
	return size, header[0] >= recordChangeCipher && header[0] <= recordData &&
		header[1] == 3 && header[2] <= 4 && size > 0 && size <= maxRecord
}

type recordBuffer [headerSize + maxRecord]byte

// buffers are borrowed for one record at a time, so idle connections hold none.
var buffers = sync.Pool{New: func() any { return new(recordBuffer) }}

// framer cuts one direction into records.
type framer struct {
	// partial holds the first have bytes of a record that spans segments.
	partial *recordBuffer
	have    int
	// skipping counts the bytes left of a record that has a hole in it.
	skipping int64
	// resyncing says that record boundaries are unknown.
	resyncing bool
}

// next returns the first whole record, if there is one, and the rest of data.
// It also says how many bytes it had to skip. The record is valid until
// the next call of next or release.
func (f *framer) next(data []byte) (record, rest []byte, passed int) {
	if f.skipping > 0 {
		passed = int(min(f.skipping, int64(len(data))))
		f.skipping -= int64(passed)
		return nil, data[passed:], passed
	}
	if f.have == 0 {
		if f.resyncing {
			passed = bytes.IndexByte(data, dataPrefix[0])
			if passed < 0 {
				return nil, nil, len(data)
			}
			data = data[passed:]
		}
		if len(data) >= headerSize {
			size, ok := f.accepts(data)
			if !ok {
				f.resyncing = true
				return nil, data[1:], passed + 1
			}
			if size <= len(data) {
				return data[:size], data[size:], passed
			}
		}
	}
	data = f.gather(data, headerSize)
	if f.have < headerSize {
		return nil, nil, passed
	}
	size, ok := f.accepts(f.partial[:])
	if !ok {
		f.resyncing = true
		f.have = copy(f.partial[:], f.partial[1:headerSize])
		if bytes.IndexByte(f.partial[:f.have], dataPrefix[0]) < 0 {
			passed += f.have
			f.have = 0
		}
		return nil, data, passed + 1
	}
	data = f.gather(data, size)
	if f.have < size {
		return nil, nil, passed
	}
	f.have = 0
	return f.partial[:size], data, passed
}

// accepts returns the size of a record with its header.
func (f *framer) accepts(header []byte) (int, bool) {
	size, ok := recordSize(header)
	return headerSize + size, ok && (!f.resyncing || string(header[:3]) == dataPrefix)
}

func (f *framer) gather(data []byte, size int) (rest []byte) {
	if f.partial == nil {
		f.partial = buffers.Get().(*recordBuffer)
	}
	n := copy(f.partial[f.have:max(size, f.have)], data)
	f.have += n
	return data[n:]
}

// release gives back the buffer, unless a record is under way.
func (f *framer) release() {
	if f.partial != nil && f.have == 0 {
		buffers.Put(f.partial)
		f.partial = nil
	}
}

// lose takes a hole, of unknown size if 0, and returns the bytes that it makes useless.
func (f *framer) lose(size int64) (discarded int) {
	if f.have >= headerSize {
		whole, _ := f.accepts(f.partial[:])
		f.skipping = int64(whole - f.have)
	}
	if size > 0 && size <= f.skipping {
		f.skipping -= size
	} else {
		f.skipping = 0
		f.resyncing = true
	}
	discarded = f.have
	f.have = 0
	f.release()
	return discarded
}
