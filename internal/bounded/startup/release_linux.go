package startup

import (
	"os"

	"golang.org/x/sys/unix"
)

// ReleasePages unmaps the program's code and constants. Every linked library
// has run its initialisers by now, and so brought in pages that most commands
// never use again. Those that are used come back from the page cache.
func ReleasePages() {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, s := range unchangedFiles(string(smaps)) {
		release(s)
	}
}

// releaseZeros unmaps the whole pages of a variable that is zero, as it was at the start.
func releaseZeros(address, size uintptr) {
	page := uintptr(os.Getpagesize())
	from := (address + page - 1) / page * page
	release(span{from: from, to: (address + size) / page * page})
}

func release(s span) {
	// A failure only leaves the pages where they are.
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.from, s.to-s.from, unix.MADV_DONTNEED)
}
