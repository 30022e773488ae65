// Package browser drives headless Chromium for tests, with a real mouse and
// keyboard. It speaks the DevTools protocol over a pipe: a library for that
// would take longer to compile than the tests take to run.
package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"
)

// timeout is generous, for a slow machine.
const timeout = 2 * time.Minute

// Page is a browser with one tab. An exception, or a message on the console
// such as that of a blocked script, fails the test.
type Page struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
}

// params are those of a DevTools command.
type params map[string]any

// Open starts a browser, which ends with the test.
func Open(t *testing.T) *Page {
	t.Helper()
	// Not t.TempDir: the browser's children may still be writing at the end.
	profile, profileErr := os.MkdirTemp("", "kafkatap-chromium-")
	theirCommands, commands, commandsErr := os.Pipe()
	answers, theirAnswers, answersErr := os.Pipe()
	if err := errors.Join(profileErr, commandsErr, answersErr); err != nil {
		t.Fatal(err)
	}
	defer theirCommands.Close()
	defer theirAnswers.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	chromium := exec.CommandContext(t.Context(), find(t), args...)
	chromium.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	chromium.Cancel = func() error { return chromium.Process.Signal(os.Interrupt) }
	chromium.WaitDelay = 5 * time.Second
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = chromium.Wait()
		_ = errors.Join(commands.Close(), answers.Close(), os.RemoveAll(profile))
	})

	p := &Page{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	var tab struct{ TargetID, SessionID string }
	p.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	p.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	p.session = tab.SessionID
	p.call("Runtime.enable", nil, nil)
	p.call("Log.enable", nil, nil)
	p.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	p.Resize(1400, 900)
	return p
}

func find(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("pages are tested in Chromium: install it")
	return ""
}

// message is an answer, or an event that comes unasked.
type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func (p *Page) call(method string, given params, result any) {
	p.t.Helper()
	if err := p.try(method, given, result); err != nil {
		p.t.Fatalf("%s: %v", method, err)
	}
}

// try returns the browser's refusal. It ends the test if the browser is lost.
func (p *Page) try(method string, given params, result any) error {
	p.t.Helper()
	p.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitzero"`
		Method  string `json:"method"`
		Params  params `json:"params,omitzero"`
	}{p.lastID, p.session, method, given})
	if err == nil {
		_, err = p.commands.Write(append(command, 0))
	}
	var answer message
	for err == nil && answer.ID != p.lastID {
		answer, err = p.next()
	}
	switch {
	case err != nil:
		p.t.Fatalf("%s: %v", method, err)
	case answer.Error != nil:
		return errors.New(string(answer.Error))
	case result != nil:
		return json.Unmarshal(answer.Result, result)
	}
	return nil
}

func (p *Page) next() (m message, err error) {
	p.t.Helper()
	_ = p.answers.SetReadDeadline(time.Now().Add(timeout))
	text, err := p.reader.ReadBytes(0)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(text[:len(text)-1], &m); err != nil {
		return m, err
	}
	var logged struct{ Entry struct{ Source string } }
	_ = json.Unmarshal(m.Params, &logged)
	// A refused request is how a server tells of a mistake in a filter.
	if m.Method == "Runtime.exceptionThrown" || m.Method == "Runtime.consoleAPICalled" || logged.Entry.Source == "security" {
		p.t.Errorf("%s: %s", m.Method, m.Params)
	}
	return m, nil
}
