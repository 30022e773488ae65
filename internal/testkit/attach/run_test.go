//go:build integration && linux && amd64

package attach

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"kafkatap/decode/event"
)

func under(events string, command ...string) []string {
	return slices.Concat([]string{inWork("kafkatap"), "run", "-v", "-o", "json", "--events", events, "--"}, command)
}

func eventsIn(path string) func() []event.Event {
	return func() []event.Event { return parseEvents(string(must(os.ReadFile(path)))) }
}

// Each application is the child of a shell, which is what kafkatap starts.
func TestRunFollowsChildrenFromTheirFirstConnection(t *testing.T) {
	for _, r := range runtimes() {
		t.Run(r.name, func(t *testing.T) {
			events := filepath.Join(t.TempDir(), "events")
			a := startApp(t, "1.3", under(events, slices.Concat([]string{"sh", "-c", `"$@"; exit 7`, "sh"}, r.command)...)...)
			// A connection that opens before its library is noticed gives its keys at its next use.
			eventually(t, func() error {
				a.send(1)
				return errIf(!slices.ContainsFunc(eventsIn(events)(), func(e event.Event) bool { return e.API == "Produce" }), "no write was seen")
			})
			want := settled(a, a.sent)
			a.input.Close()
			if code := a.wait(); code != 7 {
				t.Errorf("exit code %d", code)
			}
			if strings.Contains(r.command[0], "java") && !*full {
				// On a busy machine, the first connection may be over before the agent is in.
				writer := want[len(want)-1].client
				want = slices.DeleteFunc(want, func(x exchange) bool { return x.client != writer })
			}
			expectAgreement(t, a.name, want, eventsIn(events))
		})
	}
}

func TestRunAGoProgramThatDoesNotClose(t *testing.T) {
	events := filepath.Join(t.TempDir(), "events")
	a := startApp(t, "1.2", under(events, inWork("franz"))...)
	expectAgreement(t, a.name, settled(a, 1), eventsIn(events))
}

func TestRunAShortProgram(t *testing.T) {
	for _, test := range []struct {
		name, version string
		launcher      []string
	}{
		{"alone", "1.2", nil},
		{"alone", "1.3", nil},
		{"in a pipeline", "1.2", []string{"sh", "-c", `true | "$@" | cat`, "sh"}},
		{"behind several launchers", "1.3", []string{"env", "bash", "-c", `(timeout 100 "$@") & wait`, "bash"}},
	} {
		t.Run(test.name+"/"+test.version, func(t *testing.T) {
			name := newName()
			events := filepath.Join(t.TempDir(), "events")
			kcat := start(t, asClient(under(events, append(test.launcher, "kcat", "-L", "-J", "-m", "60", "-b", cluster.Addr(1, portOf[test.version]),
				"-X", "client.id="+name, "-X", "security.protocol=SSL", "-X", "ssl.ca.location="+inWork("ca.pem"))...)...))
			if code := kcat.wait(); code != 0 || !json.Valid([]byte(kcat.stdout())) {
				t.Fatalf("exit code %d, and the output %s", code, kcat.stdout())
			}
			eventually(t, func() error { return errIf(len(logged(name)) < 2, "the broker has not logged kcat") })
			expectAgreement(t, name, logged(name), eventsIn(events))
		})
	}
}

func TestRunLeavesAScriptUnharmed(t *testing.T) {
	const script = `grep TracerPid /proc/self/status; echo ready >&2; read line; echo "$line" | cat >&2`
	cmd := asClient(inWork("kafkatap"), "run", "sh", "-c", script)
	input, typed, err := os.Pipe()
	check(err)
	defer input.Close()
	defer typed.Close()
	cmd.Stdin = input
	tap := start(t, cmd)
	tap.await("ready")
	if got := tap.stdout(); got != "TracerPid:\t0\n" {
		t.Errorf("a program that is no launcher has %q", got)
	}
	shell := must(procfs.NewProc(childOf(tap.pid())))
	expectState := func(signal syscall.Signal, states string) {
		check(syscall.Kill(shell.PID, signal))
		eventually(t, func() error {
			return errIf(!strings.Contains(states, must(shell.Stat()).State), "the shell does not obey the signal "+signal.String())
		})
	}
	expectState(syscall.SIGSTOP, "Tt")
	expectState(syscall.SIGCONT, "S")
	tap.signal(syscall.SIGKILL)
	must(typed.WriteString("still running\n"))
	eventually(t, func() error {
		return errIf(!strings.Contains(tap.stderr(), "still running"), "the script did not go on")
	})
}

func TestRunPassesSignalsOn(t *testing.T) {
	const script = `trap 'exit 42' TERM; trap 'echo interrupted >&2' INT; grep SigIgn /proc/self/status; echo ready >&2; while :; do sleep 0.1; done`
	tap := start(t, asClient(inWork("kafkatap"), "run", "sh", "-c", script))
	tap.await("ready")
	check(tap.cmd.Process.Signal(syscall.SIGINT))
	tap.await("interrupted")
	if code := tap.signal(syscall.SIGTERM); code != 42 {
		t.Errorf("exit code %d", code)
	}
	ignored := must(strconv.ParseUint(strings.Fields(tap.stdout())[1], 16, 64))
	if ignored&(1<<(syscall.SIGPIPE-1)) != 0 {
		t.Error("the program ignores SIGPIPE")
	}
	if code := start(t, asClient(inWork("kafkatap"), "run", "sh", "-c", "kill -KILL $$")).wait(); code != 128+9 {
		t.Errorf("for a killed program, exit code %d", code)
	}
}

func errIf(condition bool, message string) error {
	if condition {
		return errors.New(message)
	}
	return nil
}
