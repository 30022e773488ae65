package clientconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const jaasKey = "sasl.jaas.config"

const jaasShape = `write it as: LoginModule required name="value" name="value"; with straight quotes, and a backslash at the end of each line but the last`

// jaasToken matches what java.io.StreamTokenizer would: blanks or a comment, a quoted string, a word, or punctuation.
var jaasToken = regexp.MustCompile(`^(?:([\s\x{a0}]+|//.*|(?s:/\*.*?\*/))|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\pL\pN_$.-]+|[=;]))`)

// parseJAAS returns the options of the one login module in s. Its errors quote nothing from s.
func parseJAAS(s setting) (properties, error) {
	options := newProperties(s.file)
	if !s.isSet() {
		return options, nil
	}
	var tokens []string
	for rest := s.value; rest != ""; {
		match := jaasToken.FindStringSubmatch(rest)
		if match == nil && !utf8.ValidString(rest) || match != nil && !utf8.ValidString(match[2]) {
			return options, s.notUTF8()
		}
		if match == nil {
			return options, s.errorf("a quote is missing or unmatched at character %d; %s", len(s.value)-len(rest)+1, jaasShape)
		}
		if match[2] != "" {
			tokens = append(tokens, match[2])
		}
		rest = rest[len(match[0]):]
	}
	if end := slices.Index(tokens, ";"); end >= 0 {
		if end != len(tokens)-1 {
			return options, s.errorf("something follows the semicolon; keep one login module")
		}
		tokens = tokens[:end]
	}
	if len(tokens) < 2 || !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(tokens[1])) {
		return options, s.errorf("it does not start with a login module and `required`; %s", jaasShape)
	}
	for option := range slices.Chunk(tokens[2:], 3) {
		if len(option) != 3 || option[1] != "=" || option[2] == "=" {
			return options, s.errorf("option %d is not name=\"value\"; %s", len(options.settings)+1, jaasShape)
		}
		value := unquoteJAAS(option[2])
		options.settings = append(options.settings, setting{file: s.file, line: s.line, key: unquoteJAAS(option[0]), value: value, literal: value})
	}
	return options, nil
}

var jaasEscape = regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)

func unquoteJAAS(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.IndexByte("abfnrtv", escape[1]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
