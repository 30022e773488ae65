package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/report"
	"kafkatap/internal/testkit/replay"
)

var journeys = replay.Path("records/journeys.pcap.gz")

func readTraces(t *testing.T, args ...string) []*event.Event {
	t.Helper()
	got := runCommand(t, nil, append([]string{"records", "--trace", "-o", "json"}, args...)...)
	if got.code != exitDone {
		t.Fatalf("exit code %d: %s", got.code, got.stderr)
	}
	return parseEvents(t, got.stdout)
}

// logLine is a line of the clients' own log. who is a key or a group.
type logLine struct {
	at        time.Time
	what, who string
	partition int32
	offset    int64
}

func readClientLog(t *testing.T) (lines []logLine) {
	t.Helper()
	log, err := os.ReadFile(replay.Path("records/journeys.clients.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for text := range strings.Lines(string(log)) {
		var line logLine
		var seconds float64
		if _, err := fmt.Sscan(text, &seconds, &line.what, &line.who, &line.partition, &line.offset); err == nil {
			line.at = time.UnixMilli(int64(math.Round(seconds * 1000)))
			lines = append(lines, line)
		}
	}
	return lines
}

func onlyStep(t *testing.T, trace *event.Event, kind event.StepKind, group string) event.Step {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(trace.Steps), func(s event.Step) bool { return s.Kind != kind || s.Group != group })
	if len(found) != 1 {
		t.Fatalf("%s: %d steps are %s %s", trace.Msg, len(found), kind, group)
	}
	return found[0]
}

// What a client logs before a request must precede the step, and what it logs
// after an answer must follow it.
func TestTracesAgreeWithTheClientsLogs(t *testing.T) {
	log := readClientLog(t)
	traces := readTraces(t, journeys)
	first := func(fits func(logLine) bool) logLine {
		at := slices.IndexFunc(log, fits)
		if at < 0 {
			t.Fatal("a step is not in the log")
		}
		return log[at]
	}
	for _, trace := range traces {
		key := trace.Key.Value
		offset := trace.Offset.Value
		sent := first(func(l logLine) bool { return l.what == "sent" && l.who == key })
		acknowledged := first(func(l logLine) bool { return l.what == "acknowledged" && l.who == key })
		if !trace.Partition.Is(acknowledged.partition) || offset != acknowledged.offset {
			t.Errorf("%s, but the producer has %+v", trace.Msg, acknowledged)
		}
		wireSent := onlyStep(t, trace, event.StepSent, "").Time
		inOrder(t, key, sent.at, wireSent, onlyStep(t, trace, event.StepAcknowledged, "").Time, acknowledged.at)
		for _, group := range []string{"billing", "audit"} {
			ours := func(l logLine) bool { return l.who == group && trace.Partition.Is(l.partition) }
			processed := first(func(l logLine) bool { return ours(l) && l.what == "processed" && l.offset == offset })
			committed := first(func(l logLine) bool { return ours(l) && l.what == "committed" && l.offset > offset })
			fetch := onlyStep(t, trace, event.StepFetched, group)
			commit := onlyStep(t, trace, event.StepCommitted, group)
			inOrder(t, key+" for "+group, wireSent, fetch.Time, processed.at, commit.Time, committed.at)
			if commit.AfterMillis != event.Millis(commit.Time.Sub(fetch.Time)) {
				t.Errorf("%s: the commit of %s came after %v ms", key, group, commit.AfterMillis.Value)
			}
		}
	}
	sent := slices.DeleteFunc(log, func(l logLine) bool { return l.what != "sent" })
	if len(traces) != len(sent) || len(sent) < 100 {
		t.Errorf("%d traces for %d records", len(traces), len(sent))
	}
}

// inOrder compares to the millisecond, which is all that the log has.
func inOrder(t *testing.T, name string, times ...time.Time) {
	t.Helper()
	byMillis := func(a, b time.Time) int { return int(a.UnixMilli() - b.UnixMilli()) }
	if !slices.IsSortedFunc(times, byMillis) {
		t.Errorf("%s: out of order: %v", name, times)
	}
}

func TestTheDocumentedTrace(t *testing.T) {
	got := runCommand(t, nil, "records", "--trace", "-Y", `key == "order-54"`, journeys)
	shown := 0
	for line := range strings.Lines(repositoryFile(t, "docs/records.md")) {
		if step := strings.TrimSpace(line); strings.HasPrefix(step, "+") {
			shown++
			if !strings.Contains(got.stdout, step) {
				t.Errorf("no %q in\n%s", step, got.stdout)
			}
		}
	}
	if shown == 0 {
		t.Error("the page shows no steps")
	}
}

func TestChoosingTraces(t *testing.T) {
	incident := func(name string) string { return replay.Path("incidents/" + name + ".pcap.gz") }
	for _, c := range []struct {
		args  []string
		count int
		words string
	}{
		{[]string{journeys, "-Y", `steps.step == "resent"`}, 2, "sent 2 times by orders-api; fetched by"},
		{[]string{journeys, "-Y", `error != nil`}, 2, "committed by billing, audit"},
		{[]string{journeys, "--group", "audit", "-Y", `key == "order-3"`}, 1, "sent by orders-api"},
		{[]string{journeys, "--client-id", "billing-1", "-Y", `steps.step == "refused"`}, 2, "sent 2 times"},
		{[]string{journeys, "--group", "nobody"}, 0, ""},
		{[]string{replay.Path("transactions.pcap"), "-Y", `steps.step == "transaction_aborted"`}, 2, "sent by ledger-old; aborted"},
		{[]string{replay.Path("transactions.pcap"), "-Y", `steps.step == "transaction_committed"`}, 3, "fetched by payments-workers"},
		{[]string{replay.Path("transactions.pcap"), "-Y", `acks == 0`}, 6, "with acks=0; fetched by payments-workers"},
		{[]string{replay.Path("idle-drop.pcap"), "-Y", `steps.step == "unanswered"`}, 2, "sent 2 times"},
		{[]string{replay.Path("new-groups.pcap"), "--group", "tasks-queue"}, 68, "tasks-workers"},
		{[]string{incident("too-large-librdkafka"), "-Y", `error != nil`}, 30, "refused with MESSAGE_TOO_LARGE"},
		{[]string{incident("poison-librdkafka"), "-Y", `offset == 21`}, 1, "fetched again 35 times"},
	} {
		traces := readTraces(t, c.args...)
		if len(traces) != c.count || slices.ContainsFunc(traces, func(e *event.Event) bool { return !strings.Contains(e.Msg, c.words) }) {
			t.Errorf("%v: %d traces, want %d that say %q", c.args, len(traces), c.count, c.words)
		}
	}
	for _, args := range [][]string{{"-Y", "steps.duplicate"}, {"--trace", "-Y", `steps.step == "lost"`}} {
		if got := runCommand(t, nil, append([]string{"records", journeys}, args...)...); got.code != exitUsage {
			t.Errorf("%v: %+v", args, got)
		}
	}
}

func TestTracingSavedEvents(t *testing.T) {
	want := runCommand(t, nil, "records", "--trace", journeys).stdout
	for _, save := range [][]string{{"read", "-v", "--records"}, {"records", "--trace"}} {
		saved := runCommand(t, nil, append(save, "-o", "json", journeys)...).stdout
		if got := runCommand(t, []byte(saved), "records", "--trace", "-"); got.stdout != want {
			t.Errorf("%v: the traces differ from the capture's: %.500s", save, got.stdout)
		}
	}
	saved := runCommand(t, nil, "records", "-o", "json", journeys).stdout
	if got := runCommand(t, []byte(saved), "records", "--trace", "-"); !strings.Contains(got.stderr, "read -v --records") {
		t.Errorf("no note on the missing exchanges: %s", got.stderr)
	}
}

// The report sees only batches, and the traces each record.
func TestWriteToReadAgreesWithTheTraces(t *testing.T) {
	for _, path := range []string{journeys, replay.Path("broker-crash.pcap"), replay.Path("growing-lag.pcap"), replay.Path("incidents/poison-librdkafka.pcap.gz")} {
		delays := map[string][]float64{}
		for _, trace := range readTraces(t, path) {
			for _, step := range trace.Steps {
				if step.Kind == event.StepFetched && trace.Steps[0].Kind == event.StepSent {
					delays[step.Group] = append(delays[step.Group], step.ElapsedMillis.Value)
				}
			}
		}
		var r report.Report
		if err := json.Unmarshal([]byte(runCommand(t, nil, "report", "-o", "json", path).stdout), &r); err != nil || len(r.Groups) == 0 {
			t.Fatalf("%s: %d groups: %v", path, len(r.Groups), err)
		}
		for _, g := range r.Groups {
			want := slices.Sorted(slices.Values(delays[g.Group]))
			near := func(got float64, rank int) bool { return math.Abs(got/want[rank]-1) < 0.05 }
			got := g.WriteToRead
			if got == nil || got.Records != int64(len(want)) || !near(got.P50, (len(want)-1)/2) || !near(got.Max, len(want)-1) {
				t.Errorf("%s, %s: %+v, but the traces have %d records", path, g.Group, got, len(want))
			}
		}
	}
}
