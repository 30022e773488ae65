package startup

import (
	"unsafe"

	"github.com/google/gopacket/layers"
)

// ReleaseTables empties gopacket's two tables of decoders for each 16-bit
// protocol number. They take 5 MiB, which every collection would have to scan.
// The command decodes only DNS with gopacket, and that needs neither.
func ReleaseTables() {
	for _, table := range []*[1 << 16]layers.EnumMetadata{&layers.EthernetTypeMetadata, &layers.PPPTypeMetadata} {
		clear(table[:])
		releaseZeros(uintptr(unsafe.Pointer(table)), unsafe.Sizeof(*table))
	}
}
