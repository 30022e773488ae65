package keys

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"kafkatap/internal/source/keys/process"
	"kafkatap/internal/source/keys/uprobe"
)

// systemOpenSSL is where distributions keep it.
var systemOpenSSL = []string{"/usr/lib/x86_64-linux-gnu/libssl.so.*", "/usr/lib64/libssl.so.*", "/usr/lib/libssl.so.*"}

// launchers are programs whose job is to start others. Only they stay traced.
var launchers = []string{
	"sh", "ash", "bash", "busybox", "dash", "ksh", "zsh",
	"env", "make", "nice", "nohup", "runuser", "setpriv", "stdbuf", "su", "sudo", "time", "timeout", "xargs",
}

// Start starts a program, and follows it and its descendants. The channel tells
// how the program ended. Its arguments and environment stay as they are.
func (w *Watcher) Start(cmd *exec.Cmd) (<-chan syscall.WaitStatus, error) {
	w.mu.Lock()
	w.launched = true
	w.mu.Unlock()
	known := processIDs()
	ended, err := process.Launch(cmd, w.prepare)
	if err == nil {
		w.following.Go(func() { w.followDescendants(known) })
	}
	return ended, err
}

// prepare is the process.Hold of each launched program.
func (w *Watcher) prepare(p *process.Process) (holdMore bool) {
	w.launching.Lock()
	defer w.launching.Unlock()
	if w.ctx.Err() != nil {
		return false
	}
	t := w.newLaunched(p)
	defer w.follow(t)
	if uprobe.Obstacle() != nil {
		return false // holding is only of use for probes
	}
	program, _ := p.Executable() // it may have been killed
	if slices.Contains(launchers, filepath.Base(program)) {
		// Under a tracer that lacks this, a program such as sudo would not get its privileges.
		return process.HasCapability(unix.CAP_SYS_PTRACE)
	}
	t.probeEarly()
	return false
}

func (w *Watcher) newLaunched(p *process.Process) *target {
	t := newTarget(w, p)
	t.youngUntil = time.Now().Add(youth)
	return t
}

// probeEarly sets probes on the program, and on the OpenSSL that it may be about
// to load. A short program would be over before a scan found that.
func (t *target) probeEarly() {
	t.found, _ = findSources(t.process, t.inspected) // the next scan says what is wrong
	if t.found.files == nil && mayLoadOpenSSL(t.process) {
		for _, pattern := range systemOpenSSL {
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				t.addEarly(path)
			}
		}
	}
	t.attachFound(t.watcher.ctx)
}

// mayLoadOpenSSL spares the many small tools of a script the time that probes take.
func mayLoadOpenSSL(p *process.Process) bool {
	if stat, _ := p.Stat(); stat.PPID == os.Getpid() {
		return true
	}
	program, err := elf.Open(p.Path("exe"))
	if err != nil {
		return false
	}
	defer program.Close()
	libraries, _ := program.ImportedLibraries() // a static program has none
	return slices.ContainsFunc(libraries, func(name string) bool {
		return strings.HasPrefix(name, "libssl.") || strings.HasPrefix(name, "librdkafka")
	})
}

func (t *target) addEarly(path string) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return
	}
	id := process.FileID{Device: stat.Dev, Inode: stat.Ino}
	if t.inspected[id] {
		return
	}
	t.inspected[id] = true
	file, err := process.OpenRegular(path)
	if err == nil {
		t.found.add(file)
	}
}
