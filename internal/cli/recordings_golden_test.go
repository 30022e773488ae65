package cli

import (
	"encoding/json"
	"fmt"
	"hash"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"testing"

	"kafkatap/internal/testkit/replay"
)

// TestRecordingsKeepTheirEvents pins every field of every event of each recording.
func TestRecordingsKeepTheirEvents(t *testing.T) {
	for _, name := range replay.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			events := readRecording(t, name, "-V", "-x", "--records", "-o", "json").stdout
			golden(t, "testdata/golden/"+name+".txt", digestEvents(t, events))
		})
	}
}

func TestDigestShowsWhichFieldChanged(t *testing.T) {
	const first = `{"event":"exchange","topic":"a","partition":1}` + "\n"
	before := digestEvents(t, first+`{"event":"exchange","topic":"a","partition":1}`)
	after := digestEvents(t, first+`{"event":"exchange","topic":"a","partition":2}`)
	var changed []string
	for line := range strings.Lines(after) {
		if !strings.Contains(before, line) {
			changed = append(changed, strings.Fields(line)[0])
		}
	}
	if !slices.Equal(changed, []string{"partition"}) {
		t.Errorf("changed lines: %q", changed)
	}
}

// fieldDigest stands for all the values of one field.
type fieldDigest struct {
	count int
	sum   hash.Hash32
	first string
}

// digestEvents gives a line for each field, so that a diff names the field
// that changed. What the diagnosis said is given in full.
func digestEvents(t *testing.T, lines string) string {
	t.Helper()
	kinds := map[string]int{}
	fields := map[string]*fieldDigest{}
	var diagnosis strings.Builder
	for line := range strings.Lines(lines) {
		var object map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		kind := strings.Trim(string(object["event"]), `"`)
		kinds[kind]++
		if object["finding_id"] != nil {
			diagnosis.WriteString(line)
			continue
		}
		for name, value := range object {
			if fields[name] == nil {
				fields[name] = &fieldDigest{sum: fnv.New32a(), first: string(value)}
			}
			fields[name].count++
			fmt.Fprintln(fields[name].sum, kind, kinds[kind], string(value))
		}
	}
	var digest strings.Builder
	digest.WriteString("# Events: kind, count\n")
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Fprintf(&digest, "%-20s %5d\n", kind, kinds[kind])
	}
	digest.WriteString("\n# Fields: name, count, hash of all values, first value\n")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		fmt.Fprintf(&digest, "%-20s %5d %08x %.60s\n", name, field.count, field.sum.Sum32(), field.first)
	}
	return digest.String() + "\n# Diagnosis\n" + diagnosis.String()
}
