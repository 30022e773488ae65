//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kafkatap/internal/cli"
	"kafkatap/internal/testkit/drill/score"
	"kafkatap/internal/testkit/drill/truth"
	"kafkatap/internal/testkit/replay"
)

// In 4019 an application waits for a commit while its library fetches ahead, which the wire does not show.
var knownMisses = map[string][]string{
	"4019.json": {"orders-worker was hurt for 22.6 s, not 12.1 s"},
}

func TestTheKeptDrillsAreScoredWithoutANewMiss(t *testing.T) {
	paths, _ := filepath.Glob(replay.Path("drills/*.json"))
	if len(paths) == 0 {
		t.Fatal("no drill was found")
	}
	for _, path := range paths {
		recording, err := truth.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		result := score.Drill(recording, reportOn(t, strings.TrimSuffix(path, ".json")+".pcap.gz"))
		if misses := result.Misses(); !slices.Equal(misses, knownMisses[filepath.Base(path)]) {
			t.Errorf("%s: %q", filepath.Base(path), misses)
		}
	}
}

func reportOn(t *testing.T, capture string) (report score.Report) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := cli.Run(t.Context(), []string{"report", "-o", "json", capture}, nil, &stdout, &stderr)
	err := json.Unmarshal(stdout.Bytes(), &report)
	if code != 0 || err != nil {
		t.Fatalf("exit code %d, %v: %s", code, err, &stderr)
	}
	return report
}
