package reshape

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"
)

// Shape says how to rewrite a recording. The zero value changes nothing, and
// gives a pcap file of Ethernet packets.
type Shape struct {
	Seed uint64

	// PortShift is added to every port, wrapping within 1 to 65535.
	PortShift int
	// IPv6 turns a.b.c.d into fd00::a.b.c.d.
	IPv6 bool
	// WrapSequence makes each direction's sequence numbers wrap within its data.
	WrapSequence bool
	// SegmentSize splits longer payloads.
	SegmentSize int
	// Start is the number of packets, after splitting, left off the front.
	Start int
	// Drop, Duplicate and Reorder are each packet's chance, from 0 to 1, of
	// that fate. Nothing is reordered across a SYN, a reset or 20 ms, nor
	// before a direction's first byte when its connection was joined late.
	Drop, Duplicate, Reorder float64

	// FragmentSize splits IP payloads that are longer. It is rounded down to 8.
	FragmentSize int
	// Offload leaves the IP length 0, unless the packet is fragmented.
	Offload bool
	// Tunnels wrap each packet, innermost first.
	Tunnels []Tunnel
	Link    Link
	// SnapLength cuts each frame to this many bytes. Do not use it with FragmentSize.
	SnapLength  int
	Format      Format
	Compression Compression
}

// Lossless returns a random Shape that keeps every byte of every connection.
func Lossless(seed uint64) Shape {
	random := rand.New(rand.NewPCG(seed, 1))
	sometimes := func() bool { return random.IntN(2) == 0 }
	s := Shape{
		Seed: seed, PortShift: random.IntN(65535), IPv6: sometimes(), WrapSequence: sometimes(), Offload: random.IntN(4) == 0,
		SegmentSize: []int{0, 0, 13, 100, 536}[random.IntN(5)], FragmentSize: []int{0, 0, 0, 48, 512}[random.IntN(5)],
		Duplicate: []float64{0, 0.05, 1}[random.IntN(3)], Reorder: []float64{0, 0.05, 0.3}[random.IntN(3)],
		Link: Links[random.IntN(len(Links))], Format: Formats[random.IntN(len(Formats))],
		Compression: []Compression{"", "", Gzip, Zstd}[random.IntN(4)],
	}
	for range random.IntN(3) {
		s.Tunnels = append(s.Tunnels, Tunnels[random.IntN(len(Tunnels))])
	}
	return s
}

// Addr returns what an address of the recording becomes.
func (s Shape) Addr(old netip.AddrPort) netip.AddrPort {
	addr := old.Addr()
	if s.IPv6 && addr.Is4() {
		raw := addr.As16()
		raw[0] = 0xfd
		clear(raw[10:12])
		addr = netip.AddrFrom16(raw)
	}
	return netip.AddrPortFrom(addr, uint16((int(old.Port())-1+s.PortShift)%65535+1))
}

// Capture is a reshaped recording.
type Capture struct {
	// File is the capture as a tool would have saved it.
	File []byte
	// Conns are the recording's, in the same order, with their new addresses.
	Conns []Conn
	// Packets are those in File, before any fragmentation.
	Packets []Packet
	// kept says for each connection, side and byte whether File has it.
	kept [][2][]bool
}

// Survived reports whether File has all of Conns[conn].Sent[side][from:to].
func (c *Capture) Survived(conn, side, from, to int) bool {
	return !slices.Contains(c.kept[conn][side][from:to], false)
}

// Reshape rewrites the recording, which it leaves as it was.
func (r *Recording) Reshape(s Shape) *Capture {
	random := rand.New(rand.NewPCG(s.Seed, 2))
	c := &Capture{Conns: slices.Clone(r.Conns), kept: make([][2][]bool, len(r.Conns))}
	shifts := make([][2]uint32, len(r.Conns))
	for i := range c.Conns {
		conn := &c.Conns[i]
		for side, sent := range conn.Sent {
			conn.Addrs[side] = s.Addr(conn.Addrs[side])
			c.kept[i][side] = make([]bool, len(sent))
			if s.WrapSequence {
				shifts[i][side] = -conn.first[side] - random.Uint32N(uint32(len(sent))+1)
			}
		}
	}
	var packets []Packet
	for _, p := range r.Packets {
		p.Src = s.Addr(p.Src)
		p.Dst = s.Addr(p.Dst)
		p.Seq = p.Seq + shifts[p.conn][p.side]
		if p.Flags&ACK != 0 {
			p.Ack += shifts[p.conn][1-p.side]
		}
		packets = split(packets, p, s.SegmentSize)
	}
	for _, p := range packets[min(s.Start, len(packets)):] {
		if random.Float64() < s.Drop {
			continue
		}
		c.Packets = append(c.Packets, p)
		if random.Float64() < s.Duplicate {
			c.Packets = append(c.Packets, p)
		}
	}
	reorder(c.Packets, s.Reorder, random)
	c.File = s.encode(c.Packets, func(p *Packet, captured int) {
		for i := range captured {
			c.kept[p.conn][p.side][p.offset+i] = true
		}
	})
	return c
}

func split(packets []Packet, p Packet, size int) []Packet {
	for size > 0 && len(p.Payload) > size {
		front := p
		front.Payload = p.Payload[:size]
		front.Flags = p.Flags &^ FIN
		packets = append(packets, front)
		p.Payload = p.Payload[size:]
		p.Seq = p.Seq + uint32(size)
		p.offset += size
	}
	return append(packets, p)
}

// reorder delays some packets by up to five places. They keep their times.
func reorder(packets []Packet, chance float64, random *rand.Rand) {
	fixed := make([]bool, len(packets))
	begun := make(map[[2]int]bool)
	for i, p := range packets {
		direction := [2]int{p.conn, p.side}
		opens := p.Flags&SYN != 0 || len(p.Payload) > 0
		fixed[i] = p.Flags&(SYN|RST) != 0 || opens && !begun[direction]
		begun[direction] = begun[direction] || opens
	}
	for i := len(packets) - 2; i >= 0; i-- {
		if fixed[i] || random.Float64() >= chance {
			continue
		}
		last := min(i+1+random.IntN(5), len(packets)-1)
		for j := i; j < last && !fixed[j+1] && packets[j+1].Time.Sub(packets[j].Time) < 20*time.Millisecond; j++ {
			packets[j], packets[j+1] = packets[j+1], packets[j]
		}
	}
}
