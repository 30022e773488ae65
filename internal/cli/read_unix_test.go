//go:build unix

package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kafkatap/internal/testkit/replay"
)

// pipeOf returns a path such as a shell's <(...) gives.
func pipeOf(t *testing.T, content []byte) string {
	t.Helper()
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { out.Close() })
	defer in.Close()
	if _, err := in.Write(content); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("/dev/fd/%d", out.Fd())
}

func TestWaitingForAPipesReaderCanBeInterrupted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, command := range []string{"proxy -b broker.invalid:9092", "live"} {
		var stderr strings.Builder
		code := Run(interrupted, append(strings.Fields(command), "-w", path), nil, io.Discard, &stderr)
		if code != exitFailed || !strings.Contains(stderr.String(), "waiting until") || !strings.Contains(stderr.String(), "nothing read the pipe") {
			t.Errorf("%s: exit code %d: %s", command, code, &stderr)
		}
	}
}

func TestAPipeIsCalledByItsPath(t *testing.T) {
	cut := pipeOf(t, replay.File(t, "sasl")[:3000])
	got := runCommand(t, nil, "read", "-o", "json", cut, pipeOf(t, replay.File(t, "too-old")))
	if !strings.Contains(got.stderr, cut+" is cut short") || !strings.Contains(got.stdout, `"file":"`+cut+`"`) {
		t.Errorf("%+v", got)
	}
}
