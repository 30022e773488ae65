package capture

import (
	"encoding/binary"
	"net/netip"
)

// maxHeaders bounds the walk through nested tunnels.
const maxHeaders = 40

// address is an IPv6 address, or an IPv4 address mapped into one.
type address struct{ high, low uint64 }

func address4(b []byte) address  { return address{low: 0xffff<<32 | uint64(be32(b))} }
func address16(b []byte) address { return address{be64(b), be64(b[8:])} }

func (a address) addr() netip.Addr {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], a.high)
	binary.BigEndian.PutUint64(raw[8:], a.low)
	return netip.AddrFrom16(raw).Unmap()
}

// dissect walks a packet's headers down to TCP or DNS. gopacket's layers would
// cut offloaded packets short, and panic on some truncated tunnels.
func (e *engine) dissect(p *packet) {
	var f frame
	f.data = p.data
	f.cut = max(p.length-len(p.data), 0)
	next := f.link(p.link)
	for range maxHeaders {
		switch next {
		case layerIPv4, layerIPv4InIP:
			next = e.ipv4(&f)
		case layerTCP:
			if e.tcp(&f) {
				return
			}
			next = layerMalformed
		case layerIPv6, layerIPv6InIP:
			next = f.ipv6()
		case layerFragment:
			next = e.ipv6Fragment(&f)
		case layerUDP:
			next = e.udp(&f)
		case layerDone:
			return
		case layerOther:
			e.stats.Skipped.NotTCP++
			return
		case layerMalformed:
			e.stats.Skipped.Malformed++
			return
		default:
			next = f.unwrap(next)
		}
	}
	e.stats.Skipped.Malformed++
}

// limit ends the frame after size bytes, which drops a link's padding.
func (f *frame) limit(size int) {
	if size <= len(f.data) {
		f.data = f.data[:size]
		f.cut = 0
	} else {
		f.cut = size - len(f.data)
	}
}

func (e *engine) ipv4(f *frame) layer {
	const moreFragments, offsetMask = 0x2000, 0x1fff
	h := f.data
	if len(h) < 20 || h[0]>>4 != 4 {
		return layerMalformed
	}
	size := int(h[0]&15) * 4
	total := int(be16(h[2:]))
	// Segmentation offload leaves the length 0: the packet is all there is.
	if total != 0 {
		f.limit(total)
	}
	if size < 20 || size > len(f.data) {
		return layerMalformed
	}
	f.src = address4(h[12:])
	f.dst = address4(h[16:])
	f.data = f.data[size:]
	next := ipProtocol + layer(h[9])
	if field := be16(h[6:]); field&(moreFragments|offsetMask) != 0 {
		return e.fragment(f, uint32(be16(h[4:])), next, int(field&offsetMask)*8, field&moreFragments != 0)
	}
	return next
}

func (f *frame) ipv6() layer {
	h := f.data
	if len(h) < 40 || h[0]>>4 != 6 {
		return layerMalformed
	}
	f.src = address16(h[8:])
	f.dst = address16(h[24:])
	f.data = h[40:]
	// Offload and jumbograms leave the length 0.
	if size := int(be16(h[4:])); size != 0 {
		f.limit(size)
	}
	return ipProtocol + layer(h[6])
}

func (e *engine) ipv6Fragment(f *frame) layer {
	h := f.data
	if len(h) < 8 {
		return layerMalformed
	}
	f.data = h[8:]
	return e.fragment(f, be32(h[4:]), ipProtocol+layer(h[0]), int(be16(h[2:])&^7), h[3]&1 != 0)
}

// The UDP ports that are looked into.
const (
	portDNS        = 53
	portVXLAN      = 4789
	portVXLANLinux = 8472
	portGeneve     = 6081
)

func (e *engine) udp(f *frame) layer {
	h := f.data
	if len(h) < 8 {
		return layerMalformed
	}
	f.data = h[8:]
	if be16(h) == portDNS && e.dns(f) {
		return layerDone
	}
	switch be16(h[2:]) {
	case portVXLAN, portVXLANLinux:
		return f.skip(8, layerEthernet)
	case portGeneve:
		if len(f.data) == 0 {
			return layerMalformed
		}
		return f.typed(8+int(f.data[0]&0x3f)*4, 2)
	}
	return layerOther
}

// unwrap skips the headers that only carry another.
func (f *frame) unwrap(kind layer) layer {
	h := f.data
	switch kind {
	case layerEthernet:
		return f.typed(14, 12)
	case layerVLAN, layerQinQ, layerOldQinQ:
		return f.typed(4, 2)
	case layerERSPAN2:
		return f.skip(8, layerEthernet)
	case layerIP, layerMPLS, layerGRE, layerERSPAN3, layerHopByHop, layerRouting, layerDestination, layerAuth:
		if len(h) < 4 {
			return layerMalformed
		}
	}
	switch kind {
	case layerIP:
		switch h[0] >> 4 {
		case 4:
			return layerIPv4
		case 6:
			return layerIPv6
		}
	case layerMPLS:
		if bottom := h[2]&1 != 0; bottom {
			return f.skip(4, layerIP)
		}
		return f.skip(4, layerMPLS)
	case layerGRE:
		return f.gre()
	case layerERSPAN3:
		if hasSubheader := len(h) >= 12 && h[11]&1 != 0; hasSubheader {
			return f.skip(20, layerEthernet)
		}
		return f.skip(12, layerEthernet)
	case layerHopByHop, layerRouting, layerDestination:
		return f.skip(8+int(h[1])*8, ipProtocol+layer(h[0]))
	case layerAuth:
		return f.skip(8+int(h[1])*4, ipProtocol+layer(h[0]))
	}
	return layerOther
}

func (f *frame) gre() layer {
	const hasChecksum, hasKey, hasSequence = 0x80, 0x20, 0x10
	flags := f.data[0]
	size := 4
	if version := f.data[1] & 7; version != 0 {
		return layerOther
	}
	for _, field := range [...]byte{hasChecksum, hasKey, hasSequence} {
		if flags&field != 0 {
			size += 4
		}
	}
	next := f.typed(size, 2)
	if next == layerERSPAN2 && flags&hasSequence == 0 {
		return layerEthernet // ERSPAN type I has no header of its own
	}
	return next
}

// tcp reports whether the header made sense.
func (e *engine) tcp(f *frame) bool {
	// A snap length may have cut the header anywhere after its flags.
	h := f.data
	if len(h) < 14 {
		return false
	}
	size := int(h[12]>>4) * 4
	if size < 20 || size > len(h)+f.cut {
		return false
	}
	s := &e.current
	s.seq = be32(h[4:])
	s.ack = be32(h[8:])
	s.flags = h[13]
	s.window = 1
	if len(h) >= 16 {
		s.window = be16(h[14:])
	}
	s.data = h[min(size, len(h)):]
	s.size = uint32(len(h) + f.cut - size)
	e.route(endpoint{f.src, be16(h)}, endpoint{f.dst, be16(h[2:])}, s)
	return true
}
