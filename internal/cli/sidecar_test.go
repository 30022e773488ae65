package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/output/publish"
)

// runningSidecar is a proxy with --http, in front of a fake cluster.
type runningSidecar struct {
	addr, url string
	// stop returns once the proxy has ended.
	stop func() outcome
}

func sidecarCluster(t *testing.T) string {
	cluster := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(2, "orders", "events"))
	t.Cleanup(cluster.Close)
	return strings.Join(cluster.ListenAddrs(), ",")
}

func startSidecar(t *testing.T, brokers string, flags ...string) runningSidecar {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var events strings.Builder
	pipe, stderr := io.Pipe()
	code, rest := make(chan int, 1), make(chan []byte, 1)
	go func() {
		defer stderr.Close()
		code <- Run(ctx, append([]string{"proxy", "-b", brokers, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "-o", "json", "--grace", "1s"}, flags...), nil, &events, stderr)
	}()
	messages, greeting := bufio.NewReader(pipe), ""
	addresses := regexp.MustCompile(`(?s)listening on (\S+);.*(http://\S+)/ `)
	for !addresses.MatchString(greeting) {
		line, err := messages.ReadString('\n')
		greeting += line
		if err != nil {
			t.Fatal(greeting)
		}
	}
	go func() {
		text, _ := io.ReadAll(messages)
		rest <- text
	}()
	found := addresses.FindStringSubmatch(greeting)
	return runningSidecar{found[1], found[2], func() outcome {
		cancel()
		exit := <-code
		return outcome{exit, events.String(), greeting + string(<-rest)}
	}}
}

// httpGet returns the status line and the body.
func httpGet(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + "\n" + string(body)
}

func awaitPage(t *testing.T, url, want string) (page string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(page, want); time.Sleep(20 * time.Millisecond) {
		page = httpGet(t, url)
		if time.Now().After(deadline) {
			t.Fatalf("%s lacks %q:\n%s", url, want, page)
		}
	}
	return page
}

// produceOrders writes ten records, one at a time.
func produceOrders(t *testing.T, addr, clientID string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ClientID(clientID), kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0),
		kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }), kgo.DisableClientMetrics())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for i := range 10 {
		if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: fmt.Append(nil, "order ", i)}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSidecarServesSavesAndPublishes(t *testing.T) {
	brokers, file := sidecarCluster(t), filepath.Join(t.TempDir(), "kafka.pcapng")
	// One tap publishes through the other, which must not make events of that.
	s := startSidecar(t, brokers, "-v", "-w", file, "--name", "outer", "--publish", brokers+"/events")
	inner := startSidecar(t, brokers, "--name", "inner", "-Y", `event == "exchange" && api == "Produce"`, "--publish", s.addr+"/events")
	produceOrders(t, s.addr, "shop")
	produceOrders(t, inner.addr, "shop")
	awaitPage(t, s.url+"/metrics", `kafkatap_topic_records_total{api="Produce",topic="orders"} 10`)
	for path, want := range map[string]string{
		"/healthz": "200 OK\nok", "/readyz": "200 OK\nok", "/": `"client_id":"shop"`, "/report.json": `"topic":"orders"`, "/other": "404",
		"/metrics": `kafkatap_dropped_total{what="recorded_bytes"} 0`,
	} {
		awaitPage(t, s.url+path, want)
	}
	printed := map[string]outcome{"inner": inner.stop(), "outer": s.stop()}
	for tap, got := range printed {
		if got.code != exitDone || got.stdout == "" || strings.Contains(got.stdout, publish.ClientID) || strings.Contains(got.stderr, "could not") {
			t.Fatalf("%s: %+v", tap, got)
		}
	}

	exchanges := func(lines string) (list []string) {
		for _, e := range parseEvents(t, lines) {
			if e.Kind == event.Exchange && e.ClientID == "shop" {
				list = append(list, fmt.Sprint(e.Client, e.Broker, e.Call, e.Outcome, e.RequestBytes, e.ResponseBytes, e.Partitions))
			}
		}
		return slices.Sorted(slices.Values(list))
	}
	seen, saved := exchanges(printed["outer"].stdout), exchanges(runCommand(t, nil, "read", "-v", "-o", "json", file).stdout)
	if len(seen) < 10 || !slices.Equal(seen, saved) {
		t.Errorf("the proxy saw\n%q\nand saved\n%q", seen, saved)
	}

	reader, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...), kgo.ConsumeTopics("events"))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	published := map[string]string{}
	for published["inner"] != printed["inner"].stdout || published["outer"] != printed["outer"].stdout {
		for _, record := range reader.PollFetches(ctx).Records() {
			published[string(record.Key)] += string(record.Value) + "\n"
		}
		if ctx.Err() != nil {
			t.Fatalf("published %d and %d bytes, but printed %d and %d", len(published["inner"]), len(published["outer"]), len(printed["inner"].stdout), len(printed["outer"].stdout))
		}
	}
}

func TestSidecarReportsWhatItCouldNotPublish(t *testing.T) {
	brokers := sidecarCluster(t)
	s := startSidecar(t, brokers, "--publish", brokers+"/missing", "--fault", "error=NOT_LEADER_OR_FOLLOWER,api=Produce,count=1")
	produceOrders(t, s.addr, "shop")
	if got := s.stop(); got.code != exitDone || !strings.Contains(got.stderr, "events could not be published") {
		t.Errorf("%+v", got)
	}
}

func TestSidecarRefusesBadFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		args, want string
		code       int
	}{
		{"--http ADDR", "another address with --http", exitFailed},
		{"--http 9464", ":PORT", exitUsage},
		{"--publish ADDR", "/TOPIC", exitUsage},
		{"--publish events", "BROKERS/TOPIC", exitUsage},
		{"--publish-config DIR/p", "needs --publish", exitUsage},
		{"--publish ADDR/t --publish-config DIR/p", "cannot read", exitFailed},
		{"-w DIR/no/file", "cannot save", exitFailed},
		{"-w DIR --rotate-size 1MiB", "not a regular file", exitFailed},
		{"-w DIR/f --listen ADDR", "cannot listen", exitFailed},
		{"-w -", "standard output", exitUsage},
		{"-w DIR/f --rotate-size 100", "unit", exitUsage},
		{"-w DIR/f --rotate-count 3", "needs --rotate-size", exitUsage},
		{"--rotate-size 1MiB", "needs -w", exitUsage},
	} {
		args := strings.Fields("proxy -b ADDR --listen 127.0.0.1:0 " + c.args)
		for i, arg := range args {
			args[i] = strings.NewReplacer("ADDR", taken.Addr().String(), "DIR", dir).Replace(arg)
		}
		var stderr strings.Builder
		code := Run(ctx, args, nil, io.Discard, &stderr)
		if code != c.code || !strings.Contains(stderr.String(), c.want) || code == exitFailed && strings.Count(stderr.String(), "\n") != 1 {
			t.Errorf("%s: exit code %d, %q", c.args, code, &stderr)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a proxy that did not start made %v", left)
	}
}
