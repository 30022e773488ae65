package hexdump

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const character = `'(?:\\.[[:xdigit:]]*|[^'\\])'`

var (
	// listTypes are the casts and the types, whose brackets hold no bytes.
	listTypes = regexp.MustCompile(`\((?:byte|char|unsigned char|uint8_t)\)|\.toByte(?:\(\))?|\[\d*\](?:byte|uint8)|\[u8; *\d+\]|\w\[\d*\]|Array\(\d+\)`)
	listBody  = regexp.MustCompile(`(?:[\[{]|<<|(?:ArrayOf|Array|\[Byte\])\()((?:` + character + `|[^\[\]{}<>()])*)(?:[\]})]|>>)`)
	listItem  = regexp.MustCompile(`b?` + character + `|"[^"\\]*"|[^\s,]+`)
	// shortHex is a byte such as 0x7, which cannot be joined to its neighbours.
	shortHex = regexp.MustCompile(`\b0[xX][[:xdigit:]]\b`)
)

func isList(content string) bool {
	return strings.ContainsAny(content, "[{,") || shortHex.MatchString(content)
}

// parseLists reads the arrays of Go, Java, C and similar languages.
func parseLists(content string) (pieces [][]byte, err error) {
	content = listTypes.ReplaceAllString(content, "")
	lists := listBody.FindAllStringSubmatch(content, -1)
	if lists == nil {
		lists = [][]string{{content, content}}
	}
	for _, list := range lists {
		// A log puts words such as [main] in brackets too.
		if !strings.ContainsAny(list[1], "0123456789") {
			continue
		}
		piece, err := parseList(listItem.FindAllString(list[1], -1))
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}

func parseList(items []string) (piece []byte, err error) {
	// Decimal numbers have no leading zeros, and a frame begins with a zero.
	base := 0
	if items[0] == "00" {
		base = 16
	}
	for i, item := range items {
		if isString(item) {
			characters, err := unescape(unquote(item))
			if err != nil {
				return nil, err
			}
			piece = append(piece, characters...)
			continue
		}
		// Java's bytes are signed.
		n, err := strconv.ParseInt(strings.TrimSuffix(item, "u8"), base, 16)
		if err != nil || n < -128 || n > 255 {
			return nil, fmt.Errorf("item %d of the list is not a byte", i+1)
		}
		piece = append(piece, byte(n))
	}
	return piece, nil
}
