package kafkatap_test

import (
	"io"
	"net"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap"
	"kafkatap/decode/event"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/proxy"
)

// throughProxy sends two heartbeats through a proxy to a broker that replies
// with these bytes and stays connected. It returns the first event of a kind.
func throughProxy(t *testing.T, reply []byte, kind event.Kind) *event.Event {
	t.Helper()
	beat := &kmsg.HeartbeatRequest{Group: "workers", MemberID: "one"}
	requests := slices.Concat(kafkatest.RequestFrame(beat, 1, "app"), kafkatest.RequestFrame(beat, 2, "app"))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go replyOnce(conn, len(requests), reply)
		}
	}()

	found := make(chan *event.Event, 10)
	tap := kafkatap.New(event.Func(func(e *event.Event) {
		if e.Kind == kind {
			found <- e.Clone()
		}
	}), kafkatap.Options{})
	p, err := tap.StartProxy(proxy.Config{Bootstrap: []string{listener.Addr().String()}})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	client, err := net.Dial("tcp", p.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Write(requests); err != nil {
		t.Fatal(err)
	}
	return <-found
}

func replyOnce(conn net.Conn, requestBytes int, reply []byte) {
	defer conn.Close()
	// A failure here shows as an event that does not come.
	_, _ = io.CopyN(io.Discard, conn, int64(requestBytes))
	_, _ = conn.Write(reply)
	_, _ = io.Copy(io.Discard, conn)
}

func TestTheProxyReportsARequestWhileItWaits(t *testing.T) {
	e := throughProxy(t, nil, event.RequestWaiting)
	if e.Group != "workers" || !e.CorrelationID.Is(1) || e.Lossy || e.Delivered.Known {
		t.Error(e.Message())
	}
}

func TestTheProxyReportsResponsesOutOfOrder(t *testing.T) {
	answer := &kmsg.HeartbeatResponse{}
	e := throughProxy(t, slices.Concat(kafkatest.ResponseFrame(answer, 2), kafkatest.ResponseFrame(answer, 1)), event.ProtocolViolation)
	if e.Violation != event.ViolationOutOfOrder || !e.CorrelationID.Is(1) || e.Level != event.Warn {
		t.Error(e.Message())
	}
}
