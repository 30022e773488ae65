package keys

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// PassSignals sends kafkatap's signals on to a program, from when started is
// called until stop is. Those that come earlier wait.
func PassSignals(cmd *exec.Cmd) (started, stop func()) {
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		// Under nohup, the program must inherit that SIGHUP is ignored.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	// It must not inherit that kafkatap ignores SIGPIPE.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	pass := func() {
		for s := range signals {
			// A terminal sends these two to the program as well.
			fromKeyboard := (s == syscall.SIGINT || s == syscall.SIGQUIT) && inForeground()
			if !fromKeyboard {
				_ = cmd.Process.Signal(s) // it may have ended
			}
		}
	}
	stop = func() {
		signal.Stop(signals)
		close(signals)
	}
	return func() { go pass() }, stop
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
