// Package text decodes text input, and makes text fit to print: safe in a
// terminal, and in plain words.
package text

import (
	"encoding/binary"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// isUnsafe is true for control characters, and for the invisible ones that
// reorder or break a line.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
}

// AppendSafe adds text with its unsafe characters and invalid bytes escaped.
func AppendSafe(b []byte, text string) []byte {
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] < 0x7f {
		plain++
	}
	for b, text = append(b, text[:plain]...), text[plain:]; text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			b = append(b, `\n`...)
		case size == 1 && (r == utf8.RuneError || isUnsafe(r)):
			b = fmt.Appendf(b, `\x%02x`, text[0])
		case isUnsafe(r):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
	return b
}

// Safe is AppendSafe for a string of its own.
func Safe(text string) string { return string(AppendSafe(nil, text)) }

// SafeJSON escapes the unsafe characters that JSON encoders let through. The result
// means the same, and is text itself if there were none.
func SafeJSON(text []byte) []byte {
	if isPrintableASCII(text) {
		return text
	}
	b := make([]byte, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r >= 0x7f && isUnsafe(r) {
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		} else {
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
	return b
}

// isPrintableASCII looks for DEL and above, sixteen bytes at a time.
func isPrintableASCII(text []byte) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(text) >= 16; text = text[16:] {
		a := binary.LittleEndian.Uint64(text)
		b := binary.LittleEndian.Uint64(text[8:])
		seen |= a | (a + ones) | b | (b + ones)
	}
	for _, c := range text {
		seen |= uint64(c) | (uint64(c) + 1)
	}
	return seen&highBits == 0
}
