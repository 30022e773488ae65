package hexdump

import (
	"encoding/hex"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	dumpLine  = regexp.MustCompile(`^\|?([[:xdigit:]]{4,8}|0x[[:xdigit:]]{4,8})(?:[:|][ \t]+| {2,}|\t)(.*)`)
	octalDump = regexp.MustCompile(`(?m)^0{7} [[:xdigit:]]{2} `)
	wordDump  = regexp.MustCompile(`(?m)^0{7} +[[:xdigit:]]{4,6} `)
)

// isDump looks for an offset with a row of bytes after it.
func isDump(paste string) bool {
	for line := range strings.Lines(paste) {
		if match := dumpLine.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			return len(parseRow(match[2])) > 0
		}
	}
	return false
}

// parseDumps reads the forms of Wireshark, tcpdump, xxd, hexdump -C and Netty,
// and skips the lines around them.
func parseDumps(paste string) (pieces [][]byte, err error) {
	var row []byte
	next := -1
	total := 0
	repeats := false
	for line := range strings.Lines(paste) {
		line = strings.TrimSpace(line)
		match := dumpLine.FindStringSubmatch(line)
		if match == nil && repeats && isHex(line) {
			match = []string{line, line, ""}
		}
		if match == nil {
			repeats = repeats || line == "*"
			continue
		}
		offset, _ := strconv.ParseInt(strings.TrimPrefix(match[1], "0x"), 16, 32)
		for ; repeats && len(row) > 0 && next < int(offset); next += len(row) {
			total += len(row)
			if total > MaxBytes {
				return nil, errors.New("the dump stands for more than 64 MiB")
			}
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], row...)
		}
		if int(offset) != next {
			pieces = append(pieces, nil)
		}
		row = parseRow(match[2])
		repeats = false
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], row...)
		next = int(offset) + len(row)
	}
	return pieces, nil
}

// parseRow stops at the column of characters, which may look like hex too.
func parseRow(columns string) (row []byte) {
	const middle = 8
	for {
		group, rest, _ := strings.Cut(columns, " ")
		data, err := hex.DecodeString(group)
		if err != nil || len(data) == 0 || len(data) > 2 {
			return row
		}
		// Dumps of single bytes leave a wider gap in the middle.
		row = append(row, data...)
		columns = rest
		if len(row) == middle && len(data) == 1 {
			columns = strings.TrimPrefix(rest, " ")
		}
	}
}

func isHex(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdefABCDEF") == "" }
