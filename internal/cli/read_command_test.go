package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

func TestHealthyTrafficWarnsOfNothing(t *testing.T) {
	for _, name := range []string{"healthy", "many-clients", "new-groups", "tls"} {
		if got := readRecording(t, name, "--level", "warn"); got.stdout != "" || !strings.Contains(got.stderr, "Add -v") {
			t.Errorf("%s:\n%s%s", name, got.stdout, got.stderr)
		}
	}
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.SetDefaultGOMAXPROCS()
	for _, name := range []string{"kraft-failover", "rebalance", "broker-crash"} {
		runtime.GOMAXPROCS(1)
		first := readRecording(t, name, "-v", "-o", "json")
		runtime.GOMAXPROCS(8)
		if second := readRecording(t, name, "-v", "-o", "json"); first != second {
			t.Errorf("%s differs from run to run", name)
		}
	}
}

// encodings returns how a text would look inside hex or base64, at any alignment.
func encodings(text string) []string {
	forms := []string{text, hex.EncodeToString([]byte(text))}
	for shift := range 3 {
		aligned := []byte(text[shift:])
		aligned = aligned[:len(aligned)/3*3]
		forms = append(forms, base64.StdEncoding.EncodeToString(aligned), base64.URLEncoding.EncodeToString(aligned))
	}
	return forms
}

func TestNoPasswordOrRecordIsPrinted(t *testing.T) {
	private := []string{"test-password", "payload-marker"}
	present := map[string]bool{}
	for _, name := range replay.Names() {
		file, holdsAny := string(replay.File(t, name)), false
		for _, text := range private {
			if strings.Contains(file, text) {
				present[text], holdsAny = true, true
			}
		}
		if !holdsAny && name != "tls" {
			continue
		}
		for _, format := range []string{"text", "json"} {
			got := readRecording(t, name, "-V", "-o", format)
			for _, text := range private {
				for _, form := range encodings(text) {
					if strings.Contains(got.stdout, form) || strings.Contains(got.stderr, form) {
						t.Errorf("%s as %s holds %q as %s", name, format, text, form)
					}
				}
			}
		}
	}
	if len(present) != len(private) {
		t.Errorf("the recordings hold only %v", present)
	}
}

func TestBadInputGivesOneClearLine(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"empty": "", "notes.txt": "these are not packets, only words\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"missing": "missing", "empty": "is empty", "notes.txt": "not a", ".": "directory"} {
		got := runCommand(t, nil, "read", filepath.Join(dir, name))
		if got.code != exitFailed || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	for args, want := range map[string]string{
		"read": "name a capture file", "read -o xml -": "text, json", "read --port 9x -": "not a port", "reed": "unknown command",
		"read --max-frame 0 -": "64MiB", "read --level loud -": "debug, info", "live extra": "unknown command",
	} {
		if got := runCommand(t, nil, strings.Fields(args)...); got.code != exitUsage || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v", args, got)
		}
	}
}

func TestFlagsComeFromTheEnvironmentExceptPort(t *testing.T) {
	t.Setenv("KAFKATAP_OUTPUT", "json")
	t.Setenv("KAFKATAP_PORT", "tcp://10.0.0.1:9092")
	if got := readRecording(t, "too-old"); !strings.HasPrefix(got.stdout, "{") {
		t.Error(got.stdout)
	}
	if got := readRecording(t, "too-old", "-o", "text"); strings.HasPrefix(got.stdout, "{") {
		t.Error(got.stdout)
	}
}

type failingWriter struct{ error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.error }

func TestOutputThatFails(t *testing.T) {
	for command, what := range map[string]string{
		"read": "events", "read -v": "events", "records": "events", "versions": "the versions",
		"report": "the report", "report -o json": "the report", "report -o html": "the report",
	} {
		for cause, want := range map[syscall.Errno]outcome{
			syscall.EPIPE:  {code: exitDone},
			syscall.ENOSPC: {code: exitFailed, stderr: "kafkatap: cannot write " + what + ": " + syscall.ENOSPC.Error() + "\n"},
		} {
			var stderr strings.Builder
			code := Run(t.Context(), append(strings.Fields(command), replay.Path("broker-crash.pcap")), nil, failingWriter{cause}, &stderr)
			if got := (outcome{code: code, stderr: stderr.String()}); got != want {
				t.Errorf("%s, %v: %+v", command, cause, got)
			}
		}
	}
}

func TestADamagedCaptureIsSummedUpToTheDamage(t *testing.T) {
	damaged := slices.Concat(replay.File(t, "healthy"), bytes.Repeat([]byte{0xff}, 32))
	for command, want := range map[string]string{"read": "clicks-api", "report": "Not all of the input was read", "versions": "Produce(0)"} {
		got := runCommand(t, damaged, command, "-")
		if got.code != exitFailed || !strings.Contains(got.stdout, want) || !strings.Contains(got.stderr, "damaged at byte") {
			t.Errorf("%s: %+v", command, got)
		}
	}
}

func TestASnapLengthThatHidesAllKafkaIsNamed(t *testing.T) {
	recording, err := reshape.Load(replay.Path("too-old.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	got := runCommand(t, reshape.Shape{SnapLength: 56}.Encode(recording.Packets), "read", "-")
	if !strings.Contains(got.stderr, "0 Kafka connections") || !strings.Contains(got.stderr, "The snap length cut") {
		t.Errorf("%+v", got)
	}
}

func TestFileCutAtAnyByteGivesItsEventsSoFar(t *testing.T) {
	file, previous := replay.File(t, "too-old"), 0
	for size := 24; size <= len(file); size++ {
		got := runCommand(t, file[:size], "read", "-v", "-")
		exchanges := strings.Count(got.stdout, " exchange ")
		if got.code != exitDone || exchanges < previous {
			t.Fatalf("cut at %d: %d exchanges after %d: %+v", size, exchanges, previous, got)
		}
		previous = exchanges
	}
	if previous != 2 {
		t.Errorf("the whole file has %d exchanges", previous)
	}
}

func TestStdinStreamsAndInterruptDrains(t *testing.T) {
	stdin, feed := io.Pipe()
	printed, stdout := io.Pipe()
	defer feed.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stderr strings.Builder
	code := make(chan int)
	go func() { code <- Run(ctx, []string{"read", "-"}, stdin, stdout, &stderr) }()
	go func() { _, _ = feed.Write(replay.File(t, "leader-move")) }()
	// The input stays open, so this line can only come as it happens.
	for lines := bufio.NewScanner(printed); lines.Scan() && !strings.Contains(lines.Text(), "member_left"); {
		t.Log(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, printed) }()
	interrupt()
	if got := <-code; got != exitDone || !strings.Contains(stderr.String(), "11 Kafka connections") {
		t.Errorf("exit code %d: %s", got, &stderr)
	}
	stdout.Close()
}

func TestSnapLengthLeavesTheHeaders(t *testing.T) {
	recording, err := reshape.Load(replay.Path("leader-move.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, e := range parseEvents(t, runCommand(t, recording.Reshape(reshape.Shape{SnapLength: 96}).File, "read", "-v", "-o", "json", "-").stdout) {
		counts[string(e.Kind)+" "+string(e.Outcome)+string(e.Cause)]++
	}
	if want := len(brokerLog(t, "leader-move")); counts["exchange answered"] != want || counts["gap snaplen"] == 0 || counts["undecoded "] > 0 {
		t.Errorf("%v, want %d exchanges", counts, want)
	}
}

func TestTLSWithoutSecrets(t *testing.T) {
	got := runCommand(t, replay.File(t, "tls"), "read", "-v", "-o", "json", "-")
	connections := map[uint64]int{}
	for _, e := range parseEvents(t, got.stdout) {
		if e.Encrypted && e.Level == event.Debug {
			continue
		}
		connections[e.Conn]++
		if e.Kind != event.TLS || e.Level != event.Info || connections[e.Conn] > 1 {
			t.Errorf("unexpected: %s", e.Msg)
		}
	}
	if len(connections) != 30 || !strings.Contains(got.stderr, "--keylog") {
		t.Errorf("%d connections: %s", len(connections), got.stderr)
	}
}

func TestFailedDialsToBrokersAreNotCalledForeign(t *testing.T) {
	if got := readRecording(t, "broker-crash").stderr; !strings.Contains(got, "1,031 exchanges, 32 failed dials; skipped 1 packet not TCP.") {
		t.Error(got)
	}
}
