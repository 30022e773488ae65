package pcapwriter

import (
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"kafkatap/decode/stream"
)

const (
	// segmentBytes fits one IP packet, as a capture on loopback would show.
	segmentBytes = 65000
	// packetOverhead covers pcapng's, IPv6's and TCP's headers.
	packetOverhead = 100
)

// synOptions give the largest segments and window, so that no analysis finds
// fault with the made-up flow control.
var synOptions = []layers.TCPOption{
	{OptionType: layers.TCPOptionKindMSS, OptionData: []byte{segmentBytes >> 8, segmentBytes & 0xff}},
	{OptionType: layers.TCPOptionKindWindowScale, OptionData: []byte{14}},
	{OptionType: layers.TCPOptionKindNop},
}

// flow is a connection as the file shows it.
type flow struct {
	addrs [2]netip.AddrPort
	// first is the sequence number of each side's first byte.
	first [2]uint32
	// name is the host:port that was dialled, unless the address says the same.
	name string

	// The rest belongs to the writer. namedIn counts to the last file that has
	// the name, and written is where each side's bytes end.
	namedIn int
	greeted bool
	written [2]uint32
}

func newFlow(addrs [2]netip.AddrPort, number uint32) *flow {
	// Spread, so that a later connection between the same ports is told apart.
	start := number * 0x9e3779b1
	first := [2]uint32{start, ^start}
	return &flow{addrs: addrs, first: first, written: first}
}

// commentBytes is at least what the name adds to a file.
func (f *flow) commentBytes() int64 {
	if f.name == "" {
		return 0
	}
	return int64(len(f.name)) + packetOverhead
}

// packets makes IP packets, in a buffer that each one reuses.
type packets struct {
	buffer gopacket.SerializeBuffer
	v4     layers.IPv4
	v6     layers.IPv6
	tcp    layers.TCP
	ips    [2][16]byte
}

func (p *packets) build(f *flow, from stream.Side, tcp layers.TCP, payload []byte) ([]byte, error) {
	src := f.addrs[from]
	dst := f.addrs[from.Other()]
	p.ips = [2][16]byte{src.Addr().As16(), dst.Addr().As16()}
	var ip interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	}
	// When only one end is IPv4, it appears as ::ffff:a.b.c.d.
	if src.Addr().Is4() && dst.Addr().Is4() {
		p.v4 = layers.IPv4{Version: 4, TTL: 64, Flags: layers.IPv4DontFragment, Protocol: layers.IPProtocolTCP, SrcIP: p.ips[0][12:], DstIP: p.ips[1][12:]}
		ip = &p.v4
	} else {
		p.v6 = layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolTCP, SrcIP: p.ips[0][:], DstIP: p.ips[1][:]}
		ip = &p.v6
	}
	p.tcp = tcp
	p.tcp.SrcPort = layers.TCPPort(src.Port())
	p.tcp.DstPort = layers.TCPPort(dst.Port())
	p.tcp.Window = 0xffff
	if err := p.tcp.SetNetworkLayerForChecksum(ip); err != nil {
		return nil, err
	}
	if p.buffer == nil {
		p.buffer = gopacket.NewSerializeBuffer()
	}
	err := gopacket.SerializeLayers(p.buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, ip, &p.tcp, gopacket.Payload(payload))
	return p.buffer.Bytes(), err
}
