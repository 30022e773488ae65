package reshape

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Link is a link layer. The zero value is Ethernet.
type Link string

// The link layers.
const (
	Ethernet Link = "ethernet"
	VLAN     Link = "vlan"
	QinQ     Link = "qinq"
	MPLS     Link = "mpls"
	SLL      Link = "sll"
	SLL2     Link = "sll2"
	Raw      Link = "raw"
	Null     Link = "null"
	Loop     Link = "loop"
)

// Links lists every Link.
var Links = []Link{Ethernet, VLAN, QinQ, MPLS, SLL, SLL2, Raw, Null, Loop}

// Tunnel is an encapsulation.
type Tunnel string

// The encapsulations.
const (
	VXLAN      Tunnel = "vxlan"
	VXLANLinux Tunnel = "vxlan-8472"
	Geneve     Tunnel = "geneve"
	GRE        Tunnel = "gre"
	GRETap     Tunnel = "gretap"
	ERSPAN1    Tunnel = "erspan-1"
	ERSPAN2    Tunnel = "erspan-2"
	ERSPAN3    Tunnel = "erspan-3"
	IPInIP     Tunnel = "ip-in-ip"
	IPInIPv6   Tunnel = "ip-in-ipv6"
)

// Tunnels lists every Tunnel.
var Tunnels = []Tunnel{VXLAN, VXLANLinux, Geneve, GRE, GRETap, ERSPAN1, ERSPAN2, ERSPAN3, IPInIP, IPInIPv6}

func (l Link) number() uint16 {
	if number, ok := map[Link]uint16{SLL: 113, SLL2: 276, Raw: 101, Null: 0, Loop: 108}[l]; ok {
		return number
	}
	return 1
}

func words(values ...uint16) (b []byte) {
	for _, v := range values {
		b = binary.BigEndian.AppendUint16(b, v)
	}
	return b
}

func isIPv6(ip []byte) bool { return ip[0]>>4 == 6 }

func etherType(ip []byte) uint16 {
	if isIPv6(ip) {
		return uint16(layers.EthernetTypeIPv6)
	}
	return uint16(layers.EthernetTypeIPv4)
}

func ethernet(payload []byte, types ...uint16) []byte {
	return slices.Concat(words(0x0200, 0, 2, 0x0200, 0, 1), words(types...), payload)
}

func (l Link) wrap(ip []byte) []byte {
	family := byte(2)
	if isIPv6(ip) {
		family = 30
	}
	switch l {
	case VLAN:
		return ethernet(ip, 0x8100, 7, etherType(ip))
	case QinQ:
		return ethernet(ip, 0x88a8, 7, 0x8100, 8, etherType(ip))
	case MPLS:
		return ethernet(ip, 0x8847, 0x10, 0x40, 0x11, 0x140)
	case SLL:
		return append(words(0, 1, 6, 0x0200, 0, 1, 0, etherType(ip)), ip...)
	case SLL2:
		return append(words(etherType(ip), 0, 0, 2, 1, 6, 0x0200, 0, 1, 0), ip...)
	case Raw:
		return ip
	case Null:
		return append([]byte{family, 0, 0, 0}, ip...)
	case Loop:
		return append([]byte{0, 0, 0, family}, ip...)
	}
	return ethernet(ip, etherType(ip))
}

func (t Tunnel) wrap(ip []byte) []byte {
	src := netip.MustParseAddr("192.0.2.1")
	dst := netip.MustParseAddr("192.0.2.2")
	frame := ethernet(ip, etherType(ip))
	udp := func(port uint16, header ...uint16) []byte {
		payload := append(words(header...), frame...)
		return ipPacket(src, dst, layers.IPProtocolUDP, append(words(50000, port, uint16(8+len(payload)), 0), payload...))
	}
	gre := func(payload []byte, header ...uint16) []byte {
		return ipPacket(src, dst, layers.IPProtocolGRE, append(words(header...), payload...))
	}
	switch t {
	case VXLAN:
		return udp(4789, 0x0800, 0, 0, 0x100)
	case VXLANLinux:
		return udp(8472, 0x0800, 0, 0, 0x100)
	case Geneve: // with one option
		return udp(6081, 0x0200, 0x6558, 0, 0x100, 0xffff, 0x0101, 0, 0)
	case GRE:
		return gre(ip, 0, etherType(ip))
	case GRETap: // with a checksum and a key
		return gre(frame, 0xa000, 0x6558, 0, 0, 0, 9)
	case ERSPAN1:
		return gre(frame, 0, 0x88be)
	case ERSPAN2:
		return gre(frame, 0x1000, 0x88be, 0, 1, 0x1000, 1, 0, 0)
	case ERSPAN3: // with a platform subheader
		return gre(frame, 0x1000, 0x22eb, 0, 1, 0x2000, 1, 0, 0, 0, 1, 0x0400, 0, 0, 0)
	case IPInIPv6:
		src = netip.MustParseAddr("2001:db8::1")
		dst = netip.MustParseAddr("2001:db8::2")
	}
	if isIPv6(ip) {
		return ipPacket(src, dst, layers.IPProtocolIPv6, ip)
	}
	return ipPacket(src, dst, layers.IPProtocolIPv4, ip)
}

// ipPacket leaves the length 0 when it does not fit, as offload does.
func ipPacket(src, dst netip.Addr, protocol layers.IPProtocol, payload []byte) []byte {
	fit := func(size int) uint16 {
		if size > 0xffff {
			return 0
		}
		return uint16(size)
	}
	if src.Is6() {
		return serialize(&layers.IPv6{Version: 6, Length: fit(len(payload)), NextHeader: protocol, HopLimit: 64, SrcIP: src.AsSlice(), DstIP: dst.AsSlice()}, payload)
	}
	return serialize(&layers.IPv4{Version: 4, IHL: 5, Length: fit(20 + len(payload)), TTL: 64, Protocol: protocol, SrcIP: src.AsSlice(), DstIP: dst.AsSlice()}, payload)
}

func serialize(header gopacket.SerializableLayer, payload []byte) []byte {
	buffer := gopacket.NewSerializeBuffer()
	if err := header.SerializeTo(buffer, gopacket.SerializeOptions{}); err != nil {
		panic(err) // only an invalid address, which is a mistake in the test
	}
	return append(buffer.Bytes(), payload...)
}

// ipPackets returns a segment as one IP packet, or as its fragments. Those of
// an odd id come last first, as some systems send them.
func (s Shape) ipPackets(p *Packet, id uint16) [][]byte {
	src := p.Src.Addr()
	dst := p.Dst.Addr()
	segment := append(words(p.Src.Port(), p.Dst.Port(), uint16(p.Seq>>16), uint16(p.Seq), uint16(p.Ack>>16), uint16(p.Ack),
		0x5000|uint16(p.Flags), p.window(), 0, 0), p.Payload...)
	size := s.FragmentSize &^ 7
	if size == 0 || len(segment) <= size || len(segment) > 0xff00 {
		ip := ipPacket(src, dst, layers.IPProtocolTCP, segment)
		if s.Offload && len(p.Payload) >= 6 { // padding would pass for data
			lengthAt := map[bool]int{false: 2, true: 4}[src.Is6()]
			clear(ip[lengthAt : lengthAt+2])
		}
		return [][]byte{ip}
	}
	var fragments [][]byte
	for offset := 0; offset < len(segment); offset += size {
		piece := segment[offset:min(offset+size, len(segment))]
		more := uint16(0)
		if offset+size < len(segment) {
			more = 1
		}
		if src.Is6() {
			header := words(uint16(layers.IPProtocolTCP)<<8, uint16(offset)|more, 0, id)
			fragments = append(fragments, ipPacket(src, dst, layers.IPProtocolIPv6Fragment, append(header, piece...)))
		} else {
			ip := ipPacket(src, dst, layers.IPProtocolTCP, piece)
			copy(ip[4:], words(id, more<<13|uint16(offset/8)))
			fragments = append(fragments, ip)
		}
	}
	if id%2 == 1 {
		slices.Reverse(fragments)
	}
	return fragments
}

func (p *Packet) window() uint16 {
	if p.ZeroWindow {
		return 0
	}
	return 0xffff
}
