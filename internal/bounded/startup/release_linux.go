package startup

import (
	"os"

	"golang.org/x/sys/unix"
)

// ReleasePages unmaps the program's code and constants. Every linked library
// has run its initialisers by now, and so brought in pages that most commands
// never use again. Those that are used come back from the page cache.
func ReleasePages() {
	// A failure only leaves the pages where they are.
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, s := range unchangedFiles(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.from, s.to-s.from, unix.MADV_DONTNEED)
	}
}
