package capture_test

import (
	"testing"
	"time"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

// FuzzFile covers the file formats and every header down to TCP and DNS. The
// recorder checks the calls that come out.
func FuzzFile(f *testing.F) {
	recording := reshape.NewRecording(script(f, "> PA 1 1 abcdefghijklmnop"))
	for _, shape := range append(everyShape(), reshape.Shape{FragmentSize: 16}, reshape.Shape{FragmentSize: 16, IPv6: true}) {
		f.Add(recording.Reshape(shape).File)
	}
	f.Add(oddPcapng(f))
	f.Add(dnsAnswers(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		got, stats, _ := tryRead(t, capture.Options{}, file)
		expect(t, "connections", stats.Connections, int64(len(got.streams)))
	})
}

// FuzzSegments makes a segment of each five bytes. Each payload byte is its own
// sequence number, so that bytes out of place show.
func FuzzSegments(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x00\x92\x00\x01\x00\x00\x18\x05\x01\x04\x01\x98\x01\x09\x04\x09\x18\x01\x01\x04\x00\x11\x09\x05\x00\x00"))
	f.Add([]byte("\x18\x05\x01\x04\x00\x18\x01\x01\x04\x00\x98\x09\x20\x04\x0c\x84\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, b []byte) {
		var packets []reshape.Packet
		for now := epoch; len(b) >= 5; b = b[5:] {
			now = now.Add(time.Millisecond << (b[4] % 24))
			p := reshape.Packet{Time: now, Src: client, Dst: server, Flags: reshape.Flags(b[0] & 0x1f), Seq: uint32(int8(b[1])), Ack: uint32(int8(b[2]))}
			if b[0]&0x80 != 0 {
				p.Src, p.Dst = server, client
			}
			for i := range b[3] % 32 {
				p.Payload = append(p.Payload, b[1]+i+b[0]&2>>1)
			}
			packets = append(packets, p)
		}
		got, _ := read(t, capture.Options{MaxReorderBytes: 1000}, reshape.Shape{}.Encode(packets))
		for _, s := range got.streams {
			var next [2]byte
			var known [2]bool
			for _, c := range s.calls {
				switch {
				case c.gap < 0 || c.gap > 512:
					t.Fatalf("a gap of %d in %s", c.gap, got)
				case c.data == nil:
					next[c.from], known[c.from] = next[c.from]+byte(c.gap), known[c.from] && c.gap > 0
				case known[c.from] && c.data[0] != next[c.from]:
					t.Fatalf("packet %d is out of place in %q", c.at.Packet, got)
				default:
					next[c.from], known[c.from] = c.data[len(c.data)-1]+1, true
				}
			}
		}
	})
}
