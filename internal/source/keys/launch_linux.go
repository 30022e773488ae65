package keys

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"kafkatap/internal/source/keys/process"
	"kafkatap/internal/source/keys/uprobe"
)

// systemOpenSSL is where distributions keep it.
var systemOpenSSL = []string{"/usr/lib/x86_64-linux-gnu/libssl.so.*", "/usr/lib64/libssl.so.*", "/usr/lib/libssl.so.*"}

// Start starts a program, and follows it and its descendants. The caller waits for it.
//
// The program's arguments and environment stay as they are. It is held before
// its first instruction while probes are set, and is not traced after that.
func (w *Watcher) Start(cmd *exec.Cmd) error {
	w.mu.Lock()
	w.launched = true
	w.mu.Unlock()
	// Only the thread that started it can let it go.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	known := processIDs()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	pid := cmd.Process.Pid
	var stopped unix.Siginfo
	if err := unix.Waitid(unix.P_PID, pid, &stopped, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		return fmt.Errorf("waiting for it to start: %w", err)
	}
	p, err := process.Find(pid)
	if err != nil {
		return nil //nolint:nilerr // it was killed at once, as the caller's wait will show
	}
	t := w.newLaunched(p)
	t.probeEarly()
	w.follow(t)
	w.following.Go(func() { w.followDescendants(known) })
	_ = unix.PtraceDetach(pid) // it fails only if the process was killed
	return nil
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
	if t.found.files == nil && uprobe.Obstacle() == nil {
		for _, pattern := range systemOpenSSL {
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				t.addEarly(path)
			}
		}
	}
	t.attachFound(t.watcher.ctx)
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

// followDescendants follows each new process whose parent is followed.
func (w *Watcher) followDescendants(known map[int]bool) {
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	for w.ctx.Err() == nil {
		<-ticker.C
		present := processIDs()
		for pid := range present {
			if !known[pid] {
				w.adopt(pid)
			}
		}
		known = present
	}
}

// adopt reports whether a process is followed, or descends from one that is.
func (w *Watcher) adopt(pid int) bool {
	w.mu.Lock()
	t := w.targets[pid]
	w.mu.Unlock()
	if t != nil && t.process.Alive() {
		return true
	}
	p, err := process.Find(pid)
	if err != nil {
		return false
	}
	stat, err := p.Stat()
	if err != nil || !w.adopt(stat.PPID) {
		return false
	}
	w.follow(w.newLaunched(p))
	return true
}

func processIDs() map[int]bool {
	entries, _ := os.ReadDir("/proc")
	ids := make(map[int]bool, len(entries))
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			ids[pid] = true
		}
	}
	return ids
}
