package keys

import (
	"os"
	"strconv"
	"time"

	"kafkatap/internal/source/keys/process"
)

// followDescendants follows each new process whose parent is followed. It finds
// those that are not held, such as an application's own workers.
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
	if w.follows(pid) {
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
	w.launching.Lock()
	defer w.launching.Unlock()
	// It may have been held meanwhile.
	if !w.follows(pid) {
		w.follow(w.newLaunched(p))
	}
	return true
}

func (w *Watcher) follows(pid int) bool {
	w.mu.Lock()
	t := w.targets[pid]
	w.mu.Unlock()
	return t != nil && t.process.Alive()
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
