package store

import "encoding/binary"

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// input reads what this process wrote, so it checks nothing.
type input struct {
	bytes []byte
	// text is the same as bytes, so that strings need no copy of their own.
	text string
	at   int
}

func (in *input) byte() byte {
	in.at++
	return in.bytes[in.at-1]
}

func (in *input) unsigned() uint64 {
	value, size := binary.Uvarint(in.bytes[in.at:])
	in.at += size
	return value
}

func (in *input) signed() int64 {
	value, size := binary.Varint(in.bytes[in.at:])
	in.at += size
	return value
}

func (in *input) string() string {
	size := int(in.unsigned())
	in.at += size
	return in.text[in.at-size : in.at]
}

func (in *input) take(size int) []byte {
	in.at += size
	return in.bytes[in.at-size : in.at]
}
