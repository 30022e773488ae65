package printer

import (
	"strconv"

	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// textEncoder writes an event as an aligned line. zap's console encoder would
// pass escape sequences from the wire to the terminal.
type textEncoder struct {
	lineEncoder
	colour bool
}

func newTextEncoder(colour bool) zapcore.Encoder {
	return &textEncoder{newLineEncoder(), colour}
}

const (
	dim   = "\x1b[2m"
	reset = "\x1b[0m"
	// kindColumn is as wide as the longest kind of event.
	kindColumn = "                   "
	indent     = "    "
)

var (
	levelLabels  = [...]string{event.Debug: "DEBUG ", event.Info: "INFO  ", event.Warn: "WARN  ", event.Error: "ERROR "}
	levelColours = [...]string{event.Debug: dim, event.Info: "\x1b[36m", event.Warn: "\x1b[33m", event.Error: "\x1b[1;31m"}
)

func (t *textEncoder) Clone() zapcore.Encoder { return newTextEncoder(t.colour) }

func (t *textEncoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	e := eventIn(fields)
	t.line = t.line[:0]
	// A pasted frame has no time.
	if !entry.Time.IsZero() {
		t.style(dim)
		// To the millisecond, with a space for the T.
		stamp := t.clock.Format(entry.Time)
		t.line = append(t.line, stamp[:len(stamp)-len("000000Z")]...)
		t.line[len(t.line)-len("T15:04:05.000")] = ' '
		t.style(reset)
		t.add(" ")
	}
	t.style(levelColours[e.Level])
	t.add(levelLabels[e.Level])
	t.add(string(e.Kind))
	t.style(reset)
	t.add(kindColumn[min(len(e.Kind), len(kindColumn)):])
	t.add(" ")
	if e.Tap != "" {
		t.add(e.Tap + ": ")
	}
	if e.Status == "resolved" {
		t.add("Resolved: ")
	}
	t.add(e.Message())
	t.whereabouts(&e.Origin)
	t.line = append(t.line, '\n')
	t.details(e)
	return t.finish(), nil
}

func (t *textEncoder) add(words string) { t.line = text.AppendSafe(t.line, words) }

func (t *textEncoder) style(code string) {
	if t.colour {
		t.line = append(t.line, code...)
	}
}

func (t *textEncoder) whereabouts(e *event.Origin) {
	if e.Conn == 0 && e.Packet == 0 {
		return
	}
	t.style(dim)
	separator := "  ["
	if e.Conn != 0 {
		t.line = strconv.AppendUint(append(t.line, "  [conn "...), e.Conn, 10)
		separator = ", "
	}
	if e.Packet != 0 {
		t.line = strconv.AppendUint(append(append(t.line, separator...), "packet "...), e.Packet, 10)
	}
	if e.File != "" {
		t.add(" of " + e.File)
	}
	t.add("]")
	t.style(reset)
}

// tree is a body that can show itself as indented lines.
type tree interface{ Tree(line func(string)) }

// details adds the lines that stand under an event's own.
func (t *textEncoder) details(e *event.Event) {
	if e.Advice != "" && e.Status != "resolved" {
		t.detail(e.Advice)
	}
	t.body("request", e.Request)
	t.dump("request", e.RequestHex, e)
	t.body("response", e.Response)
	t.dump("response", e.ResponseHex, e)
	t.record(e)
	t.steps(e)
}

func (t *textEncoder) body(name string, b event.Body) {
	if view, ok := b.View.(tree); ok {
		t.detail(name + ":")
		view.Tree(func(line string) { t.detail("  " + line) })
	} else if !b.IsZero() {
		t.detail(name + ": " + b.String())
	}
}

func (t *textEncoder) detail(words string) {
	t.add(indent + words)
	t.line = append(t.line, '\n')
}
