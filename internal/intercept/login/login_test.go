package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/proxy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const waitLimit = 30 * time.Second

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func serve(t *testing.T, cfg proxy.Config) (addr string, logs *observer.ObservedLogs) {
	core, logs := observer.New(zap.InfoLevel)
	cfg.Listen, cfg.Log, cfg.DialTimeout = "127.0.0.1:0", zap.New(core), waitLimit
	p := must(proxy.Listen(cfg))
	stopped := make(chan struct{})
	go func() {
		p.Serve(t.Context())
		close(stopped)
	}()
	t.Cleanup(func() { <-stopped })
	return p.Addr().String(), logs
}

func produce(t *testing.T, addr string, opts ...kgo.Opt) {
	t.Helper()
	client := must(kgo.NewClient(append(opts, kgo.SeedBrokers(addr))...))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: make([]byte, 100_000)}).FirstErr(); err != nil {
		t.Error(err)
	}
}

func awaitLog(t *testing.T, logs *observer.ObservedLogs, snippet string) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); logs.FilterMessageSnippet(snippet).Len() == 0; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no message with %q in %v", snippet, logs.All())
		}
	}
}

func TestLoginForAClientOrByIt(t *testing.T) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "orders"), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "alice", "secret"), kfake.Superuser("SCRAM-SHA-512", "alice", "secret")))
	defer cluster.Close()
	for _, m := range []sasl.Mechanism{plain.Auth{User: "alice", Pass: "secret"}.AsMechanism(), scram.Auth{User: "alice", Pass: "secret"}.AsSha512Mechanism()} {
		addr, _ := serve(t, proxy.Config{Bootstrap: cluster.ListenAddrs(), Hooks: []proxy.Hook{Hook(m)}})
		produce(t, addr)
		addr, _ = serve(t, proxy.Config{Bootstrap: cluster.ListenAddrs()})
		produce(t, addr, kgo.SASL(m))
	}
}

// broker grants sessions of a minute, and records what it is asked.
type broker struct {
	handshake kmsg.SASLHandshakeResponse
	refuse    bool
	heard     []string
}

func (b *broker) answer(req kmsg.Request) (kmsg.Response, error) {
	b.heard = append(b.heard, kmsg.NameForKey(req.Key()))
	resp := req.ResponseKind()
	switch resp := resp.(type) {
	case *kmsg.ApiVersionsResponse:
		resp.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: int16(kmsg.SASLAuthenticate), MaxVersion: 9}}
	case *kmsg.SASLHandshakeResponse:
		resp.ErrorCode, resp.SupportedMechanisms = b.handshake.ErrorCode, b.handshake.SupportedMechanisms
	case *kmsg.SASLAuthenticateResponse:
		resp.SessionLifetimeMillis = 60_000
		if b.refuse {
			resp.ErrorCode, resp.ErrorMessage = 58, kmsg.StringPtr("Invalid username or password")
		}
	}
	return resp, nil
}

func (b *broker) connect(warn func(error)) (net.Conn, error) {
	near, far := net.Pipe()
	c, err := Hook(plain.Auth{User: "alice", Pass: "secret"}.AsMechanism())(context.Background(), &proxy.Link{Conn: near, Ask: b.answer, Warn: warn})
	if err == nil {
		go func() {
			for frame, err := wire.ReadResponse(far); err == nil; frame, err = wire.ReadResponse(far) {
				head, _ := wire.PeekRequest(frame)
				_, _ = far.Write(kafkatest.ResponseFrame(must(b.answer(must(wire.DecodeRequest(frame)))), head.CorrelationID))
			}
		}()
	}
	return c, err
}

func TestFailedLoginsNameTheCause(t *testing.T) {
	for want, b := range map[string]*broker{
		`"Invalid username or password": check the credentials`: {refuse: true},
		"offers only GSSAPI": {handshake: kmsg.SASLHandshakeResponse{ErrorCode: 33, SupportedMechanisms: []string{"GSSAPI"}}},
		"expects no login":   {handshake: kmsg.SASLHandshakeResponse{ErrorCode: 34}},
	} {
		if _, err := b.connect(nil); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASessionIsRenewedBetweenRequestsAndUnseen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var warning error
		var seen []int32
		b := &broker{}
		c := must(b.connect(func(err error) { warning = errors.Join(warning, err) }))
		defer c.Close()
		go func() {
			for frame, err := wire.ReadResponse(c); err == nil; frame, err = wire.ReadResponse(c) {
				seen = append(seen, wire.CorrelationID(frame))
			}
		}()
		request := func(id int32) []byte { return kafkatest.RequestFrame(&kmsg.HeartbeatRequest{}, id, "app") }

		time.Sleep(44 * time.Second)
		must(c.Write(slices.Concat(request(1), request(2)[:2])))
		time.Sleep(2 * time.Second)
		must(c.Write(slices.Concat(request(2)[2:], request(3), request(4))))
		synctest.Wait()
		const want = "ApiVersions SASLHandshake SASLAuthenticate Heartbeat Heartbeat SASLHandshake SASLAuthenticate Heartbeat Heartbeat"
		if got := strings.Join(b.heard, " "); got != want || !slices.Equal(seen, []int32{1, 2, 3, 4}) || warning != nil {
			t.Errorf("the broker heard %s; the client got %v; warned of %v", got, seen, warning)
		}

		b.refuse = true
		time.Sleep(time.Hour)
		if _, err := c.Write(request(5)); err == nil || !strings.Contains(fmt.Sprint(warning), "cannot renew") {
			t.Errorf("a refused renewal gave %v, and the warning %v", err, warning)
		}
	})
}

func TestCredentialsStayOnLoopback(t *testing.T) {
	for listen, safe := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true,
		":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "localhost.example:1": false,
	} {
		if err := CheckExposure(listen); safe != (err == nil) {
			t.Errorf("%s: %v", listen, err)
		}
	}
}
