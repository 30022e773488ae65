package clientconfig

import (
	"regexp"
	"unicode/utf8"

	"kafkatap/internal/text"
)

func (s setting) notUTF8() error { return s.errorf("its value is not UTF-8; %s", text.SaveAsUTF8) }

// checkUsedValues leaves comments and unused settings alone. A JAAS value has
// comments of its own, so parseJAAS checks it.
func (p properties) checkUsedValues() error {
	for _, s := range p.settings {
		if p.used[s.line] && s.key != jaasKey && !utf8.ValidString(s.literal) {
			return s.notUTF8()
		}
	}
	return nil
}

// securityKey matches a key that matters here, and any characters beyond ASCII
// that touch it.
var securityKey = regexp.MustCompile(`^([^[:ascii:]]*)((?:security|ssl|sasl|https|enable\.ssl)\.[a-z.]+)([^[:ascii:]]?)`)

// checkKeys refuses a key that would be ignored because of a character that an
// editor does not show, such as a no-break space in Windows-1252.
func (p properties) checkKeys() error {
	for _, s := range p.settings {
		match := securityKey.FindStringSubmatch(s.key)
		if match != nil && (match[1] != "" || match[3] != "") {
			s.key = match[2] // The rest may be the value.
			return s.errorf("a stray character touches the key; type the key again, and %s", text.SaveAsUTF8)
		}
	}
	return nil
}
