//go:build integration && linux && amd64

package attach

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"kafkatap/decode/event"
)

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	check(err)
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", response.Status, body)
	}
	return body
}

// openFiles returns the content of the files that a process has open in a folder, even if they are removed.
func openFiles(pid int, dir string) (content string) {
	for _, descriptor := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))) {
		if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, dir) {
			data, _ := os.ReadFile(descriptor) // it may be a folder
			content += string(data)
		}
	}
	return content
}

// The JVM sends its keys through a pipe, and Go's are copied from memory.
func TestKeysReachNoOutput(t *testing.T) {
	first := startApp(t, "1.2", java("java", newClient)...)
	second := startApp(t, "1.3", inWork("franz"))
	keyLog := filepath.Join(t.TempDir(), "keys")
	packets := filepath.Join(t.TempDir(), "packets.pcapng")
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	pids := fmt.Sprint(first.pid(), ",", second.pid())
	earlier := map[*app][]exchange{first: settled(first, 1), second: settled(second, 1)}
	tap := onHost(t, "live", "--pid", pids, "-v", "-o", "json", "-V", "-x", "--records",
		"--explore", "--max-memory", "64MiB", "--save-keys", keyLog, "-w", packets)
	tap.await("capturing on")
	explorer := regexp.MustCompile(`http://127\S+/`).FindString(tap.stderr())
	for a := range earlier {
		settled(a, 1+exercise(a))
		expectAgreement(t, a.name, loggedSince(a.name, earlier[a]), func() []event.Event { return parseEvents(fetch(t, explorer+"events.json")) })
	}
	if listing := fetch(t, explorer+"events?count=1"); !strings.Contains(listing, "kafkatap live --pid="+pids) {
		t.Errorf("the explorer's command does not name the processes: %s", listing)
	}
	outputs := map[string]string{
		"the explorer's events": fetch(t, explorer+"events.json"),
		"the explorer's report": fetch(t, explorer+"report"),
		"the explorer's files":  openFiles(tap.pid(), temporary),
	}
	tap.signal(syscall.SIGINT)
	outputs["the printed events"] = tap.stdout()
	outputs["the messages"] = tap.stderr()
	outputs["the saved packets"] = string(must(os.ReadFile(packets)))
	if !strings.Contains(outputs["the explorer's files"], first.name) {
		t.Error("the explorer's files were not found")
	}
	keys := regexp.MustCompile(`[0-9a-f]{32,}`).FindAllString(string(must(os.ReadFile(keyLog))), -1)
	if len(keys) < 4 {
		t.Fatalf("%d keys were saved", len(keys))
	}
	for _, key := range keys {
		raw := must(hex.DecodeString(key))
		for name, content := range outputs {
			for _, form := range []string{key, string(raw), base64.RawStdEncoding.EncodeToString(raw)} {
				if strings.Contains(content, form) {
					t.Errorf("a key is in %s", name)
				}
			}
		}
	}
}
