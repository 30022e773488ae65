package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	logs "go.uber.org/zap/zaptest/observer"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/testkit/kafkatest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds a wait that should be short, on a machine that may be busy.
const patience = 30 * time.Second

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// running is a proxy under test.
type running struct {
	*Proxy
	logs *logs.ObservedLogs
	seen *recorder
	// stop starts the drain, and stopped is closed when Serve has returned.
	stop    context.CancelFunc
	stopped chan struct{}
}

func start(t testing.TB, cfg Config) *running {
	t.Helper()
	core, observed := logs.New(zapcore.InfoLevel)
	r := &running{logs: observed, seen: &recorder{}, stopped: make(chan struct{})}
	if cfg.Listen == "" {
		cfg.Listen = "127.0.0.1:0"
	}
	if cfg.Sink == nil {
		cfg.Sink = r.seen
	}
	cfg.Log, cfg.DialTimeout = cmp.Or(cfg.Log, zap.New(core)), patience
	r.Proxy = must(Listen(cfg))
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	go func() {
		r.Serve(ctx)
		close(r.stopped)
	}()
	t.Cleanup(func() {
		r.stop()
		<-r.stopped
		for _, s := range r.seen.all() {
			if s.closes != 1 {
				t.Errorf("a stream to %s was closed %d times", s.info.Target, s.closes)
			}
		}
	})
	return r
}

func (r *running) awaitLog(t testing.TB, snippet string) {
	t.Helper()
	eventually(t, "a message with "+snippet, func() bool { return r.logs.FilterMessageSnippet(snippet).Len() > 0 })
}

func (r *running) brokerAddr(t testing.TB, id int32) (addr string) {
	t.Helper()
	eventually(t, "a broker's port", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if b := r.brokers[id]; b != nil {
			addr = net.JoinHostPort(r.addr.Addr().String(), strconv.Itoa(int(b.port)))
		}
		return addr != ""
	})
	return addr
}

// streamOf waits for the end of the stream that observed a client.
func (r *running) streamOf(t testing.TB, client net.Conn) (found recorded) {
	t.Helper()
	eventually(t, "the stream's end", func() bool {
		for _, s := range r.seen.all() {
			if s.info.Addrs[stream.Dialer] == netaddr.Of(client.LocalAddr()) {
				found = s
			}
		}
		return found.closes > 0
	})
	return found
}

type recorded struct {
	info   stream.Info
	data   [2][]byte
	notes  []stream.Note
	end    stream.End
	closes int
}

// recorder is a Sink that keeps everything, and panics on a cue.
type recorder struct {
	mu      sync.Mutex
	streams []*recorded
	notes   []stream.Note
	ticks   int
}

const panicCue = "\xffpanic"

type recorderStream struct {
	*recorder
	*recorded
}

func (r *recorder) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *recorder) all() (all []recorded) {
	r.locked(func() {
		for _, s := range r.streams {
			all = append(all, *s)
		}
	})
	return all
}

func (r *recorder) Open(info stream.Info, _ stream.Mark) stream.Stream {
	s := &recorded{info: info}
	r.locked(func() { r.streams = append(r.streams, s) })
	return recorderStream{r, s}
}

func (r *recorder) Note(n stream.Note, _ stream.Mark) {
	r.locked(func() { r.notes = append(r.notes, n) })
}

func (r *recorder) Tick(time.Time) { r.locked(func() { r.ticks++ }) }

func (s recorderStream) Data(from stream.Side, data []byte, _ stream.Mark) {
	if string(data) == panicCue {
		panic("on cue")
	}
	s.locked(func() { s.data[from] = append(s.data[from], data...) })
}

func (recorderStream) Gap(stream.Side, int64, stream.Cause, stream.Mark) {}

func (s recorderStream) Note(n stream.Note, _ stream.Mark) {
	s.locked(func() { s.recorded.notes = append(s.recorded.notes, n) })
}

func (s recorderStream) Close(end stream.End, _ stream.Mark) {
	s.locked(func() { s.end, s.closes = end, s.closes+1 })
}

// peer is one end of a connection, played by the test.
type peer struct {
	*net.TCPConn
	t testing.TB
}

func newPeer(t testing.TB, c net.Conn) peer {
	t.Cleanup(func() { c.Close() })
	_ = c.SetDeadline(time.Now().Add(2 * patience))
	return peer{c.(*net.TCPConn), t}
}

func dial(t testing.TB, addr string) peer { return newPeer(t, must(net.Dial("tcp", addr))) }

func (p peer) send(b []byte) { must(p.Write(b)) }

func (p peer) expect(want []byte) {
	p.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(p, got); err != nil || !slices.Equal(got, want) {
		p.t.Fatalf("got %.80q, %v; want %.80q", got[:n], err, want)
	}
}

func (p peer) expectEnd(want error) {
	p.t.Helper()
	if n, err := p.Read(make([]byte, 1)); n > 0 || !errors.Is(err, want) {
		p.t.Fatalf("got %d bytes, %v; want %v", n, err, want)
	}
}

func (p peer) reset() {
	_ = p.SetLinger(0)
	p.Close()
}

func listen(t testing.TB, addr string) net.Listener {
	l := must(net.Listen("tcp", addr))
	t.Cleanup(func() { l.Close() })
	return l
}

// deadAddr refuses connections for as long as the test runs: its port belongs
// to an outgoing connection, so that nobody else can listen on it.
func deadAddr(t testing.TB) string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	return newPeer(t, must(dialer.Dial("tcp", listen(t, "127.0.0.1:0").Addr().String()))).LocalAddr().String()
}

// scripted is a broker that answers the probe, and leaves the rest to the test.
type scripted struct {
	net.Listener
	t testing.TB
}

// startScripted returns a proxy whose broker 1 the test plays.
func startScripted(t testing.TB, cfg Config) (*running, scripted) {
	broker := scripted{listen(t, "127.0.0.1:0"), t}
	cfg.Bootstrap = []string{broker.Addr().String()}
	r := start(t, cfg)
	broker.answerProbe(nodeAt(1, broker.Addr().String()))
	return r, broker
}

func (s scripted) accept() peer { return newPeer(s.t, must(s.Accept())) }

func nodeAt(id int32, addr string) kmsg.MetadataResponseBroker {
	host, port, _ := net.SplitHostPort(addr)
	return kmsg.MetadataResponseBroker{NodeID: id, Host: host, Port: int32(must(strconv.Atoi(port)))}
}

func (s scripted) answerProbe(brokers ...kmsg.MetadataResponseBroker) {
	probe := s.accept()
	for i, resp := range []kmsg.Response{&kmsg.ApiVersionsResponse{}, &kmsg.MetadataResponse{Brokers: brokers}} {
		must(wire.ReadResponse(probe))
		probe.send(kafkatest.ResponseFrame(resp, int32(i+1)))
	}
	probe.expectEnd(io.EOF)
}

func (s scripted) join(addr string) (client, broker peer) { return dial(s.t, addr), s.accept() }

// tellMetadata passes one Metadata exchange, and returns what the client got.
func tellMetadata(client, broker peer, brokers ...kmsg.MetadataResponseBroker) []kmsg.MetadataResponseBroker {
	resp := &kmsg.MetadataResponse{Version: 12, Brokers: brokers}
	client.send(requestFor(resp, 5))
	broker.expect(requestFor(resp, 5))
	broker.send(kafkatest.ResponseFrame(resp, 5))
	got := &kmsg.MetadataResponse{Version: 12}
	must(0, wire.DecodeResponse(must(wire.ReadResponse(client)), got))
	return got.Brokers
}
