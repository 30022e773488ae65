package cli

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestProxyReportsAnInjectedLeaderError(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var events strings.Builder
	messages, stderr := io.Pipe()
	code := make(chan int, 1)
	go func() {
		defer stderr.Close()
		code <- Run(ctx, []string{
			"proxy", "-b", strings.Join(cluster.ListenAddrs(), ","), "--listen", "127.0.0.1:0", "-o", "json",
			"--fault", "error=NOT_LEADER_OR_FOLLOWER,api=Produce,topic=orders,count=2",
		}, nil, &events, stderr)
	}()
	greeting, _ := bufio.NewReader(messages).ReadString(';')
	go func() { _, _ = io.Copy(io.Discard, messages) }()

	addr := strings.TrimSuffix(strings.TrimPrefix(greeting, "kafkatap: listening on "), ";")
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))
	if err != nil {
		t.Fatalf("after %q: %v", greeting, err)
	}
	record, err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).First()
	client.Close()
	if err != nil || record.Offset != 0 {
		t.Errorf("the record is at offset %d: %v", record.Offset, err)
	}
	stop()
	if got := <-code; got != exitDone {
		t.Errorf("exit code %d", got)
	}
	for _, want := range []string{`"event":"fault"`, `"event":"leader_error"`, "with NOT_LEADER_OR_FOLLOWER"} {
		if got := strings.Count(events.String(), want); got < 2 {
			t.Errorf("%d of %s in\n%s", got, want, &events)
		}
	}
}

func TestProxyAndRedirectRefuseBadFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	properties := filepath.Join(t.TempDir(), "client.properties")
	if err := os.WriteFile(properties, []byte("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=a\nsasl.password=b\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// A proxy that starts by mistake stops at once.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		args, want string
		code       int
	}{
		{"proxy", "give -b", exitUsage},
		{"proxy -b ADDR --listen ADDR", "cannot listen on", exitFailed},
		{"proxy -b ADDR --broker one=ADDR", "ID=HOST:PORT", exitUsage},
		{"proxy -b ADDR --broker 1=ADDR --broker 1=ADDR", "twice", exitUsage},
		{"proxy -b ADDR --dial-map kafka", "ADVERTISED=REAL", exitUsage},
		{"proxy -b ADDR --fault delay", "wants a time", exitUsage},
		{"proxy -b ADDR --tls-cert FILE", "--tls-key", exitUsage},
		{"proxy -b ADDR --tls-cert FILE --tls-key FILE", "cannot load --tls-cert", exitFailed},
		{"proxy -b ADDR --command-config FILE --listen :0", "--share-credentials", exitUsage},
		{"proxy --transparent --command-config FILE", "changes no byte", exitUsage},
		{"redirect undo", "print, apply and remove", exitUsage},
		{"redirect print --mark 0", "would loop", exitUsage},
	} {
		args := strings.Fields(c.args)
		for i, arg := range args {
			args[i] = strings.NewReplacer("ADDR", taken.Addr().String(), "FILE", properties).Replace(arg)
		}
		var stderr strings.Builder
		if code := Run(ctx, args, nil, io.Discard, &stderr); code != c.code || !strings.Contains(stderr.String(), c.want) {
			t.Errorf("%s: exit code %d, %q", c.args, code, &stderr)
		}
	}
}
