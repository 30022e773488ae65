package startup

import (
	"fmt"
	"strings"
)

// span is a range of addresses.
type span struct{ from, to uintptr }

// unchangedFiles lists the read-only mappings in the text of /proc/PID/smaps
// that hold exactly what their files do. A loader's relocations and a
// debugger's breakpoints make pages anonymous, and those must stay.
func unchangedFiles(smaps string) (spans []span) {
	var header []string
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		if !strings.HasSuffix(fields[0], ":") {
			header = fields
		}
		if fields[0] != "Anonymous:" || fields[1] != "0" || !isReadOnlyFile(header) {
			continue
		}
		var s span
		if _, err := fmt.Sscanf(header[0], "%x-%x", &s.from, &s.to); err == nil {
			spans = append(spans, s)
		}
	}
	return spans
}

func isReadOnlyFile(header []string) bool {
	const permissions, path = 1, 5
	return len(header) > path && strings.HasPrefix(header[permissions], "r-") && strings.HasPrefix(header[path], "/")
}
