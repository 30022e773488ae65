package startup

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedFilesAreReleased(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 12 /opt/my tools/kafkatap
Rss:                 640 kB
Anonymous:             0 kB
VmFlags: rd ex mr mw me
00500000-00600000 r--p 00100000 fe:00 12 /opt/my tools/kafkatap
Anonymous:             0 kB
00600000-00700000 r--p 00200000 fe:00 12 /opt/my tools/kafkatap
Anonymous:            16 kB
00700000-00800000 rw-p 00300000 fe:00 12 /opt/my tools/kafkatap
Anonymous:             0 kB
00800000-00900000 r--p 00000000 00:00 0
Anonymous:             0 kB
7ffb0e8bf000-7ffb0e8c1000 r-xp 00000000 00:00 0 [vdso]
Anonymous:             0 kB
`
	want := []span{{0x400000, 0x500000}, {0x500000, 0x600000}}
	if got := unchangedFiles(smaps); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
