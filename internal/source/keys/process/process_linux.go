package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Process is one process, and never a later one with the same id.
type Process struct {
	procfs.Proc
	started uint64
}

// Find returns a process that is running.
func Find(pid int) (*Process, error) {
	missing := fmt.Errorf("there is no process %d: 'kafkatap live --list-processes' shows those that talk to Kafka", pid)
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil, missing
	}
	stat, err := proc.Stat()
	if err != nil || hasEnded(stat) {
		return nil, missing
	}
	return &Process{Proc: proc, started: stat.Starttime}, nil
}

func hasEnded(stat procfs.ProcStat) bool { return stat.State == "Z" || stat.State == "X" }

// Alive is false once the process has ended.
func (p *Process) Alive() bool {
	stat, err := p.Stat()
	return err == nil && stat.Starttime == p.started && !hasEnded(stat)
}

// Name is the program's short name, or empty once the process has gone.
func (p *Process) Name() string {
	name, _ := p.Comm()
	return name
}

func (p *Process) String() string {
	return strings.TrimSuffix(fmt.Sprintf("process %d (%s)", p.PID, p.Name()), " ()")
}

// Path is that of a file in the process's folder in /proc.
func (p *Process) Path(name string) string { return "/proc/" + strconv.Itoa(p.PID) + "/" + name }

// Catches reports whether the process has a handler for a signal.
func (p *Process) Catches(signal syscall.Signal) bool {
	status, _ := os.ReadFile(p.Path("status"))
	_, rest, _ := strings.Cut(string(status), "\nSigCgt:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	caught, err := strconv.ParseUint(digits, 16, 64)
	return err == nil && caught&(1<<(signal-1)) != 0
}

// Signal sends a signal, unless the id has passed to another process.
func (p *Process) Signal(signal syscall.Signal) error {
	// The handle is a pidfd, so what is alive after it was made is what it holds.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !p.Alive() {
		return os.ErrProcessDone
	}
	return handle.Signal(signal)
}

// ReadMemory fills into from an address. It neither stops nor changes the process.
func (p *Process) ReadMemory(into []byte, address uint64) (int, error) {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	n, err := unix.ProcessVMReadv(p.PID, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	return max(n, 0), err
}

// Explain names the privilege that an error of reading the process stands for.
func Explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("looking into it needs the capabilities CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, which root has")
	}
	return err
}

// HasCapability reports whether kafkatap itself has one.
func HasCapability(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}
