package eventlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

const (
	// maxLineBytes admits the bodies of a Metadata response for several hundred
	// thousand partitions.
	maxLineBytes = 64 << 20
	// maxNamedLines is how many of a file's bad lines get a message each.
	maxNamedLines = 10
	noLevel       = event.Debug - 1
)

// file reads the events of one input.
type file struct {
	name  string
	order int
	in    *bufio.Reader
	note  func(string)

	// event is the next to be delivered.
	event   event.Event
	buffer  []byte
	afterCR bool
	// line is the number of the last line read.
	line, events, bad, messages int64
	ended                       error
}

// next reads on to an event. It returns io.EOF at the end.
func (f *file) next() error {
	for f.ended == nil {
		first := f.line + 1
		text, tooLong := f.readValue()
		switch {
		case tooLong:
			f.skip(first, "it is longer than 64 MiB")
		case len(text) == 0, string(text) == "[", string(text) == "]":
		case bytes.HasPrefix(text, []byte("kafkatap: ")):
			f.messages++
		case f.parseLine(first, text):
			f.events++
			return nil
		}
	}
	return f.ended
}

// readValue reads a line, or all the lines of an object that was indented.
func (f *file) readValue() (text []byte, tooLong bool) {
	f.buffer = f.buffer[:0]
	line := f.readLine()
	if string(trim(line)) == "{" {
		indent := bytes.IndexByte(line, '{')
		for f.ended == nil && len(f.buffer) <= maxLineBytes {
			// The start of an ordinary line means that this one was torn.
			if next, _ := f.in.Peek(3); bytes.HasPrefix(bytes.TrimPrefix(next, []byte("\n")), []byte(`{"`)) {
				break
			}
			f.buffer = append(f.buffer, '\n')
			line = f.readLine()
			if bytes.IndexByte(line, '}') == indent {
				break
			}
		}
	}
	return bytes.TrimSuffix(trim(f.buffer), []byte(",")), len(f.buffer) > maxLineBytes
}

// readLine adds a line to the buffer, and returns it. A lone CR ends one too.
func (f *file) readLine() []byte {
	start := len(f.buffer)
	for f.line++; ; {
		var c byte
		c, f.ended = f.in.ReadByte()
		afterCR := f.afterCR
		f.afterCR = c == '\r'
		switch {
		case c == '\n' && afterCR:
		case f.ended != nil, c == '\n', c == '\r':
			return f.buffer[start:]
		case len(f.buffer) <= maxLineBytes:
			f.buffer = append(f.buffer, c)
		}
	}
}

func (f *file) parseLine(number int64, text []byte) bool {
	err := parse(text, &f.event)
	if err == nil {
		return true
	}
	// An event may follow a log collector's prefix, or a line that a crash tore.
	if start := max(bytes.LastIndex(text, []byte(`{"level":`)), bytes.LastIndex(text, []byte(`{"ts":`))); start > 0 && parse(text[start:], &f.event) == nil {
		if bytes.ContainsAny(text[:start], "{}") {
			f.skip(number, "its start is torn, though the event at its end was read")
		}
		return true
	}
	f.skip(number, reason(text, err))
	return false
}

var errNoEvent = errors.New("it lacks ts, level or event, so 'kafkatap read -o json' did not write it")

func parse(text []byte, e *event.Event) error {
	if err := checkEncoding(text); err != nil {
		return err
	}
	*e = event.Event{Level: noLevel}
	if err := json.Unmarshal(text, e); err != nil {
		return err
	}
	if e.Kind == "" || e.Level == noLevel || e.Time.IsZero() {
		return errNoEvent
	}
	for _, year := range []int{e.Time.UTC().Year(), e.First.UTC().Year(), e.Last.UTC().Year()} {
		if year < 0 || year > 9999 {
			return errors.New("a time in it is out of range")
		}
	}
	if !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' }) {
		e.Line = string(text)
		return nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return err
	}
	// Again, for the bodies, which keep their text.
	return parse(compact.Bytes(), e)
}

// Parse reads one event into e. Its error says why not, and quotes nothing secret.
func Parse(line []byte, e *event.Event) error {
	line = trim(line)
	if len(line) == 0 {
		return errors.New("it is empty")
	}
	if err := parse(line, e); err != nil {
		return errors.New(reason(line, err))
	}
	return nil
}

// reason quotes at most a time or a level, since the line may be anything, a secret too.
func reason(text []byte, err error) string {
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case bytes.HasPrefix(text, []byte("[{")):
		return "it is an array: give each event a line, as jq -c '.[]' does"
	case isSyntax && text[0] == '{' && syntax.Offset >= int64(len(text)):
		return "it is cut short"
	case isSyntax:
		return fmt.Sprintf("it is not JSON at byte %d", syntax.Offset)
	case isMistyped && mistyped.Field == "":
		return "it is not a JSON object"
	case isMistyped:
		return "its " + mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:] + " has the wrong type"
	}
	const longest = 160
	return err.Error()[:min(len(err.Error()), longest)]
}

func (f *file) skip(line int64, why string) {
	f.bad++
	if f.bad <= maxNamedLines {
		f.note(fmt.Sprintf("%s line %d was skipped: %s", f.name, line, why))
	}
}

// finish accounts for the rest of what was not read, given why reading ended.
func (f *file) finish(cause error) error {
	if f.bad > maxNamedLines {
		f.note(fmt.Sprintf("%s has %s like that", f.name, text.Counted(f.bad-maxNamedLines, "more line")))
	}
	if f.messages > 0 {
		f.note(fmt.Sprintf("%s also has %s of kafkatap's own messages", f.name, text.Counted(f.messages, "line")))
	}
	switch {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		f.note(fmt.Sprintf("%s is cut short at line %d, as when it is still being compressed", f.name, f.line))
	case !errors.Is(cause, io.EOF):
		return cause
	}
	if f.events == 0 && f.bad > 0 {
		return errors.New("it holds no event: give a capture, or the lines that 'kafkatap read -o json' writes, but not both kinds together")
	}
	if f.events == 0 {
		f.note(f.name + " holds no events")
	}
	return nil
}
