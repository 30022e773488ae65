package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

func TestAClientStaysBehindTheProxyAcrossALeaderMove(t *testing.T) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, "orders")))
	defer cluster.Close()
	r := start(t, Config{Bootstrap: cluster.ListenAddrs()[:1]})
	client := must(kgo.NewClient(
		kgo.SeedBrokers(r.Addr().String()), kgo.DefaultProduceTopic("orders"), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("readers"), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			for _, direct := range cluster.ListenAddrs() {
				if addr == direct {
					t.Errorf("the client dialled the broker at %s", addr)
				}
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		})))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for round := range 4 {
		value := strings.Repeat(fmt.Sprint(round), 1+round*200_000)
		must(0, client.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr())
		// kfake makes a consumer start over after a move, with or without a proxy.
		for seen := false; !seen; {
			must(0, ctx.Err())
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { seen = seen || string(r.Value) == value })
		}
		must(0, cluster.MoveTopicPartition("orders", 0, (cluster.LeaderFor("orders", 0)+1)%3))
	}
	if warnings := r.logs.FilterMessageSnippet("unchanged"); warnings.Len() > 0 {
		t.Errorf("%v", warnings.All())
	}
}

// quietPorts returns the first of n ports that are free, and below those that
// the system hands out unasked.
func quietPorts(t *testing.T, n int) int {
	for first := 21000 + syscall.Getpid()%200*50; first < 32000; first += n {
		var open []net.Listener
		for port := first; port < first+n; port++ {
			if l, err := net.Listen("tcp", local(port)); err == nil {
				open = append(open, l)
			}
		}
		for _, l := range open {
			l.Close()
		}
		if len(open) == n {
			return first
		}
	}
	t.Fatal("no free ports")
	return 0
}

func local(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func TestPortsAreTheSameAfterARestart(t *testing.T) {
	base := quietPorts(t, 20)
	listen(t, local(base+3))
	cluster := scripted{listen(t, "127.0.0.1:0"), t}
	addr := cluster.Addr().String()
	for range 2 {
		r := start(t, Config{Listen: local(base), ListenRange: [2]int{base + 10, base + 19}, Bootstrap: []string{addr}})
		cluster.answerProbe(nodeAt(2147483647, addr), nodeAt(0, addr), nodeAt(2, addr), nodeAt(100007, addr))
		for id, want := range map[int32]int{0: base + 1, 2: base + 12, 100007: base + 17, 2147483647: base + 18} {
			if got := r.brokerAddr(t, id); got != local(want) {
				t.Errorf("broker %d is at %s, want %d", id, got, want)
			}
		}
		r.stop()
		<-r.stopped
	}
}

func TestAPortFollowsItsBrokerAndNoOther(t *testing.T) {
	pinned := scripted{listen(t, "127.0.0.1:0"), t}
	moved := scripted{listen(t, "127.0.0.1:0"), t}
	r, cluster := startScripted(t, Config{
		Advertise: "proxy.example",
		Brokers:   map[int32]string{2: pinned.Addr().String()},
		DialMap:   map[string]string{"kafka-1.invalid:9092": moved.Addr().String()},
	})
	client, broker := cluster.join(r.brokerAddr(t, 1))
	dead := deadAddr(t)
	told := tellMetadata(client, broker, nodeAt(1, "kafka-1.invalid:9092"), nodeAt(2, dead), nodeAt(900000, dead))
	if told[0].Host != "proxy.example" {
		t.Errorf("the client is told %+v", told[0])
	}
	r.awaitLog(t, "broker 1 moved from "+cluster.Addr().String())
	r.awaitLog(t, "broker 900000 gets port")
	moved.join(r.brokerAddr(t, 1))
	pinned.join(r.brokerAddr(t, 2))

	// The reset may overtake the end of the dial.
	if refused, err := net.Dial("tcp", r.brokerAddr(t, 900000)); err == nil {
		newPeer(t, refused).expectEnd(syscall.ECONNRESET)
	}
	r.awaitLog(t, "cannot reach broker 900000 at "+dead+": connection refused; if it is up but has another address from here, add the Config.DialMap entry "+dead+"=HOST:PORT")
	all := r.seen.all()
	if s := all[len(all)-1]; s.end.How != stream.Refused || s.info.Addrs[stream.Listener].String() != dead {
		t.Errorf("the failed dial was observed as %+v", s)
	}
}

func TestBootstrapFailsOver(t *testing.T) {
	cluster := scripted{listen(t, "127.0.0.1:0"), t}
	learnt := scripted{listen(t, "127.0.0.1:0"), t}
	r := start(t, Config{Bootstrap: []string{deadAddr(t), cluster.Addr().String()}})
	cluster.answerProbe(nodeAt(2, learnt.Addr().String()))
	r.brokerAddr(t, 2)
	cluster.join(r.Addr().String())
	cluster.Close()
	learnt.join(r.Addr().String())
}

func TestBootstrapLeavesABrokerThatAcceptsAndSaysNothing(t *testing.T) {
	for name, fail := range map[string]func(client, broker peer){
		"it hangs": func(client, broker peer) {
			request := requestFor(&kmsg.ApiVersionsResponse{}, 1)
			client.send(request)
			client.Close()
			broker.expect(request)
			broker.expectEnd(io.EOF)
		},
		"it hangs up": func(client, broker peer) {
			broker.Close()
			client.expectEnd(io.EOF)
		},
	} {
		t.Run(name, func(t *testing.T) {
			mute, well := scripted{listen(t, "127.0.0.1:0"), t}, scripted{listen(t, "127.0.0.1:0"), t}
			r := start(t, Config{Bootstrap: []string{mute.Addr().String(), well.Addr().String()}})
			mute.answerProbe(nodeAt(1, mute.Addr().String()))
			r.brokerAddr(t, 1)
			fail(mute.join(r.Addr().String()))
			client := dial(t, r.Addr().String())
			client.Close()
			eventually(t, "the next client's stream", func() bool { return len(r.seen.all()) == 3 })
			if got := r.seen.all()[2].info.Target; got != well.Addr().String() {
				t.Errorf("the next client went to %s, want %s", got, well.Addr())
			}
		})
	}
}

func TestAHangUpAfterAnAnswerIsNotTakenForALogin(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	result := make(chan error)
	go func() { result <- r.probeUntilAnswered(false) }()
	probe := cluster.accept()
	must(wire.ReadResponse(probe))
	probe.send(kafkatest.ResponseFrame(&kmsg.ApiVersionsResponse{}, 1))
	probe.Close()
	r.awaitLog(t, cluster.Addr().String()+" hung up on Metadata")
	cluster.answerProbe(nodeAt(2, cluster.Addr().String()))
	if err := <-result; err != nil {
		t.Fatal(err)
	}
	r.brokerAddr(t, 2)
}

func TestAnUnreachableClusterIsAskedUntilItAnswers(t *testing.T) {
	addr := local(quietPorts(t, 1))
	r := start(t, Config{Bootstrap: []string{addr}})
	r.awaitLog(t, "cannot reach "+addr+": connection refused; check Config.Bootstrap")
	scripted{listen(t, addr), t}.answerProbe(nodeAt(1, addr))
	r.brokerAddr(t, 1)
	r.awaitLog(t, addr+" answers")
}

func TestTheProbeExplainsWhatItMeets(t *testing.T) {
	versions := string(kafkatest.ResponseFrame(&kmsg.ApiVersionsResponse{}, 1))
	for answer, want := range map[string]string{
		"":                             "hung up on ApiVersions",
		"\x15\x03\x03\x00\x02\x02\x50": "but TLS",
		"\x1b[2J":                      `it starts "\x1b[2J"`,
		versions:                       "as it does before a login",
	} {
		cluster := scripted{listen(t, "127.0.0.1:0"), t}
		r := start(t, Config{Bootstrap: []string{cluster.Addr().String()}})
		probe := cluster.accept()
		must(wire.ReadResponse(probe))
		probe.send([]byte(answer))
		must(0, probe.CloseWrite())
		_, _ = io.Copy(io.Discard, probe)
		r.awaitLog(t, want)
		r.stop()
	}
}

func TestTheProxyNeverDialsItself(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	client, broker := cluster.join(r.Addr().String())
	own := r.brokerAddr(t, 1)
	tellMetadata(client, broker, nodeAt(1, own))
	if c, err := net.Dial("tcp", own); err == nil {
		defer c.Close()
	}
	r.awaitLog(t, "this proxy's own port")
}

func TestHostNamesCannotSteerATerminal(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	client, broker := cluster.join(r.Addr().String())
	tellMetadata(client, broker, kmsg.MetadataResponseBroker{NodeID: 5, Host: "a\x1b\n\u202e\x9bb", Port: 1})
	r.awaitLog(t, `broker 5 (a\x1b\n\u202e\x9bb:1)`)
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	one := []string{deadAddr(t)}
	for want, cfg := range map[string]Config{
		"set Config.Bootstrap": {},
		"is not HOST:PORT":     {Bootstrap: []string{"kafka"}},
		"is not ID=HOST:PORT":  {Bootstrap: one, Brokers: map[int32]string{-1: one[0]}},
		"rising range":         {Bootstrap: one, ListenRange: [2]int{9, 8}},
		"bare host":            {Bootstrap: one, Advertise: "proxy:19092"},
		"changes no byte":      {Bootstrap: one, Transparent: true},
		"choose another":       {Bootstrap: one, Listen: listen(t, "127.0.0.1:0").Addr().String()},
	} {
		if _, err := Listen(cfg); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
