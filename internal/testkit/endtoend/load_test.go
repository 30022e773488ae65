//go:build integration && linux

package endtoend

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

// A call is a request and the scripted broker's answer, which is encoded once:
// a real broker could not keep up with these loads on a small machine.
type call struct{ request, response []byte }

// newCall uses the correlation id to tell the broker which answer is wanted.
func newCall(id int32, req kmsg.Request, resp kmsg.Response) call {
	return call{kafkatest.RequestFrame(req, id, "load"), kafkatest.ResponseFrame(resp, id)}
}

func metadataCall(id int32, broker net.Addr, topics int) call {
	resp := &kmsg.MetadataResponse{Version: 13, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "localhost", Port: int32(broker.(*net.TCPAddr).Port)}}}
	for i := range topics {
		topic := kmsg.MetadataResponseTopic{Topic: kmsg.StringPtr(fmt.Sprint("topic-", i)), TopicID: [16]byte{1, byte(i >> 8), byte(i)}}
		for p := range int32(100) {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: p, Leader: 1, Replicas: ledBy(1), ISR: ledBy(1)})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return newCall(id, &kmsg.MetadataRequest{Version: 13}, resp)
}

func versionsCall(id int32) call {
	return newCall(id, &kmsg.ApiVersionsRequest{}, &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: int16(kmsg.Metadata), MaxVersion: 13}}})
}

func fetchCall(id int32, megabytes int) call {
	batch := kmsg.RecordBatch{Magic: 2, NumRecords: 1, Records: make([]byte, 1e6)}
	batch.Length = int32(len(batch.AppendTo(nil)) - 12)
	asked, answered := kmsg.FetchRequestTopic{TopicID: [16]byte{1}}, kmsg.FetchResponseTopic{TopicID: [16]byte{1}}
	for p := range int32(megabytes) {
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.Partition, partition.RecordBatches = p, batch.AppendTo(nil)
		asked.Partitions, answered.Partitions = append(asked.Partitions, kmsg.FetchRequestTopicPartition{Partition: p}), append(answered.Partitions, partition)
	}
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.Topics = 17, []kmsg.FetchRequestTopic{asked}
	return newCall(id, req, &kmsg.FetchResponse{Version: 17, Topics: []kmsg.FetchResponseTopic{answered}})
}

var sinks = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func (c call) make(conn net.Conn) {
	check(conn.SetDeadline(time.Now().Add(waitLimit)))
	must(conn.Write(c.request))
	var size [wire.PrefixSize]byte
	must(io.ReadFull(conn, size[:]))
	sink := sinks.Get().(*bufio.Reader)
	defer sinks.Put(sink)
	sink.Reset(conn)
	must(sink.Discard(wire.Size(size[:])))
}

// The correlation ids. The proxy's own requests count from 1, and so get the first two.
const (
	versionsID = iota + 1
	brokersID
	heavyID
)

type rig struct {
	address                  string
	versions, brokers, heavy call
}

func (r rig) dial() net.Conn { return must(net.Dial("tcp", r.address)) }

// measure runs a load straight against the broker, and through the proxy. A
// bystander makes a small request every 2 ms meanwhile, to show who is starved.
func measure(b *testing.B, heavy func(broker net.Addr) call, load func(*testing.B, rig)) {
	l := namespace("").listen(b, "127.0.0.1:0")
	r := rig{l.Addr().String(), versionsCall(versionsID), metadataCall(brokersID, l.Addr(), 0), heavy(l.Addr())}
	answers := map[int32][]byte{versionsID: r.versions.response, brokersID: r.brokers.response, heavyID: r.heavy.response}
	go serve(l, func(c net.Conn) {
		// A request is framed as a response is.
		for frame, err := wire.ReadResponse(c); err == nil; frame, err = wire.ReadResponse(c) {
			req, _ := wire.PeekRequest(frame)
			_, _ = c.Write(answers[req.CorrelationID]) // The next read fails too.
		}
	})
	b.Run("direct", func(b *testing.B) {
		defer r.standBy(b)()
		load(b, r)
	})
	b.Run("proxy", func(b *testing.B) {
		cmd := exec.Command(kafkatap, "proxy", "-b", l.Addr().String(), "--listen", "127.0.0.1:0", "--dial-timeout", "1m")
		null := must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
		defer null.Close()
		cmd.Stdout = null
		proxy, r := start(b, cmd), r
		r.address = proxy.await(`broker 1 .* is served at (\S+)`)
		report := r.standBy(b)
		load(b, r)
		report()
		b.ReportMetric(proxy.memory("VmHWM"), "peak-MiB")
		proxy.stop()
		b.Log(proxy.await(`kafkatap: (.* exchanges.*)`))
	})
}

func (r rig) standBy(b *testing.B) (report func()) {
	ctx, stop := context.WithCancel(b.Context())
	c := r.dial()
	var waits []time.Duration
	var asking sync.WaitGroup
	asking.Go(func() {
		defer c.Close()
		for tick := time.Tick(2 * time.Millisecond); len(waits) == 0 || ctx.Err() == nil; <-tick {
			asked := time.Now()
			r.brokers.make(c)
			waits = append(waits, time.Since(asked))
		}
	})
	return func() {
		stop()
		asking.Wait()
		slices.Sort(waits)
		b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "bystander-median-ms")
		b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "bystander-worst-ms")
	}
}

func atOnce(n int, client func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { client(i) })
	}
	all.Wait()
}

func BenchmarkReconnectStorm(b *testing.B) {
	measure(b, func(net.Addr) call { return call{} }, func(b *testing.B, r rig) {
		clients := make([]net.Conn, 5000)
		connect := func(i int) {
			clients[i] = r.dial()
			r.versions.make(clients[i])
			r.brokers.make(clients[i])
		}
		atOnce(len(clients), connect)
		for b.Loop() {
			atOnce(len(clients), func(i int) {
				clients[i].Close()
				connect(i)
			})
		}
		atOnce(len(clients), func(i int) { clients[i].Close() })
	})
}

// Twenty of a hundred consumers never read. The time is that of the other eighty.
func BenchmarkLargeFetches(b *testing.B) {
	measure(b, func(net.Addr) call { return fetchCall(heavyID, 50) }, func(b *testing.B, r rig) {
		const stalled = 20
		var consumers []net.Conn
		for i := range 100 {
			c := r.dial()
			defer c.Close()
			if i < stalled {
				must(c.Write(r.heavy.request))
			} else {
				consumers = append(consumers, c)
			}
		}
		b.SetBytes(int64(len(consumers) * len(r.heavy.response)))
		for b.Loop() {
			atOnce(len(consumers), func(i int) { r.heavy.make(consumers[i]) })
		}
	})
}

func BenchmarkLargeMetadata(b *testing.B) {
	measure(b, func(broker net.Addr) call { return metadataCall(heavyID, broker, 1000) }, func(b *testing.B, r rig) {
		const clients = 20
		b.SetBytes(int64(clients * len(r.heavy.response)))
		for b.Loop() {
			atOnce(clients, func(int) {
				c := r.dial()
				defer c.Close()
				r.heavy.make(c)
			})
		}
	})
}
