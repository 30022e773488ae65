//go:build integration && linux

package endtoend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kafkatap/decode/event"
)

// transcript is a process's output so far.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// process is a program that ends with its test at the latest.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = &p.stderr
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState has it.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		if text := p.stderr.String(); t.Failed() && text != "" {
			t.Logf("%v said:\n%s", cmd.Args, text[max(0, len(text)-3000):])
		}
	})
	return p
}

// run returns the stdout of a program that must succeed.
func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	p := start(t, cmd)
	p.succeed()
	return p.stdout.String()
}

func (p *process) wait() (exitCode int) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(waitLimit):
		p.t.Fatalf("%v does not end", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) succeed() {
	p.t.Helper()
	if p.wait() != 0 {
		p.t.Fatalf("%v: %v", p.cmd.Args, p.cmd.ProcessState)
	}
}

func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	_ = p.cmd.Process.Signal(s) // It may have ended already.
	p.wait()
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.succeed()
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// await waits for a pattern on stderr, and returns its last group.
func (p *process) await(pattern string) (group string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(p.t, func() error {
		alive := p.alive()
		if match := re.FindStringSubmatch(p.stderr.String()); match != nil {
			group = match[len(match)-1]
			return nil
		}
		if !alive {
			p.t.Fatalf("%v ended without saying %q", p.cmd.Args, pattern)
		}
		return fmt.Errorf("%v has not said %q", p.cmd.Args, pattern)
	})
	return group
}

// memory returns a field of /proc/PID/status, such as VmRSS, in MiB.
func (p *process) memory(field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))
	kib := regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]
	return must(strconv.ParseFloat(string(kib), 64)) / 1024
}

func (p *process) descriptors() int {
	return len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid))))
}

// awaitEvent waits for an event on stdout. It reads each line once.
func (p *process) awaitEvent(what string, matches func(event.Event) bool) {
	p.t.Helper()
	read := 0
	eventually(p.t, func() error {
		printed := p.stdout.String()
		fresh := printed[read:]
		read += strings.LastIndexByte(fresh, '\n') + 1
		if !slices.ContainsFunc(parseEvents(p.t, fresh), matches) {
			return fmt.Errorf("no event shows %s; the output ends with:\n%s", what, printed[max(0, len(printed)-6000):])
		}
		return nil
	})
}

func (p *process) events() []event.Event { return parseEvents(p.t, p.stdout.String()) }

// parseEvents leaves out an unfinished last line.
func parseEvents(t testing.TB, text string) (events []event.Event) {
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		events = append(events, e)
	}
	return events
}

func expectAllDecoded(t *testing.T, events []event.Event) {
	t.Helper()
	for _, e := range events {
		// A frame whose start or end was never seen has nothing to decode.
		if e.Kind == event.Undecoded || e.Kind == event.Gap && e.Cause != "cut_off" && e.Cause != "joined_late" {
			t.Errorf("%s: %s", e.Kind, e.Msg)
		}
	}
}
