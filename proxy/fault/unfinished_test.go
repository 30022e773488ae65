package fault

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"kafkatap/internal/kafka/wire"
	"kafkatap/proxy"
)

func TestUnfinishedLastFramesArePassedOn(t *testing.T) {
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			go func() {
				defer conn.Close()
				got, _ := io.ReadAll(conn)
				_, _ = conn.Write(got)
			}()
		}
	}()
	p := must(proxy.Listen(proxy.Config{
		Listen: "127.0.0.1:0", Bootstrap: []string{server.Addr().String()}, NoRewrite: true,
		Hooks: []proxy.Hook{injectorWith("delay=1ms").Hook},
	}))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		p.Serve(ctx)
		close(stopped)
	}()
	frame := wire.EncodeRequest(produce("orders", 0, 0), 1, "app")
	for _, length := range []int{2, 9, len(frame) - 1} {
		client := must(net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(p.Addr())))
		_ = client.SetDeadline(time.Now().Add(time.Minute))
		must(client.Write(frame[:length]))
		_ = client.CloseWrite()
		equal(t, "the echo", string(must(io.ReadAll(client))), string(frame[:length]))
		client.Close()
	}
	stop()
	<-stopped
}
