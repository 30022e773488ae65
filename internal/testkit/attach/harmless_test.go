//go:build integration && linux && amd64

package attach

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

// breakpoints counts the bytes of a process's code that differ from its files.
func breakpoints(pid int) (count int) {
	memory := must(os.Open(fmt.Sprintf("/proc/%d/mem", pid)))
	defer memory.Close()
	for _, m := range must(must(procfs.NewProc(pid)).ProcMaps()) {
		if !m.Perms.Execute || m.Inode == 0 {
			continue
		}
		original := must(os.ReadFile(m.Pathname))[m.Offset:]
		loaded := make([]byte, min(int(m.EndAddr-m.StartAddr), len(original)))
		must(memory.ReadAt(loaded, int64(m.StartAddr)))
		for i := range loaded {
			if loaded[i] != original[i] {
				count++
			}
		}
	}
	return count
}

func hasThread(pid int, name string) bool {
	return slices.ContainsFunc(must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/comm", pid))), func(path string) bool {
		text, _ := os.ReadFile(path) // the thread may have ended
		return string(text) == name+"\n"
	})
}

func expectUntouched(t *testing.T, pid int) {
	t.Helper()
	eventually(t, func() error {
		return errIf(hasThread(pid, "kafkatap") || breakpoints(pid) > 0, "the agent or a probe is still there")
	})
}

func TestRepeatedAttachesLoseNothing(t *testing.T) {
	attaches := 4
	if *full {
		attaches = 100
	}
	for _, r := range mainRuntimes() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			a := startApp(t, "1.3", r.command...)
			stopLoad := startLoad(a)
			defer stopLoad()
			for i := range attaches {
				attachOnce(t, a, i)
			}
			stopLoad()
			expectUntouched(t, a.pid())
			a.send(1)
			stored := strings.Fields(output(asClient("kcat", "-C", "-e", "-b", cluster.Addr(1, lab.Plaintext), "-t", a.name)))
			for i, value := range stored {
				if value != strconv.Itoa(i) {
					t.Fatalf("record %d is %s", i, value)
				}
			}
			if len(stored) != a.sent {
				t.Errorf("%d of %d records are stored", len(stored), a.sent)
			}
			t.Logf("%d attaches, %d records", attaches, a.sent)
		})
	}
}

// startLoad keeps the application writing and connecting.
func startLoad(a *app) (stop func()) {
	var stopped atomic.Bool
	var load sync.WaitGroup
	load.Go(func() {
		for i := 1; !stopped.Load(); i++ {
			err := a.try("send 20")
			if err == nil && i%50 == 0 {
				err = a.try("visit")
			}
			if err != nil {
				a.t.Error(err)
				return
			}
			a.sent += 20
			time.Sleep(50 * time.Millisecond)
		}
	})
	return func() {
		stopped.Store(true)
		load.Wait()
	}
}

// attachOnce kills every second kafkatap, and half of those while they attach.
func attachOnce(t *testing.T, a *app, round int) {
	if round%4 == 3 {
		tap := onHost(t, "live", "--pid", strconv.Itoa(a.pid()))
		time.Sleep(rand.N(300 * time.Millisecond))
		tap.signal(syscall.SIGKILL)
		return
	}
	tap := attach(t, a.pid())
	eventually(t, func() error {
		return errIf(!slices.ContainsFunc(tap.events(), func(e event.Event) bool { return e.API == "Produce" }), "no write was decrypted")
	})
	if round%4 == 1 {
		tap.signal(syscall.SIGKILL)
	} else if code := tap.signal(syscall.SIGINT); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func expectRefusal(t *testing.T, tap *program, words ...string) {
	t.Helper()
	if code := tap.wait(); code != 1 {
		t.Errorf("exit code %d", code)
	}
	for _, word := range words {
		if !strings.Contains(tap.stderr(), word) {
			t.Errorf("the refusal lacks %q", word)
		}
	}
	t.Log(tap.stderr())
}

func TestRefusesAProcessThatIsNotThere(t *testing.T) {
	// Ids stay below 2^22.
	expectRefusal(t, onHost(t, "live", "--pid", "4194305"), "there is no process 4194305", "--list-processes")
}

func TestRefusesWithoutPrivilege(t *testing.T) {
	a := startApp(t, "1.3", inWork("franz"))
	for has, lacks := range map[string]string{"chown": "CAP_NET_RAW", "net_raw": "CAP_SYS_PTRACE", "net_raw,sys_ptrace": "CAP_SYS_ADMIN"} {
		expectRefusal(t, start(t, asClient(withOnly(has, "live", "--pid", strconv.Itoa(a.pid()))...)), lacks, "docs/tls.md")
	}
	marker := filepath.Join(t.TempDir(), "ran")
	expectRefusal(t, start(t, asClient(withOnly("chown", "run", "touch", marker)...)), "CAP_NET_RAW")
	if _, err := os.Stat(marker); err == nil {
		t.Error("the program was started")
	}
	a.send(1)
}

func TestRefusesAnUnknownRuntime(t *testing.T) {
	// It would die of SIGQUIT. One process that is refused keeps kafkatap off the other.
	known := startApp(t, "1.3", java("java", newClient)...)
	unknown := start(t, exec.Command("sleep", "600"))
	expectRefusal(t, onHost(t, "live", "--pid", fmt.Sprint(known.pid(), ",", unknown.pid())), "runtime is not known", "key log or the proxy")
	unknown.signal(syscall.SIGTERM)
	if ending := unknown.cmd.ProcessState.String(); ending != "signal: terminated" || hasThread(known.pid(), "Attach Listener") {
		t.Errorf("a process was touched: %s", ending)
	}
}

// The flags are in the environment, where only the JVM's memory shows them.
func TestRefusesAJVMThatForbidsIt(t *testing.T) {
	for _, flag := range []string{"-XX:+DisableAttachMechanism", "-XX:-EnableDynamicAgentLoading"} {
		a := startApp(t, "1.3", append([]string{"env", "JAVA_TOOL_OPTIONS=" + flag}, java("java", newClient)...)...)
		expectRefusal(t, onHost(t, "live", "--pid", strconv.Itoa(a.pid())), flag, "key log or the proxy")
		a.send(1)
		if hasThread(a.pid(), "Attach Listener") {
			t.Error("the JVM was signalled")
		}
	}
}

func TestCiphersThatCannotBeFollowed(t *testing.T) {
	t.Run("CBC", func(t *testing.T) {
		const cipher = "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA"
		a := startApp(t, "1.2", append([]string{"env", "CIPHER=" + cipher}, java("java", newClient)...)...)
		tap := attach(t, a.pid())
		a.send(1)
		tap.await(cipher + " is neither AES-GCM nor ChaCha20-Poly1305. To read its TLS another way")
		a.send(1)
	})
	t.Run("ChaCha20 only from the start", func(t *testing.T) {
		a := startApp(t, "1.2", "env", "CIPHER=TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", inWork("franz"))
		earlier := settled(a, 1)
		tap := attach(t, a.pid())
		settled(a, 1+exercise(a))
		onNewConnections := slices.DeleteFunc(loggedSince(a.name, earlier), func(x exchange) bool {
			return slices.ContainsFunc(earlier, func(old exchange) bool { return old.client == x.client })
		})
		expectAgreement(t, a.name, onNewConnections, tap.events)
		tap.signal(syscall.SIGINT)
		tap.await("a cipher other than AES-GCM")
		a.send(1)
	})
}
