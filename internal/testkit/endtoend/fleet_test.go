//go:build integration && linux

package endtoend

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

// fleetReport is the part of a report that these tests read.
type fleetReport struct {
	Summary  struct{ Events int64 }
	Findings []event.Event
	Impacts  []event.Event
}

func parseReport(text string) (r fleetReport) {
	check(json.Unmarshal([]byte(text), &r))
	return r
}

// keepWriting writes to every partition until ctx ends, and counts the rounds.
func keepWriting(ctx context.Context, client *kgo.Client, topic string) *atomic.Int64 {
	var rounds atomic.Int64
	go func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			var records []*kgo.Record
			for p := range int32(partitions) {
				records = append(records, &kgo.Record{Topic: topic, Partition: p})
			}
			if client.ProduceSync(ctx, records...).FirstErr() == nil {
				rounds.Add(1)
			}
		}
	}()
	return &rounds
}

func TestTenProxiesPublishOneCrash(t *testing.T) {
	s := newSite(t)
	orders := s.createTopic(t, "orders", 3)
	// The broker that crashes leads one of this topic's partitions too.
	events := s.Bootstrap(lab.Plaintext) + "/" + s.createTopic(t, "events", 3)
	var taps, clients []string
	var proxies []*process
	var rounds []*atomic.Int64
	writing, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	for i := range 10 {
		taps = append(taps, fmt.Sprint("pod-", i))
		clients = append(clients, fmt.Sprint("shop-", i))
		listen := listenAddress("127.0.0.1")
		proxies = append(proxies, s.proxy(t, listen, lab.Plaintext, "--name", taps[i], "--publish", events))
		rounds = append(rounds, keepWriting(writing, newClient(t, s.host, listen, kgo.ClientID(clients[i])), orders))
	}
	awaitWrites := func() {
		for _, count := range rounds {
			wanted := count.Load() + 2
			eventually(t, func() error {
				if count.Load() < wanted {
					return context.DeadlineExceeded
				}
				return nil
			})
		}
	}
	awaitWrites()
	restart := s.takeDown(t, 3, s.KillBroker)
	awaitWrites()

	expectOneOutage := func(r fleetReport) error {
		outages := slices.DeleteFunc(slices.Clone(r.Findings), func(f event.Event) bool { return f.FindingKind != event.FindingBrokerDown })
		if len(outages) != 1 || !outages[0].BrokerID.Is(3) || !slices.Equal(outages[0].Taps, taps) || !slices.Equal(outages[0].Hurt, clients) {
			return fmt.Errorf("the findings are %s", must(json.Marshal(r.Findings)))
		}
		for _, client := range clients {
			if !slices.ContainsFunc(r.Impacts, func(e event.Event) bool { return e.ClientID == client && e.FindingID == outages[0].FindingID }) {
				return fmt.Errorf("no impact on %s names the outage", client)
			}
		}
		return nil
	}
	eventually(t, func() error {
		return expectOneOutage(parseReport(run(t, s.host.command(kafkatap, "report", "-o", "json", "--timeout", "3m", "--since", "10m", "--from", events))))
	})
	t.Log(run(t, s.host.command(kafkatap, "report", "--timeout", "3m", "--from", events)))

	files := []string{"report", "-o", "json"}
	for _, proxy := range proxies {
		proxy.signal(syscall.SIGKILL)
		files = append(files, writeFile(t, proxy.stdout.String()))
	}
	if err := expectOneOutage(parseReport(run(t, exec.Command(kafkatap, files...)))); err != nil {
		t.Errorf("from files: %v", err)
	}
	stopWriting()
	restart()
	s.awaitInSync(t, orders)
}

// BenchmarkReportFromTopic gives the peak memory for ever more events of 50 taps.
func BenchmarkReportFromTopic(b *testing.B) {
	cluster := lab.New(b, lab.Options{Brokers: 1, Properties: []string{"auto.create.topics.enable=true", "num.partitions=12"}})
	writer := must(kgo.NewClient(kgo.SeedBrokers(cluster.Addr(1, lab.Plaintext)), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1),
		kgo.DefaultProduceTopic("events"), kgo.ProducerBatchCompression(kgo.NoCompression())))
	defer writer.Close()
	sample := parseEvents(b, run(b, exec.Command(kafkatap, "read", "-v", "-o", "json", "../../cli/demo.pcap.gz")))
	began := time.Now().Add(-time.Hour)
	written := 0
	for _, total := range []int{250_000, 500_000, 1_000_000, 2_000_000} {
		for ; written < total; written++ {
			const taps = 50
			e := sample[written/taps%len(sample)]
			e.Tap = fmt.Sprint("pod-", written%taps)
			e.Client = fmt.Sprintf("10.1.0.%d:%d", written%taps, 40000+e.Conn)
			e.Time = began.Add(time.Duration(written) * time.Millisecond)
			writer.Produce(b.Context(), &kgo.Record{Key: []byte(e.Tap), Value: must(json.Marshal(&e)), Timestamp: e.Time}, nil)
		}
		check(writer.Flush(b.Context()))
		reader := exec.Command(kafkatap, "report", "-o", "json", "--timeout", "3m", "--from", cluster.Addr(1, lab.Plaintext)+"/events")
		if read := parseReport(string(must(reader.Output()))).Summary.Events; read != int64(total) {
			b.Fatalf("%d of %d events were read", read, total)
		}
		state := reader.ProcessState
		b.Logf("%9d events: %3d MiB, %.1f s of CPU", total, state.SysUsage().(*syscall.Rusage).Maxrss>>10, (state.UserTime() + state.SystemTime()).Seconds())
	}
}
