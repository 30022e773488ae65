package event

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"kafkatap/internal/text"
)

// An Encoder writes events as JSON, in the form that kafkatap prints. It
// allocates only for bodies and for the sentences of events that are not
// exchanges. The zero value is ready. It is not safe for concurrent use.
type Encoder struct{ clock text.Clock }

// Append adds the event to b as one JSON object, with no newline.
func (enc *Encoder) Append(b []byte, e *Event) ([]byte, error) {
	w := jsonWriter{b: b}
	w.raw(`{"level":"`)
	w.raw(e.Level.String())
	w.raw(`","ts":"`)
	w.b = append(w.b, enc.clock.Format(e.Time)...)
	w.raw(`","event":`)
	w.string(string(e.Kind))
	w.raw(`"msg":"`)
	start := len(w.b)
	if e.Kind == Exchange && e.Msg == "" {
		w.b = e.appendExchange(w.b)
	} else {
		w.raw(e.Message())
	}
	w.endString(start)
	e.writeMembers(&w)
	w.close('}')
	return w.finish()
}

// timeLayout is RFC 3339 with all nine decimals.
const timeLayout = "2006-01-02T15:04:05.000000000Z"

// jsonWriter ends every value with a comma, which close takes back.
type jsonWriter struct {
	b   []byte
	err error
}

// finish returns the text without its last comma.
func (w *jsonWriter) finish() ([]byte, error) { return w.b[:len(w.b)-1], w.err }

func (w *jsonWriter) raw(s string) { w.b = append(w.b, s...) }

func (w *jsonWriter) open(bracket byte) { w.b = append(w.b, bracket) }

func (w *jsonWriter) close(bracket byte) {
	if last := len(w.b) - 1; w.b[last] == ',' {
		w.b = w.b[:last]
	}
	w.b = append(w.b, bracket, ',')
}

func (w *jsonWriter) bool(v bool)     { w.b = append(strconv.AppendBool(w.b, v), ',') }
func (w *jsonWriter) int64(v int64)   { w.b = append(strconv.AppendInt(w.b, v, 10), ',') }
func (w *jsonWriter) uint64(v uint64) { w.b = append(strconv.AppendUint(w.b, v, 10), ',') }

func (w *jsonWriter) float64(v float64) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		w.string(strconv.FormatFloat(v, 'f', -1, 64))
		return
	}
	w.b = append(strconv.AppendFloat(w.b, v, 'f', -1, 64), ',')
}

func (w *jsonWriter) time(v time.Time) {
	w.b = append(v.UTC().AppendFormat(append(w.b, '"'), timeLayout), '"', ',')
}

func (w *jsonWriter) lists(lists Lists) {
	w.open('{')
	for _, list := range lists {
		w.string(list.Name)
		w.b[len(w.b)-1] = ':'
		int32Array(list.Numbers).write(w)
	}
	w.close('}')
}

func (w *jsonWriter) body(body Body) {
	text, err := body.MarshalJSON()
	w.b = append(append(w.b, text...), ',')
	w.err = cmp.Or(w.err, err)
}

func (w *jsonWriter) string(v string) {
	start := len(w.b) + 1
	w.b = append(append(w.b, '"'), v...)
	w.endString(start)
}

// endString escapes the text that was appended from start on, and closes it.
func (w *jsonWriter) endString(start int) {
	if !isPlain(w.b[start:]) {
		w.b = appendEscaped(w.b[:start], string(w.b[start:]))
	}
	w.b = append(w.b, '"', ',')
}

// isPlain reports whether text is ASCII that needs no escape, eight bytes at a time.
func isPlain(text []byte) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	if len(text) < 8 {
		return !slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf })
	}
	flag := func(word uint64) uint64 {
		return word | (word - ones*' ') | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones)
	}
	found := flag(binary.LittleEndian.Uint64(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		found |= flag(binary.LittleEndian.Uint64(text))
	}
	return found&highBits == 0
}

func appendEscaped(b []byte, text string) []byte {
	const hex = "0123456789abcdef"
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '"', r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case r == '\t':
			b = append(b, `\t`...)
		case r < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		case r == utf8.RuneError && size == 1:
			b = append(b, `\ufffd`...)
		default:
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
	return b
}
