package cli

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kafkatap/internal/output/report"
	"kafkatap/internal/testkit/replay"
)

// firstRelease was saved by the first release, from two taps. It is never
// written again: every later release must open it.
const firstRelease = "testdata/saved-events-v1.jsonl"

func reportOn(t *testing.T, stdin string, args ...string) (r report.Report) {
	t.Helper()
	got := runCommand(t, []byte(stdin), append([]string{"report", "-o", "json"}, args...)...)
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil || got.code != exitDone {
		t.Fatalf("%v: %+v", err, got)
	}
	return r
}

func TestSavedEventsComeBackByteForByte(t *testing.T) {
	for _, name := range []string{"admin", "sasl", "every-api"} {
		saved := readRecording(t, name, "-V", "-o", "json").stdout
		if got := runCommand(t, []byte(saved), "read", "-v", "-o", "json", "-"); got.stdout != saved {
			t.Errorf("%s came back changed: %s", name, got.stderr)
		}
	}
}

func TestSavedEventsStandInForTheirCapture(t *testing.T) {
	for _, name := range []string{"broker-crash", "rebalance"} {
		saved := readRecording(t, name, "-v", "-o", "json").stdout
		if got, want := runCommand(t, []byte(saved), "read", "--level", "warn", "-").stdout, readRecording(t, name, "--level", "warn").stdout; strings.Count(got, " finding ") != strings.Count(want, " finding ") || strings.Contains(got, " INFO ") {
			t.Errorf("%s at warn:\n%s", name, got)
		}
		got, want := reportOn(t, saved, "-"), reportOn(t, "", replay.Path(name+".pcap"))
		if want.Summary.Packets == 0 || got.Summary.Exchanges != want.Summary.Exchanges || got.Summary.Notes != nil {
			t.Errorf("%s: %+v and %+v", name, got.Summary, want.Summary)
		}
		got.Summary = want.Summary
		gotText, _ := json.Marshal(got)
		if wantText, _ := json.Marshal(want); string(gotText) != string(wantText) {
			t.Errorf("%s: the reports differ:\n%s\n%s", name, gotText, wantText)
		}
	}
}

func TestTheFirstReleasesEventsStillOpen(t *testing.T) {
	want, err := os.ReadFile(firstRelease)
	if err != nil {
		t.Fatal(err)
	}
	if got := runCommand(t, nil, "read", "-v", "-o", "json", firstRelease); got.stdout != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("they came back changed: %s", got.stderr)
	}
	var findings []string
	r := reportOn(t, "", firstRelease)
	for _, f := range r.Findings {
		findings = append(findings, f.Tap+" "+string(f.FindingKind))
	}
	if got := strings.Join(findings, ", "); got != "billing auth_failure, billing auth_failure, billing acl_denied, shipping broker_down, shipping leader_move" {
		t.Error(got)
	}
	if r.Summary.Exchanges != 39 || len(r.Summary.Notes) != 1 || !strings.Contains(r.Summary.Notes[0], "shipping were saved without -v") {
		t.Errorf("%+v", r.Summary)
	}
	if text := runCommand(t, nil, "report", firstRelease).stdout; !strings.Contains(text, "Cluster "+r.Summary.Clusters[0]+", tap shipping\n  ERROR broker_down") {
		t.Error(text)
	}
}

func TestMetadataNamesTheTopicsOfAnotherCapture(t *testing.T) {
	names, capture := filepath.Join(t.TempDir(), "names.json"), replay.Path("kraft-failover.pcap")
	if err := os.WriteFile(names, []byte(runCommand(t, nil, "report", "-o", "json", replay.Path("broker-crash.pcap")).stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"read", "report"} {
		if strings.Contains(runCommand(t, nil, command, capture).stdout, "shipments") || !strings.Contains(runCommand(t, nil, command, "--metadata", names, capture).stdout, "shipments-0") {
			t.Errorf("%s does not name the topic only with --metadata", command)
		}
	}
}

func TestAReportOnOneClientLeavesOutTheOthers(t *testing.T) {
	got := runCommand(t, nil, "report", "--client-id", "ledger-worker", replay.Path("incidents/hung-txn.pcap.gz")).stdout
	_, clients, _ := strings.Cut(got, "\nCLIENTS\n")
	if !strings.Contains(got, "Only: client ledger-worker") || !strings.Contains(clients, "ledger-worker") || strings.Contains(clients, "ledger-api") {
		t.Error(got)
	}
}

func TestTheReportsTablesOnIncidents(t *testing.T) {
	for name, wanted := range map[string][]string{
		"hung-txn":         {"ledger-0 1 1,2,3 1,2,3 273 2", "ledger-1 ledger-txn open 17:04:18 50 s 10 min ledger-0 at 2 1 0"},
		"open-transaction": {"billing orders-0 200 2690 200 2,490 reader"},
		"tls-no-keys":      {"41 connections (41 in TLS without keys)", "127.0.0.11:9095 answering 8", "127.0.0.11:9095 41 146 16 KiB 74 KiB"},
	} {
		got := runCommand(t, nil, "report", replay.Path("incidents/"+name+".pcap.gz")).stdout
		for _, want := range wanted {
			if !strings.Contains(strings.Join(strings.Fields(got), " "), want) || strings.Contains(got, "kept making progress") {
				t.Errorf("%s: want %q, and no claim of progress:\n%s", name, want, got)
			}
		}
	}
}

func TestReportExitCodes(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	closed, healthy := listener.Addr().String(), replay.Path("healthy.pcap")
	const warning = `{"level":"warn","ts":"2026-01-02T03:04:05Z","event":"finding","kind":"throttled","msg":"m"}`
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"report", "--fail-on", "warn", healthy}, exitDone, "exchanges"},
		{[]string{"report", "--fail-on", "warn", "-"}, exitFinding, "--fail-on"},
		{[]string{"report", "--fail-on", "error", "-"}, exitDone, "1 saved event"},
		{[]string{"report"}, exitUsage, "-b HOST:PORT"},
		{[]string{"report", "-b", closed, healthy}, exitUsage, "--metadata"},
		{[]string{"versions", "-b", "no-port"}, exitUsage, "HOST:PORT"},
		{[]string{"versions", "-b", closed}, exitFailed, "cannot reach the cluster"},
		{[]string{"report", "-b", closed}, exitFailed, "cannot reach the cluster"},
		{[]string{"live", "-b", closed}, exitFailed, "cannot reach the cluster"},
		{[]string{"report", "--metadata", healthy, healthy}, exitFailed, "report -o json"},
		{[]string{"report", healthy, firstRelease}, exitFailed, "cannot be read together"},
	} {
		if got := runCommand(t, []byte(warning), c.args...); got.code != c.code || !strings.Contains(got.stderr, c.says) {
			t.Errorf("%s: exit code %d: %s", c.args, got.code, got.stderr)
		}
	}
}
