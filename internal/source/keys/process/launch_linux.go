package process

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Hold is called for a program that waits before its first instruction. If it
// returns true, the programs which that one starts are held too. Otherwise the
// process is no longer traced.
type Hold func(*Process) (holdMore bool)

// Launch starts a program under hold. The channel tells how the program ended.
func Launch(cmd *exec.Cmd, hold Hold) (<-chan syscall.WaitStatus, error) {
	started := make(chan error)
	ended := make(chan syscall.WaitStatus, 1)
	go func() {
		// A tracer is one thread. When that ends, the kernel lets all its processes go on.
		runtime.LockOSThread()
		cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
		err := cmd.Start()
		started <- err
		if err == nil {
			ended <- trace(cmd.Process.Pid, hold)
		}
	}()
	return ended, <-started
}

// trace returns when the first process has ended.
func trace(first int, hold Hold) syscall.WaitStatus {
	_, status := nextChange()
	if !status.Stopped() {
		return status
	}
	if hold.on(first) {
		seize(first)
	} else {
		ptrace(unix.PTRACE_DETACH, first, 0)
	}
	for {
		pid, status := nextChange()
		if status.Stopped() {
			resume(pid, status, hold)
		} else if pid == first {
			return status
		}
	}
}

func (hold Hold) on(pid int) (holdMore bool) {
	p, err := Find(pid)
	return err == nil && hold(p)
}

// nextChange waits for one of this thread's processes to stop or to end.
func nextChange() (pid int, status syscall.WaitStatus) {
	for {
		pid, err := syscall.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil)
		if err == nil {
			return pid, status
		}
		if !errors.Is(err, syscall.EINTR) {
			panic(fmt.Sprint("nobody else waits for the program, and yet: ", err))
		}
	}
}

// seize changes to the kind of tracing that leaves job control working, and
// sends new processes no signal. SIGSTOP keeps the program still in between.
func seize(pid int) {
	_ = unix.Kill(pid, unix.SIGSTOP) // it is our child, so it is there until we wait for it
	ptrace(unix.PTRACE_DETACH, pid, 0)
	ptrace(unix.PTRACE_SEIZE, pid, unix.PTRACE_O_TRACEFORK|unix.PTRACE_O_TRACEVFORK|unix.PTRACE_O_TRACEEXEC)
	_ = unix.Kill(pid, unix.SIGCONT)
}

// resume lets a stopped process do what it would have done untraced.
func resume(pid int, status syscall.WaitStatus, hold Hold) {
	const signalArrived = 0
	event := status >> 16
	switch {
	case event == signalArrived:
		ptrace(unix.PTRACE_CONT, pid, int(status.StopSignal()))
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != syscall.SIGTRAP:
		ptrace(unix.PTRACE_LISTEN, pid, 0) // it stays stopped until SIGCONT
	case event == unix.PTRACE_EVENT_EXEC && !hold.on(pid):
		ptrace(unix.PTRACE_DETACH, pid, 0)
	default:
		ptrace(unix.PTRACE_CONT, pid, 0)
	}
}

// ptrace ignores a failure, which means that the process was killed meanwhile.
func ptrace(request, pid, data int) {
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(pid), 0, uintptr(data), 0, 0)
}
