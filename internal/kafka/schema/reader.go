package schema

import "encoding/binary"

// Reader reads Kafka's primitive types. Its first failure sticks: later reads
// give zeros, so a parser reads straight down and checks Failed once.
type Reader struct {
	// Rest is what has not been read.
	Rest     []byte
	Flexible bool
	Failed   bool
}

// Fail makes the reader fail.
func (r *Reader) Fail() {
	r.Failed = true
	r.Rest = nil
}

// Span returns the next n bytes, which alias the input.
func (r *Reader) Span(n int) []byte {
	if uint(n) > uint(len(r.Rest)) {
		r.Fail()
		return nil
	}
	span := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return span
}

// Int8 reads one byte.
func (r *Reader) Int8() int8 {
	if b := r.Span(1); b != nil {
		return int8(b[0])
	}
	return 0
}

// Int16 reads two bytes.
func (r *Reader) Int16() int16 {
	if b := r.Span(2); b != nil {
		return int16(binary.BigEndian.Uint16(b))
	}
	return 0
}

// Int32 reads four bytes.
func (r *Reader) Int32() int32 {
	if b := r.Span(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// Int64 reads eight bytes.
func (r *Reader) Int64() int64 {
	if b := r.Span(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// UUID reads sixteen bytes.
func (r *Reader) UUID() (id [16]byte) {
	copy(id[:], r.Span(16))
	return id
}

// Uvarint reads an unsigned varint of at most 31 bits.
func (r *Reader) Uvarint() int {
	if len(r.Rest) > 0 && r.Rest[0] < 0x80 {
		value := int(r.Rest[0])
		r.Rest = r.Rest[1:]
		return value
	}
	value, n := binary.Uvarint(r.Rest)
	if n <= 0 || n > binary.MaxVarintLen32 || value >= 1<<31 {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[n:]
	return int(value)
}

// Length reads the length of an array or of bytes: -1 for null.
func (r *Reader) Length() int {
	if r.Flexible {
		return r.Uvarint() - 1
	}
	return int(r.Int32())
}

// StringLength reads the length of a string: -1 for null.
func (r *Reader) StringLength() int {
	if r.Flexible {
		return r.Uvarint() - 1
	}
	return int(r.Int16())
}

// Count reads the length of an array whose items take at least itemSize bytes.
// Null is zero, and a count that the rest cannot hold is a failure.
func (r *Reader) Count(itemSize int) int {
	n := r.Length()
	if n < -1 || n > len(r.Rest)/itemSize {
		r.Fail()
		return 0
	}
	return max(n, 0)
}

// Nullable returns the next n bytes, or nil if n is -1.
func (r *Reader) Nullable(n int) []byte {
	if n == -1 {
		return nil
	}
	return r.Span(n)
}

// TagCount reads how many tagged fields end a struct.
func (r *Reader) TagCount() int {
	if !r.Flexible {
		return 0
	}
	n := r.Uvarint()
	if n > len(r.Rest)/2 {
		r.Fail()
		return 0
	}
	return n
}

// Tag reads one tagged field.
func (r *Reader) Tag() (tag uint32, content []byte) {
	return uint32(r.Uvarint()), r.Span(r.Uvarint())
}

// SkipTags moves past the tagged fields that end a struct.
func (r *Reader) SkipTags() {
	for range r.TagCount() {
		r.Tag()
	}
}
