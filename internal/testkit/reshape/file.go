package reshape

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Format is a file format. The zero value is Pcap.
type Format string

// The file formats. Pcap keeps times only to the microsecond.
const (
	Pcap            Format = "pcap"
	PcapBigEndian   Format = "pcap-big-endian"
	PcapNanoseconds Format = "pcap-nanoseconds"
	Pcapng          Format = "pcapng"
	PcapngBigEndian Format = "pcapng-big-endian"
)

// Formats lists every Format.
var Formats = []Format{Pcap, PcapBigEndian, PcapNanoseconds, Pcapng, PcapngBigEndian}

// Compression is a file's compression. The zero value is none.
type Compression string

// The compressions.
const (
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
)

// Encode writes packets as they are, using only the fields from FragmentSize on.
func (s Shape) Encode(packets []Packet) []byte {
	return s.encode(packets, func(*Packet, int) {})
}

// encode tells kept how much of each payload is in the file.
func (s Shape) encode(packets []Packet, kept func(p *Packet, captured int)) []byte {
	const leastEthernetFrame = 60
	w := NewWriter(s.Format, s.Link)
	for i := range packets {
		p := &packets[i]
		cut := 0
		for _, ip := range s.ipPackets(p, uint16(i)) {
			for _, tunnel := range s.Tunnels {
				ip = tunnel.wrap(ip)
			}
			frame := s.Link.wrap(ip)
			cut = max(len(frame)-cmp.Or(s.SnapLength, len(frame)), 0)
			if s.Link.number() == 1 && len(frame) < leastEthernetFrame {
				frame = append(frame, make([]byte, leastEthernetFrame-len(frame))...)
			}
			w.Frame(p.Time, frame[:min(cmp.Or(s.SnapLength, len(frame)), len(frame))], len(frame))
		}
		kept(p, max(len(p.Payload)-cut, 0))
	}
	return s.Compression.apply(w.File)
}

func (c Compression) apply(file []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch c {
	case Gzip:
		w, _ = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	case Zstd:
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	default:
		return file
	}
	// The options are valid, and a bytes.Buffer does not fail.
	_, _ = w.Write(file)
	_ = w.Close()
	return out.Bytes()
}

// Writer builds a capture file frame by frame. pcapgo's writers have one byte
// order, and no link type above 255.
type Writer struct {
	// File is what has been written so far.
	File   []byte
	format Format
	order  binary.AppendByteOrder
}

// NewWriter starts a file with one interface.
func NewWriter(format Format, link Link) *Writer {
	const snapLength = 1 << 18
	w := &Writer{format: format, order: binary.LittleEndian}
	if format == PcapBigEndian || format == PcapngBigEndian {
		w.order = binary.BigEndian
	}
	if w.isPcapng() {
		w.Block(0x0a0d0d0a, w.Words(0x1a2b3c4d, w.Pair(1, 0), 1<<32-1, 1<<32-1))
		w.Block(1, append(w.Words(w.Pair(link.number(), 0), snapLength, w.Pair(9, 1)), 9, 0, 0, 0, 0, 0, 0, 0))
		return w
	}
	magic := uint32(0xa1b2c3d4)
	if format == PcapNanoseconds {
		magic = 0xa1b23c4d
	}
	w.File = w.Words(magic, w.Pair(2, 4), 0, 0, snapLength, uint32(link.number()))
	return w
}

func (w *Writer) isPcapng() bool { return w.format == Pcapng || w.format == PcapngBigEndian }

// Words encodes numbers in the file's byte order.
func (w *Writer) Words(values ...uint32) (b []byte) {
	for _, v := range values {
		b = w.order.AppendUint32(b, v)
	}
	return b
}

// Pair returns the word that Words encodes as two 16-bit numbers.
func (w *Writer) Pair(first, second uint16) uint32 {
	if w.order == binary.BigEndian {
		first, second = second, first
	}
	return uint32(second)<<16 | uint32(first)
}

// Block adds a pcapng block.
func (w *Writer) Block(kind uint32, body []byte) {
	padding := make([]byte, -len(body)&3)
	size := uint32(12 + len(body) + len(padding))
	for _, part := range [][]byte{w.Words(kind, size), body, padding, w.Words(size)} {
		w.File = append(w.File, part...)
	}
}

// Frame adds a frame that had length bytes on the wire.
func (w *Writer) Frame(at time.Time, frame []byte, length int) {
	if w.isPcapng() {
		nanos := uint64(at.UnixNano())
		w.Block(6, append(w.Words(0, uint32(nanos>>32), uint32(nanos), uint32(len(frame)), uint32(length)), frame...))
		return
	}
	fraction := at.Nanosecond()
	if w.format != PcapNanoseconds {
		fraction /= 1000
	}
	w.File = append(append(w.File, w.Words(uint32(at.Unix()), uint32(fraction), uint32(len(frame)), uint32(length))...), frame...)
}
