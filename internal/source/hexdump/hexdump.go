// Package hexdump reads bytes as bug reports quote them.
package hexdump

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"kafkatap/internal/text"
)

// MaxBytes bounds the input, and what the repeats of a dump may stand for.
const MaxBytes = 64 << 20

var (
	dumpLine  = regexp.MustCompile(`^([[:xdigit:]]{4,8}|0x[[:xdigit:]]{4,8})(?::[ \t]+| {2,}|\t)(.*)`)
	listNoise = regexp.MustCompile(`(?s:/\*.*?\*/)|//.*|\(byte\)|\[\d*\](?:byte|uint8)`)
	listBody  = regexp.MustCompile(`[\[{]([^\[\]{}]*)[\]}]`)
	octalDump = regexp.MustCompile(`(?m)^0{7} [[:xdigit:]]{2} `)
	wordDump  = regexp.MustCompile(`(?m)^0{7} +[[:xdigit:]]{4,6} `)
)

// Parse returns the pieces of a paste: each dump, list or paragraph of hex.
// What is not text is taken to be the bytes themselves.
func Parse(input []byte) (pieces [][]byte, err error) {
	text, ok := asText(input)
	if !ok {
		return [][]byte{input}, nil
	}
	switch {
	case octalDump.MatchString(text):
		return nil, errors.New("od's offsets cannot be told from data: leave them out with -An")
	case wordDump.MatchString(text):
		return nil, errors.New("this dump has each pair of bytes swapped: make it with hexdump -C or xxd")
	case isDump(text):
		pieces, err = parseDumps(text)
	case strings.ContainsAny(text, "[{,"):
		pieces, err = parseLists(text)
	default:
		pieces, err = parsePlain(text)
	}
	if err == nil && len(pieces) == 0 {
		err = errors.New("there are no bytes to decode")
	}
	return pieces, err
}

// asText is not ok for raw frames, which always hold control characters.
func asText(input []byte) (paste string, ok bool) {
	paste = strings.ReplaceAll(string(text.Decode(input)), "\r", "")
	return paste, !strings.ContainsFunc(paste, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' })
}

// isDump looks for an offset that rises, or for a single line at offset 0.
func isDump(text string) bool {
	for line := range strings.Lines(text) {
		if match := dumpLine.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			group, _, _ := strings.Cut(match[2], " ")
			return len(group) <= 4
		}
	}
	return false
}

// parseDumps reads the forms of Wireshark, tcpdump, xxd and hexdump -C, and
// passes over the lines around them.
func parseDumps(text string) (pieces [][]byte, err error) {
	var row []byte
	next := -1
	total := 0
	repeats := false
	for line := range strings.Lines(text) {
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

// parseLists reads Go, Java and C lists, whose numbers may be signed.
func parseLists(text string) (pieces [][]byte, err error) {
	text = listNoise.ReplaceAllString(text, "")
	lists := listBody.FindAllStringSubmatch(text, -1)
	if lists == nil {
		lists = [][]string{{text, text}}
	}
	for _, list := range lists {
		items := strings.Fields(strings.ReplaceAll(list[1], ",", " "))
		// Decimal numbers have no leading zeros, and a frame begins with a zero.
		base := 0
		if len(items) > 0 && items[0] == "00" {
			base = 16
		}
		var piece []byte
		for _, item := range items {
			n, err := strconv.ParseInt(item, base, 16)
			if len(item) == 3 && item[0] == '\'' {
				n = int64(item[1])
				err = nil
			}
			if err != nil || n < -128 || n > 255 {
				return nil, fmt.Errorf("item %d of the list is not a byte", len(piece)+1)
			}
			piece = append(piece, byte(n))
		}
		if piece != nil {
			pieces = append(pieces, piece)
		}
	}
	return pieces, nil
}

var plainNoise = strings.NewReplacer("0x", "", `\x`, "", ":", "", " ", "", "\t", "", "\n", "", `"`, "")

func parsePlain(text string) (pieces [][]byte, err error) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		piece, err := hex.DecodeString(plainNoise.Replace(paragraph))
		if errors.Is(err, hex.ErrLength) {
			return nil, errors.New("the hex has an odd number of digits: check the ends of the paste")
		} else if err != nil {
			return nil, fmt.Errorf("the input is not hex, a hex dump or a list of bytes, from byte %d on", len(piece))
		}
		if len(piece) > 0 {
			pieces = append(pieces, piece)
		}
	}
	return pieces, nil
}
