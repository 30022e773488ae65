package proxy

import (
	"bytes"
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/testkit/kafkatest"
)

func TestTheObserverSeesWhatWasSaidBeforeRewriting(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	client, broker := cluster.join(r.Addr().String())
	node := nodeAt(1, cluster.Addr().String())
	if got := tellMetadata(client, broker, node); got[0].Port != nodeAt(1, r.brokerAddr(t, 1)).Port || got[0].Host != "127.0.0.1" {
		t.Errorf("the client is told %+v", got)
	}
	client.Close()
	broker.expectEnd(io.EOF)
	broker.Close()

	s := r.streamOf(t, client)
	original := &kmsg.MetadataResponse{Version: 12, Brokers: []kmsg.MetadataResponseBroker{node}}
	if !bytes.Equal(s.data[stream.Dialer], requestFor(original, 5)) || !bytes.Equal(s.data[stream.Listener], kafkatest.ResponseFrame(original, 5)) {
		t.Errorf("observed %q", s.data)
	}
	if s.info.Addrs[stream.Listener] != netaddr.Of(cluster.Addr()) || s.info.Target != cluster.Addr().String() || !s.info.FromStart || !s.info.Expected {
		t.Errorf("info is %+v", s.info)
	}
	if probe := r.seen.all()[0]; !bytes.Contains(probe.data[stream.Dialer], []byte(ownClientID)) || len(probe.data[stream.Listener]) == 0 {
		t.Errorf("of the probe, observed %q", probe.data)
	}
	eventually(t, "a tick", func() (ticked bool) {
		r.seen.locked(func() { ticked = r.seen.ticks > 0 })
		return ticked
	})
}

func TestEndingsArePassedOn(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	for _, side := range []stream.Side{stream.Dialer, stream.Listener} {
		for _, reset := range []bool{false, true} {
			var peers [2]peer
			peers[0], peers[1] = cluster.join(r.Addr().String())
			first, second := peers[side], peers[side.Other()]
			first.send([]byte("last words"))
			second.expect([]byte("last words"))
			if reset {
				first.reset()
				second.expectEnd(syscall.ECONNRESET)
			} else {
				must(0, first.CloseWrite())
				second.expectEnd(io.EOF)
				second.send([]byte("still open"))
				first.expect([]byte("still open"))
				second.Close()
				first.expectEnd(io.EOF)
			}
			if got, want := r.streamOf(t, peers[0]).end, (stream.End{How: stream.Closed, By: side, Reset: reset}); got != want {
				t.Errorf("ended with %+v, want %+v", got, want)
			}
		}
	}
	eventually(t, "all connections to be forgotten", func() bool { return len(r.openConns()) == 0 })
}

func TestOtherProtocolsAreNeverHeldBack(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	client, server := cluster.join(r.Addr().String())
	for _, words := range []string{"\x00", "220", " ready", "\x15\x03\x03"} {
		server.send([]byte(words))
		client.expect([]byte(words))
		client.send([]byte("G"))
		server.expect([]byte("G"))
	}
	r.awaitLog(t, "something other than plaintext Kafka")
}

func TestHeldBytesGoOutBeforeTheEnd(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	client, broker := cluster.join(r.Addr().String())
	request := requestFor(&kmsg.ApiVersionsResponse{}, 1)
	client.send(request)
	broker.expect(request)
	alert := []byte("\x15\x03\x03\x00\x02\x02\x50")
	broker.send(alert)
	broker.Close()
	client.expect(alert)
	client.expectEnd(io.EOF)
}

func TestNoRewriteChangesNoByte(t *testing.T) {
	r, cluster := startScripted(t, Config{NoRewrite: true})
	client, broker := cluster.join(r.Addr().String())
	requests, responses, _, _ := conversation()
	go client.send(requests)
	broker.expect(requests)
	go broker.send(responses)
	client.expect(responses)
	if opened := r.logs.FilterMessageSnippet("is served at"); opened.Len() > 0 {
		t.Errorf("opened ports: %v", opened.All())
	}
}

func TestAPanicEndsOnlyTheObserving(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	client, broker := cluster.join(r.Addr().String())
	for _, words := range []string{panicCue, "afterwards"} {
		client.send([]byte(words))
		broker.expect([]byte(words))
	}
	if s := r.streamOf(t, client); s.end.How != stream.Abandoned || len(s.data[stream.Dialer]) > 0 {
		t.Errorf("the stream went on: %+v", s)
	}
	r.seen.locked(func() {
		if len(r.seen.notes) != 1 || r.seen.notes[0].Loss == nil {
			t.Errorf("notes are %+v, want one loss", r.seen.notes)
		}
	})
}

func TestABlockedLogStopsNothing(t *testing.T) {
	unread, log := io.Pipe()
	defer unread.Close()
	r, cluster := startScripted(t, Config{Log: zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zapcore.EncoderConfig{}), zapcore.AddSync(log), zap.InfoLevel), zap.ErrorOutput(zapcore.AddSync(io.Discard)))})
	client, broker := cluster.join(r.brokerAddr(t, 1))
	for port := range int32(3 * maxMessages) {
		tellMetadata(client, broker, kmsg.MetadataResponseBroker{NodeID: 1, Host: "moving.invalid", Port: 1 + port})
	}
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if n := len(r.log.queue); n == 0 || n > maxMessages+1 {
		t.Errorf("%d messages wait", n)
	}
}

func TestASlowReaderHoldsBackOnlyItsOwnBroker(t *testing.T) {
	r, cluster := startScripted(t, Config{Sink: discard{}})
	slow, flooding := cluster.join(r.Addr().String())
	const limit = 256 << 20
	sent := 0
	for err := error(nil); err == nil; {
		must(0, flooding.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		var n int
		n, err = flooding.Write(bytes.Repeat([]byte{0xff}, 1<<20))
		sent += n
		if sent > limit {
			t.Fatal("the proxy reads without bound")
		}
	}
	client, broker := cluster.join(r.Addr().String())
	tellMetadata(client, broker)
	slow.expect(bytes.Repeat([]byte{0xff}, sent))
}

func TestDrainFinishesRequestsUnderWay(t *testing.T) {
	r, cluster := startScripted(t, Config{Grace: 2 * patience})
	heartbeat := &kmsg.HeartbeatResponse{}
	idle, idleBroker := cluster.join(r.Addr().String())
	tellMetadata(idle, idleBroker)
	busy, broker := cluster.join(r.Addr().String())
	request := requestFor(heartbeat, 1)
	busy.send(request[:len(request)-1])
	broker.expect(request[:len(request)-1])

	r.stop()
	idle.expectEnd(io.EOF)
	idle.Close()
	idleBroker.Close()
	eventually(t, "the idle connection to go", func() bool { return len(r.openConns()) == 1 })

	busy.send(slices.Concat(request[len(request)-1:], requestFor(heartbeat, 2)))
	broker.expect(request[len(request)-1:])
	broker.send(kafkatest.ResponseFrame(heartbeat, 1))
	busy.expect(kafkatest.ResponseFrame(heartbeat, 1))
	busy.expectEnd(io.EOF)
	busy.Close()
	broker.expectEnd(io.EOF) // It never got the second request.
	broker.Close()
	<-r.stopped
	if end := r.streamOf(t, busy).end; end.How != stream.Abandoned {
		t.Errorf("ended with %+v", end)
	}
}

func TestDrainGivesUpAfterTheGracePeriod(t *testing.T) {
	r, cluster := startScripted(t, Config{Grace: 50 * time.Millisecond})
	client, broker := cluster.join(r.Addr().String())
	request := requestFor(&kmsg.JoinGroupResponse{}, 1)
	client.send(request)
	broker.expect(request)
	r.stop()
	client.expectEnd(io.EOF)
	r.awaitLog(t, "closing 1 connections with requests under way")
}
