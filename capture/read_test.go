package capture_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

// everyShape has each link, tunnel, format and compression at least once.
func everyShape() (shapes []reshape.Shape) {
	for _, ipv6 := range []bool{false, true} {
		for _, link := range reshape.Links {
			shapes = append(shapes, reshape.Shape{IPv6: ipv6, Link: link})
		}
		for _, tunnel := range reshape.Tunnels {
			shapes = append(shapes, reshape.Shape{IPv6: ipv6, Tunnels: []reshape.Tunnel{tunnel}})
		}
	}
	for _, format := range reshape.Formats {
		shapes = append(shapes, reshape.Shape{Format: format})
	}
	return append(shapes, reshape.Shape{Tunnels: reshape.Tunnels}, reshape.Shape{Compression: reshape.Gzip}, reshape.Shape{Compression: reshape.Zstd})
}

func TestEveryShape(t *testing.T) {
	recording := reshape.NewRecording(script(t, chat))
	for _, shape := range everyShape() {
		got, _ := read(t, capture.Options{}, recording.Reshape(shape).File)
		if got.String() != chatLog || got.streams[0].info.Addrs[capture.Listener] != shape.Addr(server) {
			t.Errorf("%+v: %s", shape, got)
		}
	}
}

func TestOffloadedPacketAbove64KiB(t *testing.T) {
	recording := reshape.NewRecording(script(t, "> PA 1 1 "+strings.Repeat("x", 200_000)))
	for _, ipv6 := range []bool{false, true} {
		got, _ := read(t, capture.Options{}, recording.Reshape(reshape.Shape{IPv6: ipv6}).File)
		expect(t, "bytes", len(got.streams[0].calls[0].data), 200_000)
	}
}

func TestFileCutAtAnyByte(t *testing.T) {
	for _, shape := range []reshape.Shape{{}, {Format: reshape.Pcapng}, {Compression: reshape.Gzip}, {Compression: reshape.Zstd}} {
		file, packets, silent := shape.Encode(script(t, chat)), int64(0), 0
		for size := 4; size < len(file); size++ {
			_, stats, err := tryRead(t, capture.Options{}, file[:size])
			if err != nil || stats.Packets < packets {
				t.Fatalf("%+v cut at %d: %d packets after %d, error %v", shape, size, stats.Packets, packets, err)
			}
			packets = stats.Packets
			if len(stats.Notes) == 0 {
				silent++
			}
		}
		// Only a cut between two records cannot be noticed.
		if silent > 9 || packets < 7 && shape.Compression == "" {
			t.Errorf("%+v: %d cuts went unremarked, and the last gave %d packets", shape, silent, packets)
		}
	}
}

func TestBadFilesFailBeforeAnyOutput(t *testing.T) {
	good := encode(t, chat)
	wifi := slices.Clone(good)
	wifi[20] = 105
	wifiNg := reshape.Shape{Format: reshape.Pcapng}.Encode(script(t, chat))
	wifiNg[36] = 105
	huge := slices.Clone(good)
	binary.LittleEndian.PutUint32(huge[32:], 1<<31)
	paths := save(t, good, nil, []byte("12:00:01 IP 10.0.0.1 > 10.0.0.2"), wifi, wifiNg, huge, []byte("\xfd7zXZ\x00"), []byte("\n"), []byte("\x1f\x8b and then no gzip"))
	dir := filepath.Dir(paths[0])
	for path, want := range map[string]string{
		paths[1]: "empty", paths[2]: "not a pcap", paths[3]: "105 (802.11)", paths[4]: "105 (802.11)", paths[5]: "damaged at byte 24",
		paths[6]: "xz -dc", paths[7]: "not a pcap", paths[8]: "does not decompress", dir: "directory", filepath.Join(dir, "missing"): "check the path",
	} {
		got := &recorder{t: t}
		_, err := capture.Read(t.Context(), []string{paths[0], path}, got, capture.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), path) != 1 || len(got.log) > 0 {
			t.Errorf("want %q, got %v after %q", want, err, got)
		}
	}
}

func TestRecordLongerThanItsOriginalAndTheSnapLength(t *testing.T) {
	file := encode(t, "> PA 1 1 abcdefgh")
	binary.LittleEndian.PutUint32(file[16:], 10)
	binary.LittleEndian.PutUint32(file[36:], 20)
	got, _ := read(t, capture.Options{}, file)
	expect(t, "calls", got.String(), "join@1 >abcdefgh@1 abandoned")
}

func TestFilesMergeByTime(t *testing.T) {
	packets := script(t, chat)
	var done, total int64
	opts := capture.Options{Progress: func(d, all int64) { done, total = d, all }}
	late, early := reshape.Shape{Compression: reshape.Gzip}.Encode(packets[4:]), reshape.Shape{Format: reshape.Pcapng}.Encode(packets[:4])
	got, _ := read(t, opts, late, reshape.Shape{}.Encode(nil), early)
	expect(t, "rotated", got.String(), "open@1 >ping@4 <pong@1 >FIN@2")
	expect(t, "file", filepath.Base(got.streams[0].calls[0].at.File), "part2.pcap")
	expect(t, "progress", [2]int64{done, total}, [2]int64{total, int64(len(late) + 24 + len(early))})

	var directions [2][]reshape.Packet
	for _, p := range packets {
		i := map[bool]int{true: 1}[p.Src == client]
		directions[i] = append(directions[i], p)
	}
	got, _ = read(t, capture.Options{}, reshape.Shape{}.Encode(directions[0]), reshape.Shape{}.Encode(directions[1]))
	expect(t, "a file for each direction", got.String(), "open@1 >ping@3 <pong@2 >FIN@4")
}

func TestPipeDeliversAsItComesAndCanBeCancelled(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	file := encode(t, handshake+"> PA 101 501 ping")
	go func() { _, _ = writer.Write(file) }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	got := &recorder{t: t}
	stats, err := capture.Read(ctx, []string{"-"}, got, capture.Options{Stdin: stdin, Idle: func() {
		if got.String() == "open@1 >ping@4" {
			cancel()
		}
	}})
	expect(t, "error", err, nil)
	expect(t, "why it stopped", ctx.Err(), context.Canceled)
	expect(t, "calls", got.String(), "open@1 >ping@4 abandoned")
	expect(t, "notes", len(stats.Notes), 1)
}

// frameOf returns one packet as an Ethernet frame.
func frameOf(t testing.TB, line string) []byte { return encode(t, line)[24+16:] }

// oddPcapng has every kind of block that is read, and some that are not.
func oddPcapng(t testing.TB) []byte {
	w := reshape.NewWriter(reshape.Pcapng, reshape.Ethernet)
	w.Block(10, append(w.Words(0x544c534b, 5), "first"...))
	w.Block(10, append(w.Words(0x57474b4c, 9), "wireguard"...))
	w.Frame(epoch, frameOf(t, "> PA 1 1 a"), 60)
	w.Block(0xbad, w.Words(1))
	w.Block(4, w.Words(0))
	w.Block(3, append(w.Words(60), frameOf(t, "> PA 2 1 b")...))
	w.Block(1, w.Words(w.Pair(105, 0), 0))
	w.Block(6, w.Words(1, 0, 0, 4, 4, 0))

	second := reshape.NewWriter(reshape.PcapngBigEndian, reshape.SLL)
	const in1024ths = 0x8a << 24
	second.Block(1, second.Words(second.Pair(1, 0), 0, second.Pair(9, 1), in1024ths, second.Pair(14, 8), 0, uint32(epoch.Unix())))
	second.Block(2, append(second.Words(second.Pair(1, 0), 0, 1536, 60, 60), frameOf(t, "> PA 3 1 c")...))
	return append(w.File, second.File...)
}

func TestPcapngBlocks(t *testing.T) {
	var secrets string
	got, stats := read(t, capture.Options{OnSecrets: func(text []byte) { secrets += string(text) }}, oddPcapng(t), reshape.Shape{}.Encode(nil))
	expect(t, "calls", got.String(), "join@1 >a@1 >b@3 >c@5 abandoned")
	expect(t, "secrets", secrets, "first")
	expect(t, "packets", stats.Packets, 4)
	expect(t, "skipped", stats.Skipped, capture.Skipped{LinkType: 1})
	expect(t, "notes", len(stats.Notes), 1)
	expect(t, "a simple packet's time", got.streams[0].calls[1].at.Time, epoch)
	expect(t, "resolution and offset", got.streams[0].calls[2].at.Time, epoch.Add(1500*time.Millisecond))
}

func dnsAnswers(t testing.TB) []byte {
	w := reshape.NewWriter(reshape.Pcap, reshape.Raw)
	name := []byte("broker.example")
	for _, message := range []layers.DNS{
		{Answers: []layers.DNSResourceRecord{
			{Name: name, Type: layers.DNSTypeCNAME, CNAME: name}, {Name: name, Type: layers.DNSTypeA, IP: net.IP{10, 0, 0, 2}},
		}},
		{},
		{ResponseCode: layers.DNSResponseCodeNXDomain},
	} {
		message.QR, message.Questions = true, []layers.DNSQuestion{{Name: name, Type: layers.DNSTypeA}}
		buffer := gopacket.NewSerializeBuffer()
		if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true},
			&layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{10, 0, 0, 53}, DstIP: client.Addr().AsSlice()},
			&layers.UDP{SrcPort: 53, DstPort: 999}, &message); err != nil {
			t.Fatal(err)
		}
		w.Frame(epoch, buffer.Bytes(), len(buffer.Bytes()))
	}
	return w.File
}

func TestDNSAnswers(t *testing.T) {
	got, _ := read(t, capture.Options{Ports: []capture.PortRange{{First: 1, Last: 1}}}, dnsAnswers(t))
	if len(got.notes) != 2 {
		t.Fatalf("%d notes", len(got.notes))
	}
	found, failed := got.notes[0].Lookup, got.notes[1].Lookup
	expect(t, "addresses", slices.Equal(found.Addrs, []netip.Addr{server.Addr()}), true)
	expect(t, "client", found.Client, client.Addr())
	expect(t, "failure", failed.Name+" "+failed.Failure, "broker.example NXDOMAIN")
}

func TestFragmentsThatNeverJoinAreCounted(t *testing.T) {
	file := reshape.Shape{FragmentSize: 24}.Encode(script(t, "> PA 1 1 "+strings.Repeat("x", 40)))
	got, stats := read(t, capture.Options{}, file[:len(file)-16-60])
	expect(t, "calls", got.String(), "")
	expect(t, "skipped", stats.Skipped, capture.Skipped{Fragments: 2})
}
