package clientconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// properties is a parsed file. The parser is our own because a backslash is an
// escape to Java and a plain character to librdkafka, one file may serve both,
// and a library's errors would quote lines that hold passwords.
type properties struct {
	file     string
	settings []setting
	// used has the line of each setting that get has returned.
	used map[int]bool
}

func newProperties(file string) properties { return properties{file: file, used: map[int]bool{}} }

// get returns the last setting of the first of keys that has a value, or else an empty one.
func (p properties) get(keys ...string) setting {
	for _, key := range keys {
		if s := p.last(key); s.isSet() {
			p.used[s.line] = true
			return s
		}
	}
	return p.last(keys[0])
}

func (p properties) last(key string) setting {
	for _, s := range slices.Backward(p.settings) {
		if s.key == key {
			return s
		}
	}
	return setting{file: p.file, key: key}
}

var (
	librdkafkaKey = regexp.MustCompile(`(?m)^[ \t]*(sasl\.(username|password|mechanisms|kerberos\.(keytab|principal)|oauthbearer\.(method|client\.(id|secret)|extensions))|` +
		`(ssl|https)\.(ca|certificate|key)\.(location|pem)|enable\.ssl\.certificate\.verification|metadata\.broker\.list)\b`)
	javaKey = regexp.MustCompile(`^(sasl\.jaas\.config|ssl\.truststore\..*|ssl\.keystore\.(key|certificate\.chain))$`)
)

func parseProperties(file, text string) properties {
	p := newProperties(file)
	librdkafka := librdkafkaKey.MatchString(text)
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		s := setting{file: file, line: i + 1}
		s.key, s.literal = splitKey(line)
		s.value = s.literal
		if !librdkafka || javaKey.MatchString(s.key) {
			var joined strings.Builder
			part := s.literal
			for continues(part) {
				joined.WriteString(part[:len(part)-1])
				part = ""
				i++
				if i < len(lines) {
					part = strings.TrimSpace(lines[i])
				}
			}
			s.literal = joined.String() + part
			s.value = strings.TrimSpace(unescape(s.literal))
		}
		p.settings = append(p.settings, s)
	}
	return p
}

// splitKey cuts a line at "=", ":" or a blank.
func splitKey(line string) (key, value string) {
	end := strings.IndexFunc(line, func(r rune) bool { return r == '=' || r == ':' || unicode.IsSpace(r) })
	if end < 0 {
		return line, ""
	}
	value = strings.TrimSpace(line[end:])
	if value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimSpace(value[1:])
	}
	return line[:end], value
}

// continues reports whether a line ends in a backslash that is not itself escaped.
func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

var javaEscape = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+|\\.`)

// unescape applies the escapes of java.util.Properties.
func unescape(s string) string {
	return javaEscape.ReplaceAllStringFunc(s, func(escape string) string {
		if i := strings.IndexByte("tnrf", escape[1]); i >= 0 {
			return "\t\n\r\f"[i : i+1]
		}
		if escape[1] != 'u' {
			return escape[1:]
		}
		if len(escape) == 2 {
			return escape // Java refuses it, so it can only be meant literally, as in C:\users
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern admits only hex digits
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
