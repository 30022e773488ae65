package capture

import (
	"net"
	"net/netip"

	"golang.org/x/net/bpf"
)

// maxFilterTerms keeps a filter within the kernel's limit on its size. With
// more ports or hosts than this, the kernel leaves that check to the engine.
const maxFilterTerms = 32

var (
	accept = bpf.RetConstant{Val: blockSize}
	drop   = bpf.RetConstant{Val: 0}
)

type program []bpf.Instruction

func (p *program) add(instructions ...bpf.Instruction) { *p = append(*p, instructions...) }

// when runs then if the accumulator passes a test.
func (p *program) when(test bpf.JumpTest, value uint32, then ...bpf.Instruction) {
	p.add(bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))})
	p.add(then...)
}

// ipFilter selects a packet that starts at its IP header. It keeps all that
// could hold a wanted connection: fragments and tunnels too, and DNS answers.
func ipFilter(opts *Options) []bpf.Instruction {
	v4 := program{bpf.LoadAbsolute{Off: 6, Size: 2}}
	v4.when(bpf.JumpBitsSet, 0x3fff, accept)
	v4.add(bpf.LoadMemShift{Off: 0}, bpf.LoadAbsolute{Off: 9, Size: 1})
	v4.transport(opts, 12, net.IPv4len)

	v6 := program{bpf.LoadConstant{Dst: bpf.RegX, Val: 40}, bpf.LoadAbsolute{Off: 6, Size: 1}}
	for _, extension := range []layer{layerHopByHop, layerRouting, layerFragment, layerDestination} {
		v6.when(bpf.JumpEqual, uint32(extension-ipProtocol), accept)
	}
	v6.transport(opts, 8, net.IPv6len)

	p := program{bpf.LoadAbsolute{Off: 0, Size: 1}}
	p.when(bpf.JumpGreaterOrEqual, 6<<4, bpf.Jump{Skip: uint32(len(v4))})
	return append(append(p, v4...), v6...)
}

// transport starts with the protocol in A and the IP header's size in X.
func (p *program) transport(opts *Options, addrsAt, addrSize uint32) {
	for _, tunnel := range []layer{layerGRE, layerIPv4InIP, layerIPv6InIP, layerAuth} {
		p.when(bpf.JumpEqual, uint32(tunnel-ipProtocol), accept)
	}
	udp := program{bpf.LoadIndirect{Off: 0, Size: 2}}
	udp.when(bpf.JumpEqual, portDNS, accept)
	udp.add(bpf.LoadIndirect{Off: 2, Size: 2})
	for _, port := range []uint32{portVXLAN, portVXLANLinux, portGeneve} {
		udp.when(bpf.JumpEqual, port, accept)
	}
	p.when(bpf.JumpEqual, uint32(layerUDP-ipProtocol), append(udp, drop)...)
	p.when(bpf.JumpNotEqual, uint32(layerTCP-ipProtocol), drop)

	if n := len(opts.Hosts); n > 0 && n <= maxFilterTerms {
		hosts := program{drop}
		for _, network := range opts.Hosts {
			if network.Addr().BitLen() == int(addrSize)*8 {
				hosts = orWithin(network, addrsAt, orWithin(network, addrsAt+addrSize, hosts))
			}
		}
		p.add(hosts...)
	}
	if n := len(opts.Ports); n == 0 || n > maxFilterTerms {
		p.add(accept)
		return
	}
	for _, offset := range []uint32{0, 2} {
		p.add(bpf.LoadIndirect{Off: offset, Size: 2})
		for _, ports := range opts.Ports {
			p.add(bpf.JumpIf{Cond: bpf.JumpLessThan, Val: uint32(ports.First), SkipTrue: 2})
			p.when(bpf.JumpLessOrEqual, uint32(ports.Last), accept)
		}
	}
	p.add(drop)
}

// orWithin skips rest when the address at an offset is within a network.
func orWithin(network netip.Prefix, offset uint32, rest program) program {
	addr := network.Masked().Addr().AsSlice()
	mask := net.CIDRMask(network.Bits(), network.Addr().BitLen())
	test := program{bpf.Jump{Skip: uint32(len(rest))}}
	for word := 0; word < len(mask); word += 4 {
		outer := program{bpf.LoadAbsolute{Off: offset + uint32(word), Size: 4}, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: be32(mask[word:])}}
		outer.when(bpf.JumpEqual, be32(addr[word:]), test...)
		test = outer
	}
	return append(test, rest...)
}
