// Package reshape rewrites a recorded capture as other networks and tools
// would have captured it. It is for tests, and shares no code with package
// capture, so that each checks the other.
package reshape

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

// Flags are TCP's flags.
type Flags uint8

// The flags, with their values on the wire.
const (
	FIN Flags = 1 << iota
	SYN
	RST
	PSH
	ACK
)

// Packet is one TCP segment.
type Packet struct {
	Time     time.Time
	Src, Dst netip.AddrPort
	Seq, Ack uint32
	Flags    Flags
	Payload  []byte

	// conn, side and offset place the payload in Recording.Conns.
	conn, side, offset int
	// ZeroWindow closes the window, which is otherwise wide open.
	ZeroWindow bool
}

// Conn is one connection, or an attempt at one.
type Conn struct {
	// Addrs[0] sent the SYN, or else the first packet.
	Addrs [2]netip.AddrPort
	// Sent is what each of Addrs sent, as far as it was recorded.
	Sent [2][]byte

	// first is the sequence number of each side's first byte, when started.
	first   [2]uint32
	started [2]bool
}

// Recording is the TCP traffic of a capture.
type Recording struct {
	Packets []Packet
	Conns   []Conn
}

// Load reads a pcap file of Ethernet, SLL2 or raw IP packets without holes.
func Load(path string) (*Recording, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var packets []Packet
	for {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return NewRecording(packets), nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if p, ok := parse(data, reader.LinkType()); ok {
			p.Time = info.Timestamp.UTC()
			packets = append(packets, p)
		}
	}
}

func parse(data []byte, link layers.LinkType) (Packet, bool) {
	const sll2Header = 20
	if link == layers.LinkType(SLL2.number()&0xff) { // gopacket keeps 8 bits
		data = data[sll2Header:]
		link = layers.LinkTypeRaw
	}
	decoded := gopacket.NewPacket(data, link, gopacket.NoCopy)
	tcp, ok := decoded.TransportLayer().(*layers.TCP)
	if !ok {
		return Packet{}, false
	}
	flow := decoded.NetworkLayer().NetworkFlow()
	src, _ := netip.AddrFromSlice(flow.Src().Raw())
	dst, _ := netip.AddrFromSlice(flow.Dst().Raw())
	return Packet{
		Src: netip.AddrPortFrom(src, uint16(tcp.SrcPort)), Dst: netip.AddrPortFrom(dst, uint16(tcp.DstPort)),
		Seq: tcp.Seq, Ack: tcp.Ack, Flags: Flags(tcp.Contents[13]) & (FIN | SYN | RST | PSH | ACK), Payload: tcp.Payload,
	}, true
}

// NewRecording sorts packets into connections, and keeps the slice.
func NewRecording(packets []Packet) *Recording {
	r := &Recording{Packets: packets}
	current := make(map[[2]netip.AddrPort]int)
	for i := range packets {
		p := &packets[i]
		id, known := current[[2]netip.AddrPort{p.Src, p.Dst}]
		if !known || p.Flags&(SYN|ACK) == SYN && r.Conns[id].first[0] != p.Seq+1 {
			id = len(r.Conns)
			r.Conns = append(r.Conns, Conn{Addrs: [2]netip.AddrPort{p.Src, p.Dst}})
			current[[2]netip.AddrPort{p.Src, p.Dst}] = id
			current[[2]netip.AddrPort{p.Dst, p.Src}] = id
		}
		p.conn = id
		p.side = 0
		if p.Src != r.Conns[id].Addrs[0] {
			p.side = 1
		}
		r.Conns[id].add(p)
	}
	return r
}

func (c *Conn) add(p *Packet) {
	switch {
	case p.Flags&SYN != 0:
		c.first[p.side] = p.Seq + 1
		c.started[p.side] = true
	case len(p.Payload) > 0:
		if !c.started[p.side] {
			c.first[p.side] = p.Seq
			c.started[p.side] = true
		}
		p.offset = int(int32(p.Seq - c.first[p.side]))
		sent := &c.Sent[p.side]
		*sent = append(*sent, make([]byte, max(p.offset+len(p.Payload)-len(*sent), 0))...)
		copy((*sent)[p.offset:], p.Payload)
	}
}
