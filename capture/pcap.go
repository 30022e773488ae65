package capture

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// maxRecord bounds a packet or a block that must be held whole. The largest
// real packets, from BIG TCP, are 512 KiB; key logs can be a few MiB.
const maxRecord = 16 << 20

// byteOrder is binary.ByteOrder without the cost of an interface.
type byteOrder struct{ big bool }

func (o byteOrder) u16(b []byte) uint16 {
	if o.big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (o byteOrder) u32(b []byte) uint32 {
	if o.big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

func (o byteOrder) u64(b []byte) uint64 {
	if o.big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

func damaged(in *buffer, what string, args ...any) error {
	return fmt.Errorf("it is damaged at byte %d, where %s: copy it again in binary mode, or repair it with pcapfix",
		in.offset(), fmt.Sprintf(what, args...))
}

// pcapReader reads the classic format. pcapgo's reader cuts the link type to
// 8 bits, copies each packet, and refuses one longer than the snap length.
type pcapReader struct {
	in         *buffer
	order      byteOrder
	link       linkType
	headerSize int
	// unit is the nanoseconds in one step of a timestamp's fraction.
	unit int64
}

func newPcapReader(in *buffer) (*pcapReader, error) {
	const (
		microseconds = 0xa1b2c3d4
		nanoseconds  = 0xa1b23c4d
		kuznetzov    = 0xa1b2cd34 // longer records, still written by some routers
		fileHeader   = 24
	)
	head, err := in.peek(4)
	if err != nil {
		return nil, err
	}
	r := &pcapReader{in: in, order: byteOrder{big: head[0] == 0xa1}, headerSize: 16, unit: 1000}
	magic := binary.LittleEndian.Uint32(head)
	if r.order.big {
		magic = bits.ReverseBytes32(magic)
	}
	switch magic {
	case microseconds:
	case nanoseconds:
		r.unit = 1
	case kuznetzov:
		r.headerSize = 24
	default:
		return nil, errForeign
	}
	if head, err = in.peek(fileHeader); err != nil {
		return nil, err
	}
	// The upper half describes the frame check sequence.
	r.link = linkType(r.order.u32(head[20:]))
	if !r.link.supported() {
		return nil, r.link.unsupported()
	}
	in.consume(fileHeader)
	return r, nil
}

func (r *pcapReader) next(p *packet) error {
	record, err := r.in.peek(r.headerSize)
	if err != nil {
		return err
	}
	header := (*[16]byte)(record)
	seconds := binary.LittleEndian.Uint32(header[0:])
	fraction := binary.LittleEndian.Uint32(header[4:])
	captured := binary.LittleEndian.Uint32(header[8:])
	length := binary.LittleEndian.Uint32(header[12:])
	if r.order.big {
		seconds = bits.ReverseBytes32(seconds)
		fraction = bits.ReverseBytes32(fraction)
		captured = bits.ReverseBytes32(captured)
		length = bits.ReverseBytes32(length)
	}
	if captured > maxRecord {
		return damaged(r.in, "packet %d claims %d bytes", p.number+1, captured)
	}
	record, err = r.in.peek(r.headerSize + int(captured))
	if err != nil {
		return err
	}
	r.in.consume(len(record))
	p.time = int64(seconds)*1e9 + int64(fraction)*r.unit
	p.length = int(min(length, maxRecord))
	p.data = record[r.headerSize:]
	p.link = r.link
	p.number++
	return nil
}
