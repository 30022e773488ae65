package cli

import (
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
	"testing"

	"kafkatap/internal/testkit/replay"
)

// The counts are those in the recordings' .clients.txt, and their scenes.
func TestRecordsAreThoseThatTheClientsWroteAndRead(t *testing.T) {
	for name, want := range map[string]int{"transactions": 310, "old-cluster": 4*6 + 53, "many-clients": 4*30 + 6} {
		written, read := map[string]string{}, map[string]string{}
		for _, e := range parseEvents(t, runCommand(t, nil, "records", "-o", "json", replay.Path(name+".pcap")).stdout) {
			place, content := fmt.Sprint(e.PartitionName(), "@", e.Offset.Value), fmt.Sprint(e.Key, e.Value, e.Headers, e.Timestamp, e.Sequence)
			if e.Direction == "produce" && e.Offset.Known {
				written[place] = content
			} else if e.Direction == "fetch" && e.Aborted {
				delete(written, place)
			} else if e.Direction == "fetch" && e.Control == "" {
				read[place] = content
			}
		}
		maps.DeleteFunc(written, func(place, content string) bool { return read[place] == content })
		if len(read) != want || len(written) > 0 {
			t.Errorf("%s: %d records were read, not %d; written and not read: %.200v", name, len(read), want, written)
		}
	}
}

func TestDumpsAndFiltersGiveNoSecretAway(t *testing.T) {
	for _, name := range []string{"sasl", "admin", "old-cluster"} {
		for _, flags := range [][]string{{"-x"}, {"-x", "--records"}} {
			var frames []byte
			for _, e := range parseEvents(t, readRecording(t, name, append(flags, "-o", "json")...).stdout) {
				frames, _ = hex.AppendDecode(frames, []byte(e.RequestHex+e.ResponseHex))
			}
			if len(frames) == 0 || strings.Contains(string(frames), "test-password") ||
				name == "old-cluster" && strings.Contains(string(frames), "payload-marker") != (len(flags) == 2) {
				t.Errorf("%s %v: the dumps hold the wrong things", name, flags)
			}
		}
	}
	for value, want := range map[string]int{"store-test-password": 0, "[redacted]": 1} {
		got := readRecording(t, "admin", "-o", "json", "-Y", `request.resources.configs.value == "`+value+`"`).stdout
		if strings.Count(got, "\n") != want || strings.Contains(got, `"request":`) {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestSavedEventsAreFilteredAlike(t *testing.T) {
	filter := []string{"-V", "-o", "json", "--topic", "payments", "--since", "+1s", "-Y", `response.topics.partitions.base_offset > 20`}
	saved := readRecording(t, "transactions", "-V", "-o", "json").stdout
	direct, again := readRecording(t, "transactions", filter...), runCommand(t, []byte(saved), append([]string{"read", "-"}, filter...)...)
	if direct.stdout == "" || direct.stdout != again.stdout {
		t.Errorf("from the capture: %.300s\nfrom saved events: %.300s", direct.stdout, again.stdout)
	}
}

func TestDecodeReadsItsOwnDumps(t *testing.T) {
	flags := []string{"--client-id", "large-record", "--api", "Produce", "-x"}
	got := runCommand(t, []byte(readRecording(t, "transactions", flags...).stdout), "decode", "-o", "json")
	want := parseEvents(t, readRecording(t, "transactions", append(flags, "-V", "-o", "json")...).stdout)[0]
	if events := parseEvents(t, got.stdout); len(events) != 1 || events[0].Request.String() != want.Request.String() || events[0].Response.String() != want.Response.String() {
		t.Errorf("got %+v", got)
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{"read --api ": "Produce\n", "records ": "pcapng\n", "proxy --listen ": ":4\n", "read --keylog ": ":0\n"} {
		if got := runCommand(t, nil, strings.Split("__complete "+line, " ")...); !strings.Contains(got.stdout, want) {
			t.Errorf("%s: got %q", line, got.stdout)
		}
	}
}
