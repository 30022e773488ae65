package capture_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kafkatap/capture"
	"kafkatap/internal/testkit/reshape"
)

// recorder is a Sink that keeps every call, and checks the seam's own rules.
type recorder struct {
	t       testing.TB
	streams []*recorded
	// log has one short line a call, apart from ticks.
	log   []string
	notes []capture.Note
	ticks []time.Time
}

type recorded struct {
	*recorder
	info   capture.Info
	calls  []call
	own    []capture.Note
	closed bool
	end    capture.End
	endAt  capture.Mark
}

// call is Data, or else a Gap.
type call struct {
	from capture.Side
	data []byte
	gap  int64
	at   capture.Mark
}

func (r *recorder) Open(info capture.Info, at capture.Mark) capture.Stream {
	s := &recorded{recorder: r, info: info}
	r.streams = append(r.streams, s)
	word := map[bool]string{true: "open", false: "join"}[info.FromStart]
	r.log = append(r.log, fmt.Sprintf("%s@%d", word, at.Packet))
	return s
}

func (r *recorder) Note(note capture.Note, _ capture.Mark) { r.notes = append(r.notes, note) }

func (r *recorder) Tick(now time.Time) {
	if n := len(r.ticks); n > 0 && !now.After(r.ticks[n-1]) {
		r.t.Errorf("tick %v came after %v", now, r.ticks[n-1])
	}
	r.ticks = append(r.ticks, now)
}

func (s *recorded) add(line string) {
	if s.closed {
		s.t.Errorf("%s came after Close", line)
	}
	s.log = append(s.log, line)
}

var arrows = [2]string{">", "<"}

func (s *recorded) Data(from capture.Side, data []byte, at capture.Mark) {
	if len(data) == 0 {
		s.t.Error("Data without bytes")
	}
	s.add(fmt.Sprintf("%s%.20s@%d", arrows[from], data, at.Packet))
	s.calls = append(s.calls, call{from: from, data: bytes.Clone(data), at: at})
}

func (s *recorded) Gap(from capture.Side, size int64, cause capture.Cause, at capture.Mark) {
	s.add(fmt.Sprintf("%s[%d %s]", arrows[from], size, cause))
	s.calls = append(s.calls, call{from: from, gap: size, at: at})
}

// Note keeps a connection's notes apart from those of the capture.
func (s *recorded) Note(note capture.Note, at capture.Mark) {
	if s.closed {
		s.t.Error("a note came after Close")
	}
	if note.HalfClosed != nil {
		s.add(fmt.Sprint("half@", at.Packet))
	}
	s.own = append(s.own, note)
}

func (s *recorded) Close(end capture.End, at capture.Mark) {
	line := string(end.How)
	if end.How == capture.Closed {
		line = fmt.Sprintf("%s%s@%d", arrows[end.By], map[bool]string{true: "RST", false: "FIN"}[end.Reset], at.Packet)
	}
	s.add(line)
	s.closed, s.end, s.endAt = true, end, at
}

func (r *recorder) String() string { return strings.Join(r.log, " ") }

func (r *recorder) checkClosed() {
	for _, s := range r.streams {
		if !s.closed {
			r.t.Errorf("%v was never closed", s.info.Addrs)
		}
	}
}

// tryRead reads one file as standard input, or several from disk.
func tryRead(t testing.TB, opts capture.Options, files ...[]byte) (*recorder, capture.Stats, error) {
	t.Helper()
	paths := []string{"-"}
	opts.Stdin = bytes.NewReader(files[0])
	if len(files) > 1 {
		paths = save(t, files...)
	}
	r := &recorder{t: t}
	stats, err := capture.Read(t.Context(), paths, r, opts)
	r.checkClosed()
	return r, stats, err
}

func read(t testing.TB, opts capture.Options, files ...[]byte) (*recorder, capture.Stats) {
	t.Helper()
	r, stats, err := tryRead(t, opts, files...)
	if err != nil {
		t.Fatal(err)
	}
	return r, stats
}

func save(t testing.TB, files ...[]byte) (paths []string) {
	t.Helper()
	dir := t.TempDir()
	for i, file := range files {
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("part%d.pcap", i)))
		if err := os.WriteFile(paths[i], file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func load(t testing.TB, name string) *reshape.Recording {
	t.Helper()
	recording, err := reshape.Load("../pcaps/" + name + ".pcap")
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

var (
	client = netip.MustParseAddrPort("10.0.0.1:40000")
	server = netip.MustParseAddrPort("10.0.0.2:9092")
	epoch  = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
)

// script builds packets from lines such as "> PA 1 1 hello": the direction,
// flags, sequence and acknowledgement numbers, and a payload in which ~ is a
// zero byte. Packets are 1 ms apart, and a line such as "+5s" adds to that.
func script(t testing.TB, text string) (packets []reshape.Packet) {
	t.Helper()
	now := epoch
	for line := range strings.SplitSeq(text, ";") {
		if line == "" {
			continue
		}
		if pause, err := time.ParseDuration(strings.TrimSpace(line)); err == nil {
			now = now.Add(pause)
			continue
		}
		p := reshape.Packet{Time: now, Src: client, Dst: server}
		var direction, flags, payload string
		if n, err := fmt.Sscan(line, &direction, &flags, &p.Seq, &p.Ack, &payload); n < 4 {
			t.Fatalf("%q: %v", line, err)
		}
		if direction == "<" {
			p.Src, p.Dst = server, client
		}
		for _, flag := range flags {
			p.Flags |= 1 << strings.IndexRune("FSRPA", flag)
		}
		p.Payload = []byte(strings.ReplaceAll(payload, "~", "\x00"))
		packets, now = append(packets, p), now.Add(time.Millisecond)
	}
	return packets
}

const (
	handshake = "> S 100 0; < SA 500 101; > A 101 501;"
	// chat is a whole conversation, and chatLog its calls.
	chat    = handshake + "> PA 101 501 ping; < PA 501 105 pong; > FA 105 505; < FA 505 106; > A 106 506"
	chatLog = "open@1 >ping@4 <pong@5 >FIN@6"
)

func encode(t testing.TB, text string) []byte {
	t.Helper()
	return reshape.Shape{}.Encode(script(t, text))
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
