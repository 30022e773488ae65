package cli

import (
	"context"
	"net"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
	"kafkatap/proxy"
)

// conversation returns the frames of a producer that is told of a new leader.
func conversation(broker netip.AddrPort) (frames [][2][]byte) {
	id, host, port := [16]byte{7}, broker.Addr().String(), int32(broker.Port())
	refused := kmsg.NewProduceResponseTopicPartition()
	refused.ErrorCode, refused.CurrentLeader.LeaderID, refused.CurrentLeader.LeaderEpoch = 6, 2, 1
	for i, pair := range []struct {
		kmsg.Request
		response kmsg.Response
	}{
		{&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "test"}, &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{{MaxVersion: 99}}}},
		{&kmsg.MetadataRequest{Version: 12}, &kmsg.MetadataResponse{
			ClusterID: new("cluster"), Brokers: []kmsg.MetadataResponseBroker{{NodeID: 1, Host: host, Port: port}, {NodeID: 2, Host: host, Port: 1}},
			Topics: []kmsg.MetadataResponseTopic{{Topic: new("orders"), TopicID: id, Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: 1}}}},
		}},
		{
			&kmsg.ProduceRequest{Version: 13, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{TopicID: id, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: kafkatest.Batch(0, make([]byte, 50_000))}}}}},
			&kmsg.ProduceResponse{ThrottleMillis: 5, Topics: []kmsg.ProduceResponseTopic{{TopicID: id, Partitions: []kmsg.ProduceResponseTopicPartition{refused}}}, Brokers: []kmsg.ProduceResponseBroker{{NodeID: 2, Host: host, Port: 1}}},
		},
	} {
		pair.response.SetVersion(pair.GetVersion())
		frames = append(frames, [2][]byte{kafkatest.RequestFrame(pair.Request, int32(i), "app"), kafkatest.ResponseFrame(pair.response, int32(i))})
	}
	return frames
}

// serveScript answers the conversation's client, and hangs up on any other.
func serveScript(listener net.Listener, frames [][2][]byte) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			for i := 0; ; i++ {
				if request, err := wire.ReadResponse(conn); err != nil || i == len(frames) || string(request) != string(frames[i][0]) {
					return
				}
				_, _ = conn.Write(frames[i][1])
			}
		}()
	}
}

// timeless keeps one client's events, without what depends on the source.
func timeless(events []*event.Event, client netip.AddrPort) (kept []event.Event) {
	for _, e := range events {
		if e.Client == client.String() {
			e.Time, e.Conn, e.Packet, e.RequestPacket, e.LatencyMillis.Value, e.IdleMillis.Value = time.Time{}, 0, 0, 0, 0, 0
			kept = append(kept, *e)
		}
	}
	return kept
}

func TestProxyAndCaptureGiveTheSameEvents(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	broker := netip.MustParseAddrPort(listener.Addr().String())
	frames := conversation(broker)
	go serveScript(listener, frames)

	var proxied []*event.Event
	closed := make(chan struct{}, 1)
	observer := pipeline.New(event.Func(func(e *event.Event) {
		proxied = append(proxied, e.Clone())
		if e.Kind == event.ConnectionClose && e.ClientID == "app" {
			closed <- struct{}{}
		}
	}), pipeline.Options{FactsOnly: true})
	observer.Start(pipeline.Drops)
	p, err := proxy.Listen(proxy.Config{Listen: "127.0.0.1:0", Bootstrap: []string{broker.String()}, Sink: observer.Sink(nil)})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		<-closed
		stop()
	}()
	client := make(chan netip.AddrPort, 1)
	go func() { client <- converse(t, p.Addr(), frames, stop) }()
	p.Serve(ctx)
	observer.Close()

	addr := <-client
	got, want := timeless(proxied, addr), timeless(replay.Events(t, asPackets(addr, broker, frames)), addr)
	if len(want) < 10 || len(got) != len(want) {
		t.Fatalf("%d events through the proxy, %d from the capture", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("through the proxy: %+v\nfrom the capture: %+v", got[i], want[i])
		}
	}
}

func converse(t *testing.T, server netip.AddrPort, frames [][2][]byte, giveUp func()) netip.AddrPort {
	conn, err := net.Dial("tcp", server.String())
	for i := 0; err == nil && i < len(frames); i++ {
		if _, err = conn.Write(frames[i][0]); err == nil {
			_, err = wire.ReadResponse(conn)
		}
	}
	if err != nil {
		t.Error(err)
		giveUp()
		return netip.AddrPort{}
	}
	defer conn.Close()
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

func asPackets(client, broker netip.AddrPort, frames [][2][]byte) []byte {
	ends, next := [2]netip.AddrPort{client, broker}, [2]uint32{100, 900}
	var packets []reshape.Packet
	send := func(from int, flags reshape.Flags, payload []byte) {
		packets = append(packets, reshape.Packet{Time: time.Unix(1, 0), Src: ends[from], Dst: ends[1-from], Seq: next[from], Ack: next[1-from], Flags: flags, Payload: payload})
		next[from] += uint32(max(len(payload), 1))
	}
	send(0, reshape.SYN, nil)
	send(1, reshape.SYN|reshape.ACK, nil)
	for _, pair := range frames {
		send(0, reshape.ACK, pair[0])
		send(1, reshape.ACK, pair[1])
	}
	send(0, reshape.FIN|reshape.ACK, nil)
	send(1, reshape.FIN|reshape.ACK, nil)
	return reshape.Shape{}.Encode(packets)
}
