package hexdump

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// quoted matches a string. A quote that follows a letter, as in "can't", opens
// none, unless that letter is the b of Python and Rust.
const quoted = `(?:\bb|\B)(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')`

var (
	// joiner is what may stand between the parts of one string.
	joiner     = regexp.MustCompile(`^[\s+\\]*$`)
	byteEscape = regexp.MustCompile(`\\[xu0-3]`)
	escapedHex = regexp.MustCompile(`^(?:\s|\\x[[:xdigit:]]{2})*$`)
	shortOctal = regexp.MustCompile(`^\\[0-7]{1,3}`)
)

func isString(token string) bool {
	token = strings.TrimPrefix(token, "b")
	return len(token) >= 2 && (token[0] == '"' || token[0] == '\'') && token[len(token)-1] == token[0]
}

func unquote(token string) string {
	token = strings.TrimPrefix(token, "b")
	return token[1 : len(token)-1]
}

// isUnquotedString is true for the inside of a string: escapes among characters.
func isUnquotedString(content string) bool {
	return strings.HasPrefix(strings.TrimSpace(content), `\`) && !escapedHex.MatchString(withoutComments(content))
}

// parseStrings reads the strings that hold escaped bytes or hex. It skips
// the others, which are a log's words or a list's characters.
func parseStrings(content string) (paste Paste, err error) {
	const fewestHexDigits = 16
	for _, s := range findStrings(content) {
		var piece []byte
		digits := strings.ReplaceAll(strings.Join(s.parts, ""), " ", "")
		switch {
		case byteEscape.MatchString(digits):
			for _, part := range s.parts {
				more, err := unescape(part)
				if err != nil {
					return paste, err
				}
				piece = append(piece, more...)
			}
		case len(digits) >= fewestHexDigits && len(digits)%2 == 0 && isHex(digits):
			piece, _ = hex.DecodeString(digits) // The case has checked it.
		}
		if len(piece) >= smallestFrame {
			paste.Pieces = append(paste.Pieces, piece)
			paste.Shortened = paste.Shortened || strings.HasPrefix(content[s.end:], "...")
		}
	}
	return paste, nil
}

// joinedString is a string that source code may spread over several lines.
type joinedString struct {
	parts []string
	end   int
}

func findStrings(content string) (found []joinedString) {
	joins := false
	previous := 0
	for _, at := range commentOrString.FindAllStringIndex(content, -1) {
		token := content[at[0]:at[1]]
		joins = joins && joiner.MatchString(content[previous:at[0]])
		previous = at[1]
		if !isString(token) {
			continue
		}
		if !joins {
			found = append(found, joinedString{})
		}
		last := &found[len(found)-1]
		last.parts = append(last.parts, unquote(token))
		last.end = at[1]
		joins = true
	}
	return found
}

// otherEscapes are those of Python, C and Ruby that Go lacks.
var otherEscapes = map[string]byte{`\'`: '\'', `\"`: '"', `\?`: '?', `\#`: '#', `\/`: '/', `\e`: 0x1b}

func unescape(s string) (piece []byte, err error) {
	for s != "" {
		if c, ok := otherEscapes[s[:min(2, len(s))]]; ok {
			piece = append(piece, c)
			s = s[2:]
			continue
		}
		if octal := shortOctal.FindString(s); octal != "" {
			c, err := strconv.ParseUint(octal[1:], 8, 8)
			if err != nil {
				return nil, fmt.Errorf("the string's escape %s is not a byte", octal)
			}
			piece = append(piece, byte(c))
			s = s[len(octal):]
			continue
		}
		r, isUnicode, rest, err := strconv.UnquoteChar(s, 0)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the string has an unknown escape at byte %d", len(piece))
		case r == utf8.RuneError:
			return nil, errors.New("the string lost bytes when it was printed as text: print it as hex")
		case isUnicode:
			piece = utf8.AppendRune(piece, r)
		default:
			piece = append(piece, byte(r))
		}
		s = rest
	}
	return piece, nil
}
