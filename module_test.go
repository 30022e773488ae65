package kafkatap_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// goCommand runs the go tool without a network, and returns what it printed.
func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// The other module takes this one's requirements, so that nothing is downloaded.
func TestTheDocumentedUsesWorkFromAnotherModule(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(readFile(t, "docs/library.md"), -1)
	if len(blocks) != 2 {
		t.Fatalf("docs/library.md has %d programs", len(blocks))
	}
	root, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.go":      blocks[0][1],
		"main_test.go": blocks[1][1],
		"go.mod":       readFile(t, "go.mod"),
		"go.sum":       readFile(t, "go.sum"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	goCommand(t, dir, "mod", "edit", "-module", "example.com/shop", "-require", "kafkatap@v0.0.0", "-replace", "kafkatap="+root)

	got := goCommand(t, dir, "run", ".", filepath.Join(root, "pcaps/tls.pcap"), filepath.Join(root, "pcaps/tls.keylog"))
	if want := "map[tls12:30 tls13:30]\n"; !strings.HasSuffix(got, want) {
		t.Errorf("the program printed %q, want %q", got, want)
	}
	if got := goCommand(t, dir, "test", "-vet=off", "-v", "."); !strings.Contains(got, "--- PASS: TestWritesResume") {
		t.Error(got)
	}
}
