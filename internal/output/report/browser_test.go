//go:build integration

package report

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/testkit/replay"
)

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("the page is tested in Chromium: install it")
	return ""
}

// browse returns what testdata/drive.html saw of a report.
func browse(t *testing.T, r *Report) (seen map[string][]string) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	page, results := rendered(t, r.WriteHTML), make(chan map[string][]string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/":
			http.ServeFile(w, request, "testdata/drive.html")
		case "/report":
			fmt.Fprint(w, page)
		case "/seen":
			var posted map[string][]string
			if err := json.NewDecoder(request.Body).Decode(&posted); err != nil {
				t.Error(err)
			}
			results <- posted
		case "/favicon.ico":
		default:
			t.Errorf("the page loaded %s", request.URL)
		}
	}))
	defer server.Close()
	// Not t.TempDir: the browser's children may still be writing at the end.
	profile, err := os.MkdirTemp("", "kafkatap-chromium-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(profile)
	args := []string{"--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--enable-logging=stderr", "--remote-debugging-port=0"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var log strings.Builder
	browser := exec.CommandContext(ctx, findChromium(t), append(args, server.URL)...)
	browser.Stderr, browser.WaitDelay = &log, 5*time.Second
	browser.Cancel = func() error { return browser.Process.Signal(os.Interrupt) }
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	select {
	case seen = <-results:
	case <-ctx.Done():
	}
	cancel()
	ended := browser.Wait()
	// The console has the page's exceptions, and whatever its policy blocked.
	if seen == nil || seen["failure"] != nil || strings.Contains(log.String(), ":CONSOLE") {
		t.Fatalf("%v %v\n%s", seen["failure"], ended, log.String())
	}
	return seen
}

func TestThePageShowsARecording(t *testing.T) {
	c := New(Options{})
	replay.Into(t, replay.File(t, "rebalance"), diagnose.New(c, diagnose.Options{}))
	seen := browse(t, c.Snapshot())
	expect(t, strings.Join(seen["sections"], " "), "Impacts Findings Timeline Brokers Topics Partitions Groups Members Offsets Clients Latency Write to read Events")
	expect(t, strings.Join(seen["lanes"], " "), "worker-a worker-b worker-slow")
	expect(t, strings.Join(seen["marks"], " "), "rebalance_storm member_evicted")
	if light, dark := seen["backgrounds"][0], seen["backgrounds"][1]; light == dark {
		t.Errorf("both themes are %s", light)
	}
}

func TestThePageLinksEachImpactToItsFinding(t *testing.T) {
	seen := browse(t, of(t, Options{}, outage...))
	expect(t, strings.Join(seen["impacts"], " "), "billing is stuck. shop could not connect.")
	expect(t, strings.Join(seen["whys"], " "), "leader_move broker_down")
}

func TestThePageKeepsWireTextAsText(t *testing.T) {
	seen := browse(t, hostileReport(t))
	const shown = `</script><img src=/x onerror=alert(1)>{{script}}\u001b[2J\u202e\u000a`
	expect(t, strings.Join(seen["findings"], ""), shown)
	expect(t, strings.Join(seen["impacts"], ""), shown)
	expect(t, strings.Join(seen["marks"], ""), shown)
	if !slices.Contains(seen["names"], shown) || slices.Contains(seen["tags"], "img") {
		t.Error(seen)
	}
}

func TestThePageCopesWith100000Partitions(t *testing.T) {
	seen := browse(t, manyPartitions(100_000, Options{}).Snapshot())
	t.Log(seen["timings"])
	for step, want := range map[string]string{
		"opened": "100,000 topic-999 99", "sorted": "100,000 topic-0 0", "paged": "100,000 topic-0 20",
		"reversed": "100,000 topic-999 99", "filtered": "100 of 100,000 topic-512 0",
	} {
		expect(t, step+" "+strings.Join(seen[step], " "), step+" "+want)
	}
	if elements, _ := strconv.Atoi(seen["elements"][0]); elements > 2000 {
		t.Errorf("the document has %d elements", elements)
	}
}
