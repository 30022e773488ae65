package cli

import (
	"context"
	"io"
	"net"
	"testing"
	"time"
)

func TestAProxyWhoseStderrIsNotReadForwardsAndStops(t *testing.T) {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	server := listen()
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			_, _ = io.WriteString(conn, "hello")
			conn.Close()
		}
	}()
	free := listen()
	free.Close()
	unread, stderr := io.Pipe()
	defer unread.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	exit := make(chan int, 1)
	go func() {
		exit <- Run(ctx, []string{"proxy", "-b", server.Addr().String(), "--listen", free.Addr().String()}, nil, io.Discard, stderr)
	}()
	end := time.Now().Add(time.Minute)
	client, err := net.Dial("tcp", free.Addr().String())
	for err != nil && time.Now().Before(end) {
		time.Sleep(20 * time.Millisecond)
		client, err = net.Dial("tcp", free.Addr().String())
	}
	if err != nil {
		t.Fatal(err)
	}
	_ = client.SetDeadline(end)
	if got, _ := io.ReadAll(client); string(got) != "hello" {
		t.Errorf("the client got %q", got)
	}
	client.Close()
	stop()
	select {
	case code := <-exit:
		if code != exitDone {
			t.Errorf("exit code %d", code)
		}
	case <-time.After(time.Minute):
		t.Error("the proxy does not stop")
	}
}
