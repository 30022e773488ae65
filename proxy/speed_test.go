package proxy

import (
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
)

type discard struct{}

func (d discard) Open(stream.Info, stream.Mark) stream.Stream     { return d }
func (discard) Note(stream.Note, stream.Mark)                     {}
func (discard) Tick(time.Time)                                    {}
func (discard) Data(stream.Side, []byte, stream.Mark)             {}
func (discard) Gap(stream.Side, int64, stream.Cause, stream.Mark) {}
func (discard) Close(stream.End, stream.Mark)                     {}

type load struct {
	name              string
	request, response []byte
}

func produceLoad(name string, size int) load {
	req := &kmsg.ProduceRequest{Version: 13, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{Partitions: []kmsg.ProduceRequestTopicPartition{{Records: make([]byte, size)}}}}}
	resp := &kmsg.ProduceResponse{Version: 13, Topics: []kmsg.ProduceResponseTopic{{Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()}}}}
	return load{name, kafkatest.RequestFrame(req, 1, "load"), kafkatest.ResponseFrame(resp, 1)}
}

func fetchLoad(name string, size int) load {
	resp := bigFetch(size/2, "")
	return load{name, requestFor(resp, 1), kafkatest.ResponseFrame(resp, 1)}
}

func loads() []load {
	return []load{produceLoad("produce-1KiB", 1<<10), produceLoad("produce-1MiB", 1<<20), fetchLoad("fetch-1KiB", 1<<10), fetchLoad("fetch-1MiB", 1<<20)}
}

// roundTripper returns a function that makes one exchange through the proxy.
func roundTripper(t testing.TB, l load) func() {
	r, cluster := startScripted(t, Config{Sink: discard{}})
	client, broker := cluster.join(r.Addr().String())
	go func() {
		for buf, err := make([]byte, len(l.request)), error(nil); err == nil; {
			if _, err = io.ReadFull(broker.TCPConn, buf); err == nil {
				_, err = broker.Write(l.response)
			}
		}
	}()
	buf := make([]byte, len(l.response))
	return func() {
		client.send(l.request)
		must(io.ReadFull(client.TCPConn, buf))
	}
}

// poolsLeak is true under the race detector, which drops what is put in pools.
func poolsLeak() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestSteadyTrafficDoesNotAllocate(t *testing.T) {
	if poolsLeak() {
		t.Skip("the race detector makes sync.Pool allocate")
	}
	for _, l := range loads() {
		if allocs := testing.AllocsPerRun(50, roundTripper(t, l)); allocs > 0 {
			t.Errorf("%s: %v allocations an exchange", l.name, allocs)
		}
	}
}

func TestIdleConnectionsHoldNoBuffer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only the Linux build waits without a buffer")
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const conns = 100
	r, cluster := startScripted(t, Config{Sink: discard{}})
	l := fetchLoad("", 128<<10)
	before := heap()
	for range conns {
		client, broker := cluster.join(r.Addr().String())
		client.send(l.request)
		broker.expect(l.request)
		go broker.send(l.response)
		client.expect(l.response)
	}
	if each := (heap() - before) / conns; each > 8<<10 {
		t.Errorf("an idle connection holds %d bytes of heap", each)
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	for _, l := range loads() {
		b.Run(l.name, func(b *testing.B) {
			roundTrip := roundTripper(b, l)
			b.SetBytes(int64(len(l.request) + len(l.response)))
			b.ReportAllocs()
			for b.Loop() {
				roundTrip()
			}
		})
	}
}

// BenchmarkScan measures what the proxy adds to a blind copy.
func BenchmarkScan(b *testing.B) {
	for _, l := range loads() {
		b.Run(l.name, func(b *testing.B) {
			w := newScanners("proxy")
			b.ReportAllocs()
			for b.Loop() {
				for piece := range slices.Chunk(l.request, 64<<10) {
					w.requests.scan(piece)
				}
				for piece := range slices.Chunk(l.response, 64<<10) {
					must(w.responses.rewrite(piece))
					w.responses.release()
				}
			}
		})
	}
}
