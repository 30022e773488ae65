//go:build !linux

package keys

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"kafkatap/decode/stream"
)

var errNotLinux = errors.New("reading a process works only on Linux. " + nextStep)

// Watcher is never made here: it needs /proc, and Linux's packet sockets.
type Watcher struct{}

// New fails.
func New(Options) (*Watcher, error) { return nil, errNotLinux }

// List fails.
func List(func(port uint16) bool) ([]Listed, int, error) { return nil, 0, errNotLinux }

// Attach fails.
func (*Watcher) Attach(context.Context, []int) error { return errNotLinux }

// Start fails.
func (*Watcher) Start(*exec.Cmd) (<-chan syscall.WaitStatus, error) { return nil, errNotLinux }

// InNetwork fails.
func (*Watcher) InNetwork(func() error) error { return errNotLinux }

// Wrap returns next.
func (*Watcher) Wrap(next stream.Sink) stream.Sink { return next }

// LeftOut returns 0.
func (*Watcher) LeftOut() int64 { return 0 }

// AwaitEnd returns at once.
func (*Watcher) AwaitEnd() {}

// Close does nothing.
func (*Watcher) Close() {}

// PassSignals does nothing.
func PassSignals(*exec.Cmd) (started, stop func()) { return func() {}, func() {} }
