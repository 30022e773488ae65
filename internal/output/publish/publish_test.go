package publish

import (
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"kafkatap/decode/event"
	"kafkatap/internal/clientconfig"
)

func start(t *testing.T, brokers []string, options Options) (*Publisher, chan error) {
	t.Helper()
	failures := make(chan error, 1)
	options.Target, options.Failed = Target{brokers, "events"}, func(err error) { failures <- err }
	p, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	return p, failures
}

func TestChosenEventsArriveInOrder(t *testing.T) {
	t.Parallel()
	cluster := kfake.MustCluster(kfake.SeedTopics(3, "events"), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "tap", "secret"))
	defer cluster.Close()
	login := scram.Auth{User: "tap", Pass: "secret"}.AsSha256Mechanism()
	p, _ := start(t, cluster.ListenAddrs(), Options{Key: "pod-1", Security: clientconfig.Config{SASL: login}, Filter: func(e *event.Event) bool { return e.Msg != "filtered" }})
	data := func(topic string, bytes int64) event.PartitionData {
		return event.PartitionData{Topic: topic, Bytes: bytes}
	}
	for _, e := range []event.Event{
		{Msg: "first"},
		{Msg: "filtered"},
		{Kind: event.Exchange, Msg: "an idle reader", Traffic: event.Traffic{Topics: []string{"events"}}},
		{Kind: event.Exchange, Msg: "a replica", Traffic: event.Traffic{Topics: []string{"orders", "events"}, Partitions: []event.PartitionData{data("orders", 0), data("events", 9)}}},
		{Kind: event.Exchange, Msg: "other data", Traffic: event.Traffic{Topics: []string{"orders", "events"}, Partitions: []event.PartitionData{data("orders", 9), data("events", 9)}}},
		{Msg: "trouble\n", Level: event.Warn, Subject: event.Subject{Topic: "events"}},
	} {
		p.Event(&e)
	}
	p.Tick(time.Now())

	reader, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.SASL(login), kgo.ConsumeTopics("events"))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for len(got) < 3 && ctx.Err() == nil {
		for _, record := range reader.PollFetches(ctx).Records() {
			var e event.Event
			if err := json.Unmarshal(record.Value, &e); err != nil || string(record.Key) != "pod-1" {
				t.Errorf("%s: %s: %v", record.Key, record.Value, err)
			}
			if record.Attrs.CompressionType() != 0 {
				t.Error("a batch is compressed, which Event Hubs refuses")
			}
			got = append(got, e.Msg)
		}
	}
	p.End()
	if !slices.Equal(got, []string{"first", "other data", "trouble\n"}) || p.Dropped() != 0 {
		t.Errorf("got %q, and %d were dropped", got, p.Dropped())
	}
}

func TestAWrongPasswordIsToldAtOnce(t *testing.T) {
	t.Parallel()
	cluster := kfake.MustCluster(kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "tap", "secret"))
	defer cluster.Close()
	p, failures := start(t, cluster.ListenAddrs(), Options{Security: clientconfig.Config{SASL: scram.Auth{User: "tap", Pass: "hunter2"}.AsSha256Mechanism()}})
	defer p.End()
	if text := (<-failures).Error(); !strings.Contains(text, "login") || strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func TestASilentClusterCostsOnlyEvents(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	p, _ := start(t, []string{silent.Addr().String()}, Options{})
	conn, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	own, broker := netip.MustParseAddrPort(conn.RemoteAddr().String()), netip.MustParseAddrPort(silent.Addr().String())
	stranger := netip.AddrPortFrom(own.Addr(), own.Port()^1)
	if runtime.GOOS == "linux" && (!p.Owns(own, broker) || !p.Owns(broker, own) || p.Owns(stranger, broker)) {
		t.Error("it does not know its own connection")
	}

	const sent = 2000
	e := event.Event{Msg: strings.Repeat("x", 10_000)}
	for range sent {
		p.Event(&e)
	}
	if p.Dropped() < sent/2 {
		t.Errorf("it holds all but %d", p.Dropped())
	}
	p.End()
	if p.Dropped() != sent {
		t.Errorf("%d of %d are counted", p.Dropped(), sent)
	}
}

func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{"a:1,[::1]:9092/events", "a:1", "a/t", "a:1/", "a:1/a/b", "kafka://a:1/t", "a:0/t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if err == nil && (strings.Join(target.Brokers, ",")+"/"+target.Topic != text || target.Topic == "" || strings.Count(text, "/") != 1 || !strings.Contains(text, ":")) {
			t.Errorf("%q gave %v", text, target)
		}
	})
}
