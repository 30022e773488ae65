package cli

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"kafkatap/internal/kafka"
	"kafkatap/internal/testkit/replay"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is generated from --help. -->\n"
	reference, _, _ := strings.Cut(repositoryFile(t, "docs/commands.md"), marker)
	reference += marker
	root, _ := newRootCommand()
	for _, cmd := range root.Commands() {
		if cmd.Example == "" && !cmd.Hidden {
			t.Errorf("%s has no example", cmd.Name())
		}
		reference += fmt.Sprintf("\n## %s\n\n```\n%s```\n", cmd.Name(), runCommand(t, nil, cmd.Name(), "--help").stdout)
	}
	golden(t, "../../docs/commands.md", reference)
}

func TestVersion(t *testing.T) {
	if got := runCommand(t, nil, "--version"); got.code != exitDone || !strings.HasSuffix(got.stdout, "understands Kafka up to "+kafka.Release+"\n") {
		t.Errorf("%+v", got)
	}
}

func TestDemoAndTheStepsThatItSuggests(t *testing.T) {
	recording := replay.File(t, "broker-crash")
	t.Chdir(t.TempDir())
	got := runCommand(t, nil, "demo")
	if got.code != exitDone || !strings.Contains(got.stdout, "broker_down") {
		t.Fatalf("%+v", got)
	}
	steps := 0
	for line := range strings.Lines(demoNextSteps) {
		serves := strings.Contains(line, "kafkatap proxy") || strings.Contains(line, "kafkatap explore")
		if command, ok := strings.CutPrefix(line, "  kafkatap "); ok && !serves {
			command, _, _ = strings.Cut(command, "  ")
			command, _, _ = strings.Cut(command, " > ")
			steps++
			if runCommand(t, nil, strings.Fields(command)...).code != exitDone {
				t.Errorf("%s fails", command)
			}
		}
	}
	if saved, err := os.ReadFile("demo.pcap"); err != nil || !bytes.Equal(saved, recording) || steps < 3 {
		t.Errorf("after %d steps demo.pcap is not the recording: %v", steps, err)
	}
}
