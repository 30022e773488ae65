package pcapwriter

import (
	"bytes"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/capture"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/kafka"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/internal/testkit/replay"
)

const broker = "10.0.0.1:9092"

var create = flag.String("create", "", "write this release's fixture to this `file`")

// story is what a stream of events says, apart from times and numbering.
type story []string

func (s *story) sink() stream.Sink {
	tracker := track.New(event.Func(func(e *event.Event) {
		switch e.Kind {
		case event.Exchange:
			*s = append(*s, fmt.Sprint(e.Client, " ", e.Broker, " ", e.API, " ", e.CorrelationID.Value, " ", e.Outcome, " ", e.RequestBytes, e.ResponseBytes, e.Records.Value, e.Errors))
		case event.Gap:
			*s = append(*s, fmt.Sprint("gap ", e.Cause, " ", e.Bytes.Value))
		case event.Auth, event.ConnectionFailed, event.Undecoded:
			*s = append(*s, fmt.Sprint(e.Kind, " ", e.Principal, " ", e.OK.Value))
		case event.ConnectionClose:
			*s = append(*s, fmt.Sprint("close ", e.Client, " ", e.ClosedBy, " ", e.Reset.Value))
		}
	}), track.Options{})
	return decode.New(tracker.Handler(), decode.Options{})
}

func (s story) count(word string) int { return strings.Count(strings.Join(s, "\n"), word) }

func start(t testing.TB, options Options) (*Recorder, *story) {
	t.Helper()
	if options.Path == "" {
		options.Path = filepath.Join(t.TempDir(), "kafka.pcapng")
	}
	seen := new(story)
	r := New(seen.sink(), options)
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	return r, seen
}

func read(t testing.TB, paths ...string) (s story) {
	t.Helper()
	if stats, err := capture.Read(t.Context(), paths, s.sink(), capture.Options{}); err != nil || len(stats.Notes) > 0 {
		t.Fatal(err, stats.Notes)
	}
	return s
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func produce(c *kafkatest.Conversation, value []byte) {
	c.Exchange(&kmsg.ProduceRequest{Version: 9, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: kafkatest.Batch(0, value)}},
	}}}, &kmsg.ProduceResponse{})
}

func TestRecordingsReadBackTheSame(t *testing.T) {
	for _, name := range []string{"every-api", "sasl", "tls", "admin", "old-cluster", "transactions"} {
		r, seen := start(t, Options{})
		replay.Streams(t, replay.File(t, name), fromStart{r})
		r.Close()
		saved := read(t, r.options.Path)
		slices.Sort(saved)
		slices.Sort(*seen)
		if !slices.Equal(saved, *seen) || len(saved) == 0 || r.Dropped() > 0 {
			t.Errorf("%s: %d of %d lines, %d bytes dropped; lacking %q", name, len(saved), len(*seen), r.Dropped(),
				slices.DeleteFunc(*seen, func(line string) bool { return slices.Contains(saved, line) }))
		}
	}
}

// fromStart leaves out the connections that a proxy could not have seen.
type fromStart struct{ *Recorder }

func (s fromStart) Open(info stream.Info, at stream.Mark) stream.Stream {
	if !info.FromStart {
		return new(story).sink().Open(info, at)
	}
	return s.Recorder.Open(info, at)
}

// chopped delivers bytes a few at a time.
type chopped struct {
	stream.Stream
	size int
}

func (c chopped) Data(from stream.Side, data []byte, at stream.Mark) {
	for piece := range slices.Chunk(data, c.size) {
		c.Stream.Data(from, piece, at)
	}
}

// playSecrets sends "hunter2" in each way that must not reach a file.
func playSecrets(s *kafkatest.Scene, pieceSize int) {
	dial := func() *kafkatest.Conversation {
		c := s.Dial("app", broker)
		c.Stream = chopped{c.Stream, pieceSize}
		return c
	}
	long := strings.Repeat("hunter2", 500)
	c := dial()
	c.Exchange(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}, &kmsg.SASLHandshakeResponse{})
	c.Exchange(&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("\x00alice\x00" + long)}, &kmsg.SASLAuthenticateResponse{SASLAuthBytes: []byte("hunter2")})
	produce(c, []byte("a record"))
	c.Exchange(&kmsg.DescribeConfigsRequest{Version: 4}, &kmsg.DescribeConfigsResponse{Resources: []kmsg.DescribeConfigsResponseResource{{
		Configs: []kmsg.DescribeConfigsResponseResourceConfig{{Name: "ssl.key.password", Value: &long}},
	}}})
	c.Exchange(&kmsg.FetchRequest{Version: 13, Topics: []kmsg.FetchRequestTopic{{TopicID: kafka.MetadataLogID}}},
		&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{TopicID: kafka.MetadataLogID, Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: kafkatest.Batch(0, []byte(long))}}}}})
	c.Data(stream.Dialer, kafkatest.Frame([]byte("\x00\x7f\x00\x00\x00\x00\x00\x09\x00\x03app hunter2")), s.Mark())
	unfinished := kafkatest.RequestFrame(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte(long)}, 10, "app")
	c.Data(stream.Dialer, unfinished[:2000], s.Mark())
	c.HangUp(stream.Dialer)

	c = dial()
	c.Exchange(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, &kmsg.SASLHandshakeResponse{})
	c.Data(stream.Dialer, kafkatest.Frame([]byte("\x00bob\x00"+long)), s.Mark())
	c.Data(stream.Listener, kafkatest.Frame([]byte("hunter2")), s.Mark())
	produce(c, bytes.Repeat([]byte("a long record"), 200))
	c.Data(stream.Dialer, unfinished[:100], s.Mark())
	c.HangUp(stream.Listener)

	for _, other := range []string{"GET / HTTP/1.1\r\nAuthorization: hunter2\r\n\r\n", "AUTH hunter2\r\n", "\x00\x00\x00\x0c\x00\x03\x00\x00hunter2\x00hunter2"} {
		c = dial()
		c.Data(stream.Dialer, []byte(other), s.Mark())
		c.Data(stream.Listener, []byte("\x00\x00\x00\x07hunter2"), s.Mark())
		c.HangUp(stream.Listener)
	}
}

func TestSecretsAreBlankedAndRecordsKept(t *testing.T) {
	for _, pieceSize := range []int{1, 700, 1 << 20} {
		r, seen := start(t, Options{})
		playSecrets(kafkatest.NewScene(r), pieceSize)
		r.Close()
		payloads := new(transcript)
		if _, err := capture.Read(t.Context(), []string{r.options.Path}, payloads, capture.Options{}); err != nil {
			t.Fatal(err)
		}
		text := payloads.String()
		if strings.Contains(text, "hunt") || strings.Contains(text, "ter2") {
			t.Errorf("in pieces of %d, a secret is in the file", pieceSize)
		}
		for _, kept := range []string{"alice", "bob", "a record", "a long record", "ssl.key.password", "GET "} {
			if !strings.Contains(text, kept) {
				t.Errorf("in pieces of %d, %q is not in the file", pieceSize, kept)
			}
		}
		if saved := read(t, r.options.Path); saved.count(" answered") != 7 || seen.count(" answered") != 7 || saved.count("auth") != seen.count("auth") {
			t.Errorf("in pieces of %d, saved\n%q\nof\n%q", pieceSize, saved, *seen)
		}
	}
}

// transcript joins all the bytes of a capture.
type transcript struct{ bytes.Buffer }

func (t *transcript) Open(stream.Info, stream.Mark) stream.Stream     { return t }
func (t *transcript) Data(_ stream.Side, data []byte, _ stream.Mark)  { t.Write(data) }
func (*transcript) Gap(stream.Side, int64, stream.Cause, stream.Mark) {}
func (*transcript) Note(stream.Note, stream.Mark)                     {}
func (*transcript) Close(stream.End, stream.Mark)                     {}
func (*transcript) Tick(time.Time)                                    {}

func TestRotatedFilesOpenAloneAndTogether(t *testing.T) {
	const size = 16 << 10
	path := filepath.Join(t.TempDir(), "kafka.pcapng")
	for _, count := range []int{100, 3} {
		r, seen := start(t, Options{Path: path, RotateBytes: size, RotateCount: count})
		s := kafkatest.NewScene(r)
		a, b := s.Dial("app", broker), s.Dial("app", "[2001:db8::1]:9092")
		for range 40 {
			produce(a, make([]byte, 1500))
			produce(b, make([]byte, 10))
		}
		r.Close()
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
		for _, path := range paths {
			if len(contents(t, path)) > size || read(t, path).count("Produce") == 0 {
				t.Errorf("%s has %d bytes, and %q", path, len(contents(t, path)), read(t, path))
			}
		}
		if count == 3 && len(paths) != 3 {
			t.Errorf("kept %q", paths)
		}
		if saved := read(t, paths...); count == 100 && (len(paths) < 5 || !slices.Equal(saved[:80], *seen)) {
			t.Errorf("%d files hold %q", len(paths), saved)
		}
		path = filepath.Join(t.TempDir(), "kafka")
	}
}

func TestAnEarlierFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kafka.pcapng")
	if err := os.WriteFile(path, bytes.Repeat([]byte("old"), 1000), 0o644); err != nil {
		t.Fatal(err)
	}
	r, _ := start(t, Options{Path: path})
	produce(kafkatest.NewScene(r).Dial("app", broker), nil)
	r.Close()
	if info, _ := os.Stat(path); info.Mode() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", info.Mode())
	}
	r, _ = start(t, Options{Path: path, RotateBytes: 1 << 20, RotateCount: 2})
	r.Close()
	if kept := read(t, filepath.Join(filepath.Dir(path), "kafka.1.pcapng")); kept.count("Produce") != 1 {
		t.Errorf("a restart with rotation kept %q", kept)
	}
}

func TestAFullQueueLeavesAHole(t *testing.T) {
	// Until it is started, nothing is written, as with a disk that hangs.
	r := New(new(story).sink(), Options{Path: filepath.Join(t.TempDir(), "kafka.pcapng")})
	c := kafkatest.NewScene(r).Dial("app", broker)
	for range 20 {
		produce(c, make([]byte, 1<<20))
	}
	produce(c, nil)
	c.HangUp(stream.Dialer)
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	r.Close()
	expectHoles(t, r, 21)
}

func TestAFrameTooLargeToHoldKeepsItsHeader(t *testing.T) {
	r, _ := start(t, Options{})
	c := kafkatest.NewScene(r).Dial("app", broker)
	produce(c, nil)
	c.Exchange(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: bytes.Repeat([]byte("hunter2 "), maxFrameBytes/8)}, &kmsg.SASLAuthenticateResponse{})
	produce(c, nil)
	r.Close()
	expectHoles(t, r, 3)
	if bytes.Contains(contents(t, r.options.Path), []byte("hunter2")) {
		t.Error("the secret is in the file")
	}
}

// expectHoles checks that a reader finds just the bytes missing that were counted.
func expectHoles(t *testing.T, r *Recorder, answered int) {
	t.Helper()
	var missing int64
	saved := read(t, r.options.Path)
	for _, line := range saved {
		var size int64
		if _, err := fmt.Sscanf(line, "gap packet_loss %d", &size); err == nil {
			missing += size
		}
	}
	if missing == 0 || missing != r.Dropped() || saved.count(" answered") != answered {
		t.Errorf("%d bytes were counted, and the file says %q", r.Dropped(), saved)
	}
}

// playEndings has every way that a connection ends, and two with the same ports.
func playEndings(s *kafkatest.Scene) {
	for _, end := range []stream.End{{How: stream.Closed}, {How: stream.Closed, By: stream.Listener, Reset: true}, {How: stream.Abandoned}} {
		c := s.Dial("app", broker)
		produce(c, nil)
		s.Wait(time.Second)
		c.Close(end, s.Mark())
	}
	s.Dial("app", broker).Close(stream.End{How: stream.Refused}, s.Mark())
	s.Dial("app", broker).Close(stream.End{How: stream.TimedOut}, s.Mark())
	s.Wait(5 * time.Second)
	twins := []*kafkatest.Conversation{s.Dial("a", broker), s.Dial("b", broker)}
	for _, c := range twins {
		c.Stream = s.Sink.Open(stream.Info{Addrs: [2]netip.AddrPort{netip.MustParseAddrPort("[::1]:5000"), netip.MustParseAddrPort(broker)}, FromStart: true}, s.Mark())
	}
	for _, c := range slices.Concat(twins, twins) {
		produce(c, nil)
	}
}

// The files in testdata were written by earlier releases. Add to them with
// -create, and never replace one.
func TestFilesOfEveryReleaseOpen(t *testing.T) {
	r, _ := start(t, Options{Path: *create})
	s := kafkatest.NewScene(r)
	playSecrets(s, 1<<20)
	playEndings(s)
	r.Close()
	paths, _ := filepath.Glob("testdata/*.pcapng")
	if len(paths) == 0 {
		t.Error("there is no fixture")
	}
	for _, path := range append(paths, r.options.Path) {
		saved := read(t, path)
		for word, want := range map[string]int{
			" answered": 14, "Produce": 9, "auth User:alice true": 1, "auth User:bob true": 1, "connection_failed": 2, "broker true": 1, "[::1]:5001": 3, "packet_loss": 0, "gap cut_off": 1, "SaslAuthenticate 10 unanswered": 1,
		} {
			if got := saved.count(word); got != want {
				t.Errorf("%s has %d of %q, not %d:\n%s", path, got, word, want, strings.Join(saved, "\n"))
			}
		}
	}
}

// Whatever comes, every byte is queued once, and can be blanked.
func FuzzConn(f *testing.F) {
	f.Add(kafkatest.RequestFrame(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, 1, "app"), kafkatest.ResponseFrame(&kmsg.SASLHandshakeResponse{}, 1), uint8(3))
	f.Add(kafkatest.RequestFrame(&kmsg.FetchRequest{Version: 13}, 1, "app"), []byte{0, 0, 0, 0, 22, 3, 1, 0}, uint8(200))
	r := New(new(transcript), Options{})
	f.Fuzz(func(t *testing.T, requests, responses []byte, size uint8) {
		r.Sink, r.filling.items, r.filling.bytes = new(transcript), nil, r.filling.bytes[:0]
		r.dropped.Store(0)
		s := kafkatest.NewScene(r)
		c := chopped{s.Dial("app", broker).Stream, int(size) + 1}
		for range 2 {
			c.Data(stream.Dialer, requests, s.Mark())
			c.Data(stream.Listener, responses, s.Mark())
		}
		c.Close(stream.End{How: stream.Closed}, s.Mark())
		for _, it := range r.filling.items {
			it.blank(it.from, it.data)
		}
		if got := len(r.filling.bytes) + int(r.Dropped()); got != 2*(len(requests)+len(responses)) || r.holding.Load() != 0 {
			t.Errorf("%d bytes are accounted for, and %d held", got, r.holding.Load())
		}
	})
}

// BenchmarkWriter shows the rate above which bytes are dropped, on any disk.
func BenchmarkWriter(b *testing.B) {
	w := &writer{recorder: New(nil, Options{}), files: files{Options: Options{Path: os.DevNull}}}
	if err := w.files.open(); err != nil {
		b.Fatal(err)
	}
	addr := netip.MustParseAddrPort(broker)
	it := item{frame: frame{kind: harmless}, flow: newFlow([2]netip.AddrPort{addr, addr}, 0), data: make([]byte, 128<<10)}
	b.SetBytes(int64(len(it.data)))
	for b.Loop() {
		it.next = it.flow.written
		w.write(&it)
	}
}
