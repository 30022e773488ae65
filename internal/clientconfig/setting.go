package clientconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// setting is one key of a file, and the place to blame when its value is wrong.
type setting struct {
	file    string
	line    int // 0 when the file lacks the key
	key     string
	value   string
	literal string // value with its backslashes left alone
}

func (s setting) isSet() bool { return s.value != "" }

// readings lists what a path or a store's password may mean. Some keys belong
// to both dialects, and trying tells which was meant.
func (s setting) readings() []string { return slices.Compact([]string{s.value, s.literal}) }

func (s setting) errorf(format string, args ...any) error {
	place := s.file
	if s.line > 0 {
		place += ":" + strconv.Itoa(s.line)
	}
	return fmt.Errorf("%s: %s: %w", place, s.key, fmt.Errorf(format, args...))
}

var plainWord = regexp.MustCompile(`^[\w.-]{1,32}$`)

// notOneOf shows the value only if it is one word: a stray backslash may have joined a password to it.
func (s setting) notOneOf(choices string) error {
	if plainWord.MatchString(s.value) {
		return s.errorf("%s is not supported; use %s", s.value, choices)
	}
	return s.errorf("must be %s, without quotes or a comment after it", choices)
}

// shownPath is the value of a *.location for an error, unless it may be a pasted key or a joined line.
func (s setting) shownPath() string {
	if len(s.literal) > 260 || strings.Contains(s.literal, "=") || strings.Contains(s.literal, "-----") ||
		strings.ContainsFunc(s.literal, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "the file it names"
	}
	return s.literal
}

// path finds the file of a *.location: from the working directory as Kafka's
// clients do, or else beside the properties file.
func (s setting) path() string {
	for _, name := range append(s.readings(), strings.ReplaceAll(s.literal, `\`, "/")) {
		name = strings.Trim(name, `"`) // as Windows Explorer copies a path
		places := []string{name}
		if !filepath.IsAbs(name) {
			places = append(places, filepath.Join(filepath.Dir(s.file), name))
		}
		for _, place := range places {
			if _, err := os.Stat(place); err == nil || errors.Is(err, fs.ErrPermission) {
				return place
			}
		}
	}
	return s.value
}

// contents returns the file that a *.location names, or else the value, which is PEM written in place.
func (s setting) contents() ([]byte, error) {
	if !strings.HasSuffix(s.key, ".location") {
		return []byte(s.value), nil
	}
	data, err := readFile(s.path())
	if err != nil {
		return nil, s.errorf("cannot read %s: %w; check the path and its permissions", s.shownPath(), err)
	}
	return data, nil
}

var placeholder = regexp.MustCompile(`\$\{\w+:[^}]+\}`)

// refuse fails on the first of keys that is set, since ignoring it would quietly
// do something other than the file asks; and on a config provider's placeholder under prefix.
func (p properties) refuse(prefix string, keys ...string) error {
	if s := p.get(keys...); s.isSet() {
		return s.errorf("not supported; remove it from a copy of the file if the cluster can be reached without it")
	}
	return p.refusePlaceholders(prefix)
}

func (p properties) refusePlaceholders(prefix string) error {
	if p.get("config.providers").isSet() {
		for _, s := range p.settings {
			if strings.HasPrefix(s.key, prefix) && placeholder.MatchString(s.value) {
				return s.errorf("config providers are not supported; write the value in place of ${...}")
			}
		}
	}
	return nil
}
