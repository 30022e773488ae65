//go:build linux

package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// capture is a running tcpdump. A drill's packets are few enough for memory.
type capture struct {
	cmd     *exec.Cmd
	packets bytes.Buffer
	stderr  *bufio.Reader
}

// startCapture returns once tcpdump listens.
func startCapture(c *cluster) (*capture, error) {
	filter := "tcp and net " + c.subnet() + ".0/24"
	t := &capture{cmd: inNamespace(c.ClientNamespace,
		"tcpdump", "-i", "eth0", "-s", "2000", "-B", "32768", "-Z", "root", "--immediate-mode", "-w", "-", filter)}
	t.cmd.Stdout = &t.packets
	stderr, err := t.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := t.cmd.Start(); err != nil {
		return nil, err
	}
	t.stderr = bufio.NewReader(stderr)
	greeting, _ := t.stderr.ReadString('\n')
	if !strings.Contains(greeting, "listening on") {
		t.abandon()
		return nil, fmt.Errorf("tcpdump did not start: %s", greeting)
	}
	return t, nil
}

// abandon does nothing to a capture that has been saved.
func (t *capture) abandon() {
	_ = t.cmd.Process.Kill()
	_ = t.cmd.Wait()
}

func (t *capture) save(path string) error {
	if err := t.cmd.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	counts, err := io.ReadAll(t.stderr)
	if err := errors.Join(err, t.cmd.Wait()); err != nil {
		return fmt.Errorf("tcpdump: %w: %s", err, counts)
	}
	if !bytes.Contains(counts, []byte("\n0 packets dropped by kernel")) {
		return fmt.Errorf("tcpdump lost packets: %s", counts)
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if _, err := t.packets.WriteTo(w); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, compressed.Bytes(), 0o644)
}
