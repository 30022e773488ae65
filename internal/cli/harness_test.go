package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
)

// outcome is what a run of the program left behind.
type outcome struct {
	code           int
	stdout, stderr string
}

func runCommand(t *testing.T, stdin []byte, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := Run(t.Context(), args, bytes.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// readRecording runs read on one of the recordings, which must succeed.
func readRecording(t *testing.T, name string, flags ...string) outcome {
	t.Helper()
	got := runCommand(t, nil, append([]string{"read", "--keylog", replay.Path("tls.keylog"), replay.Path(name + ".pcap")}, flags...)...)
	if got.code != exitDone {
		t.Fatalf("%s: exit code %d: %s", name, got.code, got.stderr)
	}
	return got
}

// parseEvents also holds each event to the schema.
func parseEvents(t *testing.T, lines string) (events []*event.Event) {
	t.Helper()
	for line := range strings.Lines(lines) {
		e := new(event.Event)
		if err := errors.Join(json.Unmarshal([]byte(line), e), validateEvent(line)); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		events = append(events, e)
	}
	return events
}
