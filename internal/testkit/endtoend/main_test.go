//go:build integration && linux

package endtoend

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// waitLimit bounds every wait. Only a failing test uses it up.
const waitLimit = 3 * time.Minute

// kafkatap is the path of the binary under test.
var kafkatap string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "kafkatap-endtoend-"))
	defer os.RemoveAll(dir)
	kafkatap = filepath.Join(dir, "kafkatap")
	if out, err := exec.Command("go", "build", "-o", kafkatap, "kafkatap/cmd/kafkatap").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("cannot build kafkatap: %v\n%s", err, out))
	}
	m.Run()
	if shared != nil {
		check(shared.Close())
	}
}

// must and check are for steps that only a broken machine fails.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// eventually waits until attempt succeeds, and otherwise fails with its last error.
func eventually(t testing.TB, attempt func() error) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", waitLimit, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func writeFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}
