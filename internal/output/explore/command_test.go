package explore_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/internal/cli"
)

// hostile is a name that would be markup, a shell's command, or reordered text.
const hostile = `</script><img src=/x onerror=alert(1)>'$(id)"{{script}}` + "\u202e"

// command is kafkatap, left running.
type command struct {
	t    *testing.T
	stop func()

	mu     sync.Mutex
	output strings.Builder
}

func start(t *testing.T, args ...string) *command {
	ctx, cancel := context.WithCancel(context.Background())
	c := &command{t: t}
	code := make(chan int, 1)
	go func() { code <- cli.Run(ctx, args, nil, c, c) }()
	c.stop = sync.OnceFunc(func() {
		cancel()
		if got := <-code; got != 0 {
			t.Errorf("exit code %d: %s", got, c.printed())
		}
	})
	t.Cleanup(c.stop)
	return c
}

func (c *command) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Write(text)
}

func (c *command) printed() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.String()
}

// await returns the first group of a pattern, once read gives a text that matches.
func await(t *testing.T, pattern string, read func() string) string {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		if found := regexp.MustCompile(pattern).FindStringSubmatch(read()); found != nil {
			return found[len(found)-1]
		}
		if time.Now().After(deadline) {
			t.Fatalf("no %s in %s", pattern, read())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (c *command) url() string {
	c.t.Helper()
	return await(c.t, `http://127.0.0.1:\d+/\w{26}/`, c.printed)
}

// explore returns the address of an explorer that has read its files.
func explore(t *testing.T, args ...string) string {
	t.Helper()
	c := start(t, append([]string{"explore"}, args...)...)
	await(t, "Ctrl-C stops", c.printed)
	return c.url()
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := cli.Run(t.Context(), args, nil, &stdout, &stderr); code != 0 {
		t.Fatalf("%q: exit code %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

var savedEventsStart = time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC)

// savedEvents returns a file of events, a second apart. Each is given by its fields.
func savedEvents(t *testing.T, events ...string) string {
	t.Helper()
	var lines strings.Builder
	for i, fields := range events {
		if !strings.Contains(fields, `"level":`) {
			fields += `,"level":"debug"`
		}
		fmt.Fprintf(&lines, "{\"ts\":%q,%s}\n", savedEventsStart.Add(time.Duration(i)*time.Second).Format(time.RFC3339), fields)
	}
	return temporaryFile(t, "events.json", lines.String())
}

func temporaryFile(t *testing.T, name, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// ask returns the status code, a space and the body. host may be empty.
func ask(t *testing.T, method, url, host string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func get(t *testing.T, url string) string {
	t.Helper()
	return ask(t, http.MethodGet, url, "")
}

// startProxy stands before a fake cluster. write sends records with hostile names through it.
func startProxy(t *testing.T, flags ...string) (c *command, write func(count int)) {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, hostile))
	t.Cleanup(cluster.Close)
	c = start(t, append([]string{"proxy", "-b", cluster.ListenAddrs()[0], "--listen", "127.0.0.1:0", "--grace", "1s"}, flags...)...)
	client, err := kgo.NewClient(kgo.SeedBrokers(await(t, `listening on (\S+);`, c.printed)), kgo.ClientID(strings.TrimSuffix(hostile, "\u202e")),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return c, func(count int) {
		t.Helper()
		for range count {
			if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: hostile, Key: []byte(hostile), Value: []byte("payload-marker")}).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
	}
}
