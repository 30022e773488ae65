//go:build integration && linux && amd64

package attach

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

// program is a process that ends with its test at the latest.
type program struct {
	t      testing.TB
	cmd    *exec.Cmd
	dir    string
	exited chan struct{}
}

func start(t testing.TB, cmd *exec.Cmd) *program {
	p := &program{t: t, cmd: cmd, dir: t.TempDir(), exited: make(chan struct{})}
	stdout := must(os.Create(filepath.Join(p.dir, "stdout")))
	defer stdout.Close()
	stderr := must(os.Create(filepath.Join(p.dir, "stderr")))
	defer stderr.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	cmd.Stderr = stderr
	// Without a terminal, it gets no signal but ours.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has it
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		if text := p.stderr(); t.Failed() && text != "" {
			t.Logf("%v said:\n%s", cmd.Args, text[max(0, len(text)-3000):])
		}
	})
	return p
}

func (p *program) pid() int       { return p.cmd.Process.Pid }
func (p *program) stdout() string { return string(must(os.ReadFile(filepath.Join(p.dir, "stdout")))) }
func (p *program) stderr() string { return string(must(os.ReadFile(filepath.Join(p.dir, "stderr")))) }

func (p *program) wait() (exitCode int) {
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v does not end", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *program) signal(s syscall.Signal) (exitCode int) {
	_ = p.cmd.Process.Signal(s) // it may have ended already
	return p.wait()
}

// await waits for a text on stderr.
func (p *program) await(text string) {
	p.t.Helper()
	eventually(p.t, func() error {
		select {
		case <-p.exited:
			if !strings.Contains(p.stderr(), text) {
				p.t.Fatalf("%v ended without saying %q", p.cmd.Args, text)
			}
		default:
		}
		if !strings.Contains(p.stderr(), text) {
			return fmt.Errorf("%v has not said %q", p.cmd.Args, text)
		}
		return nil
	})
}

func parseEvents(text string) (events []event.Event) {
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var e event.Event
		check(json.Unmarshal([]byte(line), &e))
		events = append(events, e)
	}
	return events
}

// onHost starts kafkatap outside the applications' network namespace.
func onHost(t testing.TB, args ...string) *program {
	return start(t, exec.Command(inWork("kafkatap"), args...))
}

func attach(t testing.TB, pid int, flags ...string) *program {
	t.Helper()
	tap := onHost(t, append([]string{"live", "--pid", strconv.Itoa(pid), "-v", "-o", "json"}, flags...)...)
	tap.await("capturing on")
	return tap
}

// asClient prepares a program to run where the clients live.
func asClient(command ...string) *exec.Cmd {
	return cluster.Command(context.Background(), command[0], command[1:]...)
}

// app is one of the applications in testdata.
type app struct {
	*program
	// name is its client id and its topic.
	name    string
	input   io.WriteCloser
	answers *os.File
	lines   *bufio.Reader
	sent    int
}

var lastName atomic.Int64

func newName() string { return fmt.Sprint("app-", lastName.Add(1)) }

// startApp returns once the application has connected, and written one record.
func startApp(t testing.TB, version string, command ...string) *app {
	t.Helper()
	a := &app{name: newName()}
	cmd := asClient(command...)
	cmd.Env = append(cmd.Env, "BOOTSTRAP="+cluster.Addr(1, portOf[version]), "CA="+inWork("ca.pem"), "TOPIC="+a.name, "CLIENT_ID="+a.name,
		"NODE_PATH="+filepath.Join(drillPrograms(), "node/node_modules"))
	createTopic(t, a.name)
	a.input = must(cmd.StdinPipe())
	answers, stdout, err := os.Pipe()
	check(err)
	defer stdout.Close()
	t.Cleanup(func() { answers.Close() })
	cmd.Stdout = stdout
	a.answers = answers
	a.lines = bufio.NewReader(answers)
	a.program = start(t, cmd)
	a.send(1)
	return a
}

func createTopic(t testing.TB, name string) {
	eventually(t, func() error {
		answer := output(asClient("kcat", "-b", cluster.Addr(1, lab.Plaintext), "-m", "60", "-L", "-t", name))
		if !strings.Contains(answer, "leader 1") {
			return fmt.Errorf("there is no topic %s: %s", name, answer)
		}
		return nil
	})
}

// try also fails if anything else, such as a dump of threads, is on the application's stdout.
func (a *app) try(command string) error {
	if _, err := fmt.Fprintln(a.input, command); err != nil {
		return err
	}
	check(a.answers.SetReadDeadline(time.Now().Add(patience)))
	answer, err := a.lines.ReadString('\n')
	if answer != "done\n" {
		return errors.Join(fmt.Errorf("the application answered %q with %q", command, answer), err)
	}
	return nil
}

func (a *app) ask(command string) {
	a.t.Helper()
	if err := a.try(command); err != nil {
		a.t.Fatal(err)
	}
}

func (a *app) send(count int) {
	a.t.Helper()
	a.ask(fmt.Sprint("send ", count))
	a.sent += count
}

// runtime is a way to run the application.
type runtime struct {
	name    string
	command []string
}

func java(binary, client string) []string {
	command := []string{binary, "-Xmx256m", "-XX:+UseSerialGC", "-XX:-UsePerfData"}
	if !*full {
		command = append(command, "-XX:TieredStopAtLevel=1") // it starts sooner
	}
	return append(command, "-cp", classPath(client), "App")
}

// mainRuntimes has one for each source of keys, as far as it is installed.
func mainRuntimes() []runtime {
	all := []runtime{{"java", java("java", newClient)}, {"go", []string{inWork("franz")}}}
	if *full {
		all = append(all, runtime{"python", []string{filepath.Join(drillPrograms(), "python/bin/python"), "testdata/app.py"}})
	}
	return all
}

func runtimes() []runtime {
	all := mainRuntimes()
	if !*full {
		return all
	}
	all = append(all, runtime{"go-cgo", []string{inWork("franz-cgo")}}, runtime{"node", []string{"node", "testdata/app.js"}})
	for home := range strings.FieldsFuncSeq(*jdks, func(r rune) bool { return r == ',' }) {
		all = append(all, runtime{filepath.Base(home), java(filepath.Join(home, "bin/java"), oldClient)})
	}
	return all
}
