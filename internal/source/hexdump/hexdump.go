// Package hexdump reads bytes as bug reports quote them.
package hexdump

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"kafkatap/internal/text"
)

// MaxBytes bounds the input, and what the repeats of a dump may stand for.
const MaxBytes = 64 << 20

// Paste is the bytes in some input.
type Paste struct {
	// Pieces holds each dump, list, string or paragraph of hex.
	Pieces [][]byte
	// Shortened is true when the program that printed a piece left out its end.
	Shortened bool
}

var (
	// Node writes "... 12 more bytes", Elixir "...>>", and strace dots after a string.
	ellipsis = regexp.MustCompile(`(?m)\.\.\.(?: \d+ more (?:byte|item)s?)?(\s*[\]>,]|$)`)
	// A string is matched too, so that a # in it starts no comment.
	commentOrString = regexp.MustCompile(quoted + `|(?m:^[ \t]*(?:#|//).*\n)|(?s:/\*.*?\*/)|(?:#|//|<-|[ \t](?:--|;)[ \t]).*`)
	nodeBuffer      = regexp.MustCompile(`<Buffer([^<>]*)>`)
)

// Parse finds the form of the input. What is not text is the bytes themselves.
func Parse(input []byte) (paste Paste, err error) {
	content, ok := asText(input)
	switch {
	case !ok:
		paste.Pieces = [][]byte{input}
	case octalDump.MatchString(content):
		err = errors.New("od's offsets cannot be told from data: leave them out with -An")
	case wordDump.MatchString(content):
		err = errors.New("this dump has each pair of bytes swapped: make it with hexdump -C or xxd")
	case isDump(content):
		paste.Pieces, err = parseDumps(content)
	default:
		paste, err = parseCode(content)
	}
	if err == nil && len(paste.Pieces) == 0 {
		err = errors.New("there are no bytes to decode")
	}
	return paste, err
}

// asText is not ok for raw frames, which always hold control characters.
func asText(input []byte) (content string, ok bool) {
	content = strings.ReplaceAll(string(text.Decode(input)), "\r", "")
	return content, !strings.ContainsFunc(content, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' })
}

// parseCode reads what a program prints, or what a person writes with comments.
func parseCode(content string) (paste Paste, err error) {
	if isUnquotedString(content) {
		piece, err := unescape(strings.ReplaceAll(strings.TrimSpace(content), "\n", ""))
		return Paste{Pieces: [][]byte{piece}}, err
	}
	// What a log says around a Buffer is left out.
	if buffers := nodeBuffer.FindAllStringSubmatch(content, -1); buffers != nil {
		var paragraphs []string
		for _, buffer := range buffers {
			paragraphs = append(paragraphs, buffer[1])
		}
		content = strings.Join(paragraphs, "\n\n")
	}
	paste, err = parseStrings(content)
	if err != nil || paste.Pieces != nil {
		return paste, err
	}
	content = withoutComments(content)
	paste.Shortened = ellipsis.MatchString(content)
	content = ellipsis.ReplaceAllString(content, "$1")
	if isList(content) {
		paste.Pieces, err = parseLists(content)
	} else {
		paste.Pieces, err = parsePlain(content)
	}
	return paste, err
}

func withoutComments(content string) string {
	return commentOrString.ReplaceAllStringFunc(content, func(match string) string {
		if isString(match) {
			return match
		}
		return ""
	})
}

var (
	plainNoise = strings.NewReplacer("0x", "", "0X", "", `\x`, "", ":", "", "-", "", "|", "", `"`, "")
	blankLine  = regexp.MustCompile(`\n[ \t]*\n`)
)

// parsePlain reads paragraphs of hex, or of base64.
func parsePlain(content string) (pieces [][]byte, err error) {
	for _, paragraph := range blankLine.Split(content, -1) {
		digits := strings.Join(strings.Fields(paragraph), "")
		piece, err := hex.DecodeString(plainNoise.Replace(digits))
		// A frame begins with a zero byte, which is an A in base64.
		if err != nil && strings.HasPrefix(digits, "A") {
			piece, err = base64.StdEncoding.DecodeString(digits)
		}
		switch {
		case errors.Is(err, hex.ErrLength):
			return nil, errors.New("the hex has an odd number of digits: check the ends of the paste")
		case err != nil:
			return nil, fmt.Errorf("the input is not hex, a hex dump, a string or a list of bytes, from byte %d on: put # before any comment", len(piece))
		case len(piece) > 0:
			pieces = append(pieces, piece)
		}
	}
	return pieces, nil
}
