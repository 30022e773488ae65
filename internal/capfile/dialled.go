package capfile

import (
	"bytes"
	"encoding/binary"
	"time"
)

// Packets show only an IP, which several brokers may share. So a packet's
// comment can hold the host:port that its connection was dialled by.

const (
	dialledPrefix = "kafkatap dialled "
	// maxDialled fits the longest DNS name and a port.
	maxDialled = 260
)

// Dialled returns the host:port in a packet's comment, or "" for any other comment.
func Dialled(comment []byte) string {
	name, ok := bytes.CutPrefix(comment, []byte(dialledPrefix))
	if !ok || len(name) > maxDialled {
		return ""
	}
	return string(name)
}

// AddDialled is Add with such a comment, which pcapgo cannot write.
func (f *Writer) AddDialled(at time.Time, packet []byte, name string) error {
	const blockPacket, optionComment, fixedBytes = 6, 1, 40
	if len(name) > maxDialled {
		return f.Add(at, packet, len(packet))
	}
	comment := []byte(dialledPrefix + name)
	size := uint32(fixedBytes + len(padded(packet)) + len(padded(comment)))
	nanos := uint64(at.UnixNano())

	order := binary.LittleEndian
	var block []byte
	for _, word := range []uint32{blockPacket, size, 0, uint32(nanos >> 32), uint32(nanos), uint32(len(packet)), uint32(len(packet))} {
		block = order.AppendUint32(block, word)
	}
	block = append(block, padded(packet)...)
	block = order.AppendUint16(block, optionComment)
	block = order.AppendUint16(block, uint16(len(comment)))
	block = append(block, padded(comment)...)
	block = order.AppendUint32(block, 0) // the end of the options
	block = order.AppendUint32(block, size)
	_, err := f.buffer.Write(block)
	return err
}

// padded returns a copy that fills whole 32-bit words.
func padded(data []byte) []byte {
	return append(bytes.Clone(data), make([]byte, -len(data)&3)...)
}
