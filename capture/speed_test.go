package capture_test

import (
	"net/netip"
	"os"
	"runtime"
	"testing"
	"time"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

// counter is a Sink that does next to nothing.
type counter struct{ bytes, gaps int64 }

func (c *counter) Open(capture.Info, capture.Mark) capture.Stream       { return c }
func (c *counter) Note(capture.Note, capture.Mark)                      {}
func (c *counter) Tick(time.Time)                                       {}
func (c *counter) Data(_ capture.Side, data []byte, _ capture.Mark)     { c.bytes += int64(len(data)) }
func (c *counter) Gap(capture.Side, int64, capture.Cause, capture.Mark) { c.gaps++ }
func (c *counter) Close(capture.End, capture.Mark)                      {}

func TestPacketsDoNotAllocate(t *testing.T) {
	allocations := func(exchanges uint32) float64 {
		packets := script(t, handshake)
		for i := range exchanges {
			at := epoch.Add(time.Duration(i) * time.Millisecond)
			packets = append(packets,
				reshape.Packet{Time: at, Src: client, Dst: server, Seq: 101 + i, Ack: 501 + i, Flags: reshape.ACK, Payload: []byte("?")},
				reshape.Packet{Time: at, Src: server, Dst: client, Seq: 501 + i, Ack: 102 + i, Flags: reshape.ACK, Payload: []byte("!")})
		}
		paths := save(t, reshape.Shape{Format: reshape.Pcapng}.Encode(packets))
		return testing.AllocsPerRun(3, func() {
			var sink counter
			_, err := capture.Read(t.Context(), paths, &sink, capture.Options{})
			expect(t, "bytes", err == nil && sink.bytes == 2*int64(exchanges), true)
		})
	}
	if few, many := allocations(10), allocations(10_000); many > few+5 {
		t.Errorf("%v allocations for 10 exchanges, %v for 10,000", few, many)
	}
}

func TestHalfOpenConnectionsTakeBoundedMemory(t *testing.T) {
	packets := make([]reshape.Packet, 3*capture.DefaultMaxConnections)
	for i := range packets {
		src := netip.AddrFrom4([4]byte{11, byte(i >> 16), byte(i >> 8), byte(i)})
		packets[i] = reshape.Packet{Time: epoch, Src: netip.AddrPortFrom(src, 1), Dst: server, Flags: reshape.SYN}
	}
	paths := save(t, reshape.Shape{Link: reshape.Raw}.Encode(packets))
	var memory runtime.MemStats
	_, err := capture.Read(t.Context(), paths, &counter{}, capture.Options{Progress: func(done, total int64) {
		if done == total {
			runtime.GC()
			runtime.ReadMemStats(&memory)
		}
	}})
	if err != nil || memory.HeapAlloc == 0 || memory.HeapAlloc > 48<<20 {
		t.Errorf("%d MiB in use, error %v", memory.HeapAlloc>>20, err)
	}
}

// BenchmarkRead reads the file that $CAPTURE names, or else a recording.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("CAPTURE")
	if path == "" {
		path = "../pcaps/kraft-failover.pcap"
	}
	b.ReportAllocs()
	var packets int64
	for b.Loop() {
		stats, err := capture.Read(b.Context(), []string{path}, &counter{}, capture.Options{})
		if err != nil {
			b.Fatal(err)
		}
		packets += stats.Packets
	}
	b.ReportMetric(float64(b.Elapsed())/float64(packets), "ns/packet")
}
