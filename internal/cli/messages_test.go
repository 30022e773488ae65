package cli

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kafkatap/internal/testkit/replay"
)

func TestTheProxysMessagesAreRewordedAsFlags(t *testing.T) {
	paths, _ := filepath.Glob("../../proxy/*.go")
	option := regexp.MustCompile(`Config\.[A-Z]`)
	message := regexp.MustCompile(`"[^"\n]*Config\.[A-Z][^"\n]*"`)
	found := 0
	for _, path := range paths {
		for _, text := range message.FindAllString(repositoryFile(t, "proxy/"+filepath.Base(path)), -1) {
			found++
			if reworded := asFlags.Replace(text); option.MatchString(reworded) {
				t.Errorf("%s: %s", path, reworded)
			}
		}
	}
	if found == 0 {
		t.Error("no message names an option")
	}
	for args, want := range map[string]string{
		"proxy": "give -b HOST:PORT, or --transparent",
		"proxy -b 127.0.0.1:1 --fault disconnect,delay=1s": `--fault "disconnect,delay=1s": disconnect and delay are two faults: give each its own --fault`,
	} {
		if got := runCommand(t, nil, strings.Fields(args)...); !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %s", args, got.stderr)
		}
	}
}

func TestTheClosingLineAndTheReportCountGapsAlike(t *testing.T) {
	// A broker is killed in the middle of a frame, which hides no other traffic.
	path := replay.Path("kraft-failover.pcap")
	closing := runCommand(t, nil, "report", path).stderr
	if gaps := reportOn(t, "", path).Summary.Gaps; gaps != 0 || !strings.Contains(closing, "skipped 1 partial frame (74 B).") {
		t.Errorf("%d gaps in the report, and %s", gaps, closing)
	}
}
