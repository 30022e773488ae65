//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kafkatap/internal/replay"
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

func TestAPipeIsCalledByItsPath(t *testing.T) {
	cut := pipeOf(t, replay.File(t, "sasl")[:3000])
	got := kafkatap(t, nil, "read", "-o", "json", cut, pipeOf(t, replay.File(t, "too-old")))
	if !strings.Contains(got.stderr, cut+" is cut short") || !strings.Contains(got.stdout, `"file":"`+cut+`"`) {
		t.Errorf("%+v", got)
	}
}
