// Package cli is the command line: flags and wiring, one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"syscall"
)

// The exit codes.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// exitError is an error with an exit code of its own. Any other error from a
// command that has begun its work is exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Run runs one command line, and returns its exit code. When ctx ends, the
// command drains and stops.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root, started := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	stderr = cmd.ErrOrStderr()
	if lossy, ok := stderr.(*lossyStderr); ok {
		defer lossy.close()
	}
	if err == nil || isClosedPipe(err) {
		return exitDone
	}
	if code, ok := errors.AsType[programExit](err); ok {
		return int(code)
	}
	code := exitFailed
	if coded, ok := errors.AsType[exitError](err); ok {
		code = coded.code
	} else if !*started {
		code = exitUsage
	}
	say(stderr, err.Error())
	if code == exitUsage {
		say(stderr, "see '"+cmd.CommandPath()+" --help'")
	}
	return code
}

func isClosedPipe(err error) bool {
	// Windows has ERROR_BROKEN_PIPE and ERROR_NO_DATA for this.
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, syscall.Errno(109)) || errors.Is(err, syscall.Errno(232)))
}
