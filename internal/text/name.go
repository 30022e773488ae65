package text

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// LongestName is four times what Kafka allows a topic. Ids of clients and groups
// may have 32 KiB, and more in newer versions.
const LongestName = 1024

// Name returns a name that is cheap to remember. A longer one than LongestName
// is cut, and ends in a checksum that keeps it apart from others.
func Name(name string) string {
	if len(name) <= LongestName {
		return name
	}
	const kept = 256
	return fmt.Sprintf("%s…(%d bytes, %08x)", strings.ToValidUTF8(name[:kept], ""), len(name), crc32.ChecksumIEEE([]byte(name)))
}
