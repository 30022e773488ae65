package cli

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kafkatap/internal/output/report"
	"kafkatap/internal/testkit/replay"
)

// changesOf gives each change as one line, and then the notes.
func changesOf(t *testing.T, stdin string, args ...string) (lines []string) {
	t.Helper()
	got := runCommand(t, []byte(stdin), append([]string{"report", "-o", "json", "--baseline"}, args...)...)
	var r report.Report
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil {
		t.Fatalf("%v: %v: %s", args, err, got.stderr)
	}
	for _, c := range r.Baseline.Changes {
		lines = append(lines, strings.Join([]string{c.Kind, c.Subject, c.What, c.Before, c.After}, "|"))
	}
	return append(lines, r.Baseline.Notes...)
}

func savedReport(t *testing.T, args ...string) string {
	return runCommand(t, nil, append([]string{"report", "-o", "json"}, args...)...).stdout
}

// wantChanges holds the changes to some beginnings of lines, in their order.
func wantChanges(t *testing.T, got []string, want ...string) {
	t.Helper()
	rest := got
	for _, start := range want {
		at := slices.IndexFunc(rest, func(line string) bool { return strings.HasPrefix(line, start) })
		if at < 0 {
			t.Fatalf("no %q in its place in\n%s", start, strings.Join(got, "\n"))
		}
		rest = rest[at+1:]
	}
}

func TestHealthyTrafficHasNoChanges(t *testing.T) {
	for _, name := range []string{"healthy", "many-clients", "new-groups", "broker-crash"} {
		path := replay.Path(name + ".pcap")
		if got := slices.Concat(changesOf(t, "", path, path), changesOf(t, savedReport(t, path), "-", path)); got != nil {
			t.Errorf("%s differs from itself: %q", name, got)
		}
	}
	// One half has the clients' start, and the other their end.
	healthy := replay.Path("healthy.pcap")
	if got := changesOf(t, savedReport(t, "--until", "+5s", healthy), "-", "--since", "+5s", healthy); got != nil {
		t.Errorf("the halves differ: %q", got)
	}
	// Another day, the clients have other hosts and other numbers.
	events := readRecording(t, "healthy", "-v", "-o", "json").stdout
	renamed := func(suffix, host string) string {
		return strings.NewReplacer(`-api"`, "-api-"+suffix+`"`, "10.20.0.101", host).Replace(events)
	}
	if got := changesOf(t, renamed("7d9f8b6c5d-x2kzq", "10.1.1.1"), "-", tempFile(t, "new.json", renamed("66b4c9f7b-wnhxt", "10.2.2.2"))); got != nil {
		t.Errorf("the instances differ: %q", got)
	}
	if text := runCommand(t, nil, "report", "--baseline", healthy, healthy).stdout; !strings.HasSuffix(text, "CHANGES\n  None worth saying.\n") {
		t.Error(text)
	}
}

// eventsAs saves one client's events under the name "app".
func eventsAs(t *testing.T, recording, clientID string) string {
	events := readRecording(t, recording, "-v", "-o", "json", "--client-id", clientID).stdout
	return strings.ReplaceAll(events, `"`+clientID+`"`, `"app"`)
}

func TestAChangeOfLibraryAndSettings(t *testing.T) {
	kcat := tempFile(t, "kcat.json", eventsAs(t, "many-clients", "kcat-app"))
	wantChanges(t, changesOf(t, eventsAs(t, "transactions", "batch-gzip"), "-", kcat),
		"library|client app|library|apache-kafka-java 4.4.0|librdkafka", "setting|client app|codec|gzip|none", "setting|client app|idempotence|true|false",
		"version|client app|API versions|")
	careless := tempFile(t, "careless.json", eventsAs(t, "transactions", "fire-and-forget"))
	wantChanges(t, changesOf(t, eventsAs(t, "transactions", "batch-none"), "-", careless), "setting|client app|acks|all|0")
	impatient := tempFile(t, "impatient.json", eventsAs(t, "idle-drop", "invoices-api"))
	wantChanges(t, changesOf(t, eventsAs(t, "transactions", "batch-none"), "-", impatient), "setting|client app|request_timeout_ms|30000|10000")
}

func TestChangesOfAnIncident(t *testing.T) {
	slow := replay.Path("slow-broker.pcap")
	wantChanges(t, changesOf(t, savedReport(t, "--until", "+8s", slow), "-", "--since", "+12s", slow), "finding|broker 2|slow_broker|none|",
		"latency|group searches-workers|write to read p50|")
	healthy := replay.Path("healthy.pcap")
	wantChanges(t, changesOf(t, "", healthy, slow), "latency|Produce|latency p90|11.0 ms|516 ms")
	crash := replay.Path("broker-crash.pcap")
	wantChanges(t, changesOf(t, "", healthy, crash), "finding|broker 1|broker_down|none|error", "finding|topic shipments|leader_move|none|info",
		"errors|Produce|NOT_LEADER_OR_FOLLOWER|none|1 of 459", "client|client clicks-api|is gone", "client|client shipments-api|is new")
	wantChanges(t, changesOf(t, "", crash, healthy), "finding|broker 1|broker_down|error|none")
	wantChanges(t, changesOf(t, "", healthy, replay.Path("metadata-storm.pcap")), "rate|Metadata|requests|")
	wantChanges(t, changesOf(t, "", healthy, replay.Path("old-cluster.pcap")), "release|the brokers|release|")
}

func TestChangesOfRatesAndBatches(t *testing.T) {
	healthy := replay.Path("healthy.pcap")
	events := readRecording(t, "healthy", "-v", "-o", "json").stdout
	larger := strings.ReplaceAll(events, `"records":1,`, `"records":10,`)
	wantChanges(t, changesOf(t, larger, "-", healthy), "batch_size|client clicks-api|records per batch|")
	wantChanges(t, changesOf(t, larger, "-", healthy), "rate|topic clicks|records written|")
}

func TestBaselinesThatShowLess(t *testing.T) {
	healthy := replay.Path("healthy.pcap")
	newFields := regexp.MustCompile(`"(settings|api_versions|write_to_read)":\{[^}]*\},|"batches_written":\d+,`)
	released := newFields.ReplaceAllString(savedReport(t, healthy), "")
	if got := changesOf(t, "", tempFile(t, "old.json", released), healthy); len(got) != 1 || !strings.Contains(got[0], "earlier release") {
		t.Errorf("%q", got)
	}
	if got := changesOf(t, readRecording(t, "healthy", "-o", "json").stdout, "-", healthy); len(got) != 1 || !strings.Contains(got[0], "Only findings") {
		t.Errorf("%q", got)
	}
	for words, args := range map[string][]string{
		"not a whole report": {tempFile(t, "cut.json", released[:500]), healthy},
		"null in a list":     {tempFile(t, "null.json", `{"summary": {"source": "traffic"}, "clients": [null]}`), healthy},
		"cannot be narrowed": {tempFile(t, "whole.json", released), "--topic", "clicks", healthy},
		"missing.pcap":       {"missing.pcap", healthy},
		"-o text":            {healthy, "-o", "html", healthy},
		"only once":          {"-", "-"},
	} {
		got := runCommand(t, nil, append([]string{"report", "--baseline"}, args...)...)
		if got.code == exitDone || !strings.Contains(got.stderr, words) {
			t.Errorf("%s: %d %s", words, got.code, got.stderr)
		}
	}
}
