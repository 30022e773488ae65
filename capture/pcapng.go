package capture

import (
	"fmt"
	"math"
	"math/bits"

	"kafkatap/internal/capfile"
)

const pcapngMagic = "\x0a\x0d\x0d\x0a"

// The pcapng block types that matter here.
const (
	blockInterface      = 1
	blockObsoletePacket = 2
	blockSimplePacket   = 3
	blockPacket         = 6
	blockJournal        = 9
	blockSecrets        = 10
	blockCustom         = 0x00000bad
	blockCustomNoCopy   = 0x40000bad
	blockSection        = 0x0a0d0d0a
)

// maxInterfaces is far more than a host has, and bounds a hostile file.
const maxInterfaces = 1 << 16

// pcapngReader reads pcapng. pcapgo's reader hides TLS secrets and a cut
// file, allocates any length that is claimed, and can be made to panic.
type pcapngReader struct {
	in         *buffer
	onSecrets  func([]byte)
	order      byteOrder
	interfaces []pcapngInterface
}

type pcapngInterface struct {
	link       linkType
	snapLength uint32
	// perSecond is the timestamp's resolution, and unit the nanoseconds in
	// one of its steps when that is a whole number.
	perSecond, unit uint64
	offsetSeconds   int64
}

func (r *pcapngReader) next(p *packet) error {
	for {
		kind, size, err := r.header()
		if err != nil {
			return err
		}
		least := leastBody(kind)
		if least == 0 {
			if err := r.in.discard(int64(size)); err != nil {
				return err
			}
			if kind == blockJournal || kind == blockCustom || kind == blockCustomNoCopy {
				p.number++ // Wireshark numbers these as frames
			}
			continue
		}
		if size > maxRecord || size < 12+least {
			return damaged(r.in, "a block of type %d claims %d bytes", kind, size)
		}
		block, err := r.in.peek(int(size))
		if err != nil {
			return err
		}
		if r.order.u32(block[size-4:]) != size {
			return damaged(r.in, "a block's two lengths differ")
		}
		body := block[8 : size-4]
		switch kind {
		case blockSection:
			err = r.section(body)
		case blockInterface:
			err = r.addInterface(body)
		case blockSecrets:
			err = r.secrets(body)
		default:
			err = r.packet(kind, body, p)
			r.in.consume(int(size))
			return err
		}
		if err != nil {
			return err
		}
		r.in.consume(int(size))
	}
}

// leastBody is the size of a block's fixed fields, or 0 if it is not read.
func leastBody(kind uint32) uint32 {
	switch kind {
	case blockPacket, blockObsoletePacket:
		return 20
	case blockSection:
		return 16
	case blockInterface, blockSecrets:
		return 8
	case blockSimplePacket:
		return 4
	}
	return 0
}

func (r *pcapngReader) header() (kind, size uint32, err error) {
	head, err := r.in.peek(12)
	if err != nil {
		return 0, 0, err
	}
	kind = r.order.u32(head)
	if kind == blockSection {
		r.order.big = head[8] == 0x1a
		if r.order.u32(head[8:]) != 0x1a2b3c4d {
			return 0, 0, damaged(r.in, "a section has no byte-order mark")
		}
	}
	size = r.order.u32(head[4:])
	if size < 12 || size%4 != 0 {
		return 0, 0, damaged(r.in, "a block claims %d bytes", size)
	}
	return kind, size, nil
}

func (r *pcapngReader) section(body []byte) error {
	if major := r.order.u16(body[4:]); major != 1 {
		return fmt.Errorf("it is pcapng version %d, and only 1 is known: convert it with editcap -F pcap", major)
	}
	r.interfaces = r.interfaces[:0]
	return nil
}

func (r *pcapngReader) addInterface(body []byte) error {
	const optionEnd, optionResolution, optionOffset = 0, 9, 14
	if len(r.interfaces) == maxInterfaces {
		return damaged(r.in, "a section has more than %d interfaces", maxInterfaces)
	}
	iface := pcapngInterface{link: linkType(r.order.u16(body)), snapLength: r.order.u32(body[4:]), perSecond: 1e6}
	for options := body[8:]; len(options) >= 4; {
		code := r.order.u16(options)
		size := int(r.order.u16(options[2:]))
		options = options[4:]
		if code == optionEnd || size > len(options) {
			break
		}
		switch {
		case code == optionResolution && size == 1:
			iface.perSecond = resolution(options[0])
			if iface.perSecond == 0 {
				return damaged(r.in, "an interface has the time resolution %#x", options[0])
			}
		case code == optionOffset && size == 8:
			iface.offsetSeconds = int64(r.order.u64(options))
		}
		options = options[(size+3)&^3:]
	}
	if 1e9%iface.perSecond == 0 {
		iface.unit = 1e9 / iface.perSecond
	}
	r.interfaces = append(r.interfaces, iface)
	return nil
}

// resolution returns the steps in a second, or 0 when they overflow.
func resolution(code byte) uint64 {
	if code&0x80 != 0 {
		return 1 << (code & 0x7f)
	}
	if code > 19 {
		return 0
	}
	return uint64(math.Pow10(int(code)))
}

func (i *pcapngInterface) nanoseconds(stamp uint64) int64 {
	nanos := stamp * i.unit
	if i.unit == 0 {
		high, low := bits.Mul64(stamp%i.perSecond, 1e9)
		fraction, _ := bits.Div64(high, low, i.perSecond)
		nanos = stamp/i.perSecond*1e9 + fraction
	}
	return max(int64(nanos)+i.offsetSeconds*1e9, 0)
}

func (r *pcapngReader) secrets(body []byte) error {
	const tlsKeyLog = 0x544c534b
	size := r.order.u32(body[4:])
	if size > uint32(len(body)-8) {
		return damaged(r.in, "secrets are longer than their block")
	}
	if r.order.u32(body) == tlsKeyLog {
		r.onSecrets(body[8 : 8+size])
	}
	return nil
}

func (r *pcapngReader) packet(kind uint32, body []byte, p *packet) error {
	var id uint32
	switch kind {
	case blockPacket:
		id = r.order.u32(body)
	case blockObsoletePacket:
		id = uint32(r.order.u16(body))
	}
	if id >= uint32(len(r.interfaces)) {
		return damaged(r.in, "packet %d names interface %d, which was not described", p.number+1, id)
	}
	iface := &r.interfaces[id]
	var captured, length uint32
	p.dialled = ""
	if kind == blockSimplePacket {
		// It has no time, so it keeps that of the packet before.
		length = r.order.u32(body)
		body = body[4:]
		captured = min(length, uint32(len(body)))
		if iface.snapLength != 0 {
			captured = min(captured, iface.snapLength)
		}
	} else {
		p.time = iface.nanoseconds(uint64(r.order.u32(body[4:]))<<32 | uint64(r.order.u32(body[8:])))
		captured = r.order.u32(body[12:])
		length = r.order.u32(body[16:])
		body = body[20:]
		if captured > uint32(len(body)) {
			return damaged(r.in, "packet %d is longer than its block", p.number+1)
		}
		if options := body[min(int(captured+3)&^3, len(body)):]; len(options) > 0 {
			p.dialled = r.dialled(options)
		}
	}
	p.data = body[:captured]
	p.length = int(min(length, maxRecord))
	p.link = iface.link
	p.number++
	return nil
}

// dialled reads the comment that the proxy writes as a packet's first option.
func (r *pcapngReader) dialled(options []byte) string {
	const optionComment = 1
	if len(options) < 4 || r.order.u16(options) != optionComment {
		return ""
	}
	comment := options[4:]
	return capfile.Dialled(comment[:min(int(r.order.u16(options[2:])), len(comment))])
}
