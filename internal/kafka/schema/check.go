package schema

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Error says where a body stopped making sense.
type Error struct {
	// Offset counts from the start of the body.
	Offset int
	// Field is a path such as topics[0].partitions, or empty for bytes left
	// over after the last field.
	Field string
	// Problem never quotes the body, which may be a secret.
	Problem string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("%s at offset %d", e.Problem, e.Offset)
	}
	return fmt.Sprintf("%s at offset %d, in %s", e.Problem, e.Offset, e.Field)
}

// Summary is what Check saw on its way.
type Summary struct {
	// HasError is true if any error code, at any depth, is not zero.
	HasError bool
	// ThrottleMillis is valid if the message HasThrottle.
	HasThrottle    bool
	ThrottleMillis int32
	// Elements counts the items of lists, at any depth, and the tagged fields.
	// Numbers counts the items of lists of plain numbers instead.
	Elements, Numbers int
}

// Check verifies that body is exactly one message.
func (l *Layout) Check(body []byte) (Summary, *Error) {
	s := skipper{flexible: l.Flexible}
	if s.members(&l.root, body, 0) == len(body) {
		return s.summary, nil
	}
	return Summary{}, l.explain(body)
}

// explain returns what is wrong with a body, or nil.
func (l *Layout) explain(body []byte) *Error {
	w := walker{data: body, size: len(body), flexible: l.Flexible}
	if w.item(&l.root) && w.at < len(body) {
		w.fail(w.at, strconv.Itoa(len(body)-w.at)+" bytes left over")
	}
	if w.problem == "" {
		return nil
	}
	return &Error{Offset: w.failedAt, Field: strings.TrimPrefix(w.path, "."), Problem: w.problem}
}

// Evidence is how well some bytes fit a layout.
type Evidence struct {
	// Fits is false if the bytes cannot be, or begin, the message, or hold
	// what no client writes, such as a name with control characters.
	Fits bool
	// Text counts the bytes of strings.
	Text int
	// Batches counts the records fields that begin like a record batch.
	Batches int
}

// Weigh estimates whether prefix begins a message of size bytes. It is stricter
// than Check, because its purpose is to tell Kafka from anything else.
func (l *Layout) Weigh(prefix []byte, size int) Evidence {
	w := walker{data: prefix, size: size, flexible: l.Flexible, weigh: true}
	whole := w.item(&l.root)
	w.evidence.Fits = w.problem == "" && (!whole || w.at == size)
	return w.evidence
}

// walker goes through a body. Its methods return false when they stop: at a
// problem, or at the end of a prefix.
type walker struct {
	data []byte
	// size is the whole message's, of which data may be a prefix.
	size, at        int
	flexible, weigh bool

	evidence Evidence
	failedAt int
	problem  string
	path     string
}

func (w *walker) fail(at int, problem string) bool {
	w.failedAt = at
	w.problem = problem
	return false
}

func (w *walker) within(step string) bool {
	if !w.weigh {
		w.path = step + w.path
	}
	return false
}

func (w *walker) skip(n int) bool {
	if n > w.size-w.at {
		return w.fail(w.at, "the message ends too soon")
	}
	w.at += n
	return w.at <= len(w.data)
}

func (w *walker) uvarint() (value int, ok bool) {
	start := w.at
	for shift := 0; w.skip(1); shift += 7 {
		b := w.data[w.at-1]
		if shift == 28 && b > 7 {
			return 0, w.fail(start, "a varint is too long")
		}
		value |= int(b&0x7f) << shift
		if b < 0x80 {
			return value, true
		}
	}
	return 0, false
}

// length reads a length or a count, which takes width bytes unless it is compact.
func (w *walker) length(width int) (n int, ok bool) {
	start := w.at
	switch {
	case w.flexible:
		n, ok = w.uvarint()
		n--
	case !w.skip(width):
	case width == 2:
		n = int(int16(binary.BigEndian.Uint16(w.data[start:])))
		ok = true
	default:
		n = int(int32(binary.BigEndian.Uint32(w.data[start:])))
		ok = true
	}
	switch {
	case ok && n < -1:
		return 0, w.fail(start, "a length is negative")
	case ok && n > w.size-w.at:
		return 0, w.fail(start, "a length is more than the bytes that remain")
	}
	return n, ok
}

func (w *walker) field(f *Field) bool {
	if !f.Array {
		return w.item(f)
	}
	count, ok := w.length(4)
	if !ok || count <= 0 {
		return ok
	}
	if f.flatSize > 0 && f.Kind != Bool {
		return w.skip(count * f.flatSize)
	}
	for i := range count {
		if !w.item(f) {
			return !w.weigh && w.within("["+strconv.Itoa(i)+"]")
		}
	}
	return true
}

func (w *walker) item(f *Field) bool {
	switch f.Kind {
	case Struct:
		return w.members(f)
	case String:
		return w.text(f)
	case Bytes, Records:
		n, ok := w.length(4)
		if ok && w.weigh && f.Kind == Records && (w.evidence.Text > 0 || w.flexible) && beginsBatch(w.data[w.at:], n, w.flexible) {
			w.evidence.Batches++
		}
		return ok && w.skip(max(n, 0))
	}
	start := w.at
	if !w.skip(fixedSizes[f.Kind]) {
		return false
	}
	if f.Kind == Bool && w.weigh && w.data[start] > 1 {
		return w.fail(start, "a boolean is neither 0 nor 1")
	}
	return true
}

func (w *walker) text(f *Field) bool {
	start := w.at
	n, ok := w.length(2)
	switch {
	case !ok:
		return false
	case n < 0:
		return f.Nullable || w.fail(start, "a string is null")
	case !w.skip(n):
		return false
	case w.weigh && !IsText(w.data[w.at-n:w.at]):
		return w.fail(start, "a string is not text")
	}
	w.evidence.Text += n
	return true
}

func (w *walker) members(f *Field) bool {
	if f.Nullable {
		if ok := w.skip(1); !ok || int8(w.data[w.at-1]) < 0 {
			return ok
		}
	}
	for i := range f.Fields {
		if member := &f.Fields[i]; !w.field(member) {
			return !w.weigh && w.within("."+member.Name)
		}
	}
	return !w.flexible || w.tags(f)
}

func (w *walker) tags(f *Field) bool {
	count, ok := w.uvarint()
	for ; ok && count > 0; count-- {
		var tag, size int
		if tag, ok = w.uvarint(); !ok {
			break
		}
		if size, ok = w.uvarint(); !ok {
			break
		}
		member := f.tagged(uint32(tag))
		if member == nil || size > w.size-w.at {
			ok = w.skip(size)
			continue
		}
		outerSize := w.size
		w.size = w.at + size
		if !w.field(member) || w.at != w.size && !w.fail(w.at, "a tagged field has bytes left over") {
			return w.within("." + member.Name)
		}
		w.size = outerSize
	}
	return ok || w.within(".tagged_fields")
}

// beginsBatch reports whether records, of size bytes in all, begins with a
// plausible length and magic byte. Flexible versions came long after magic 2.
func beginsBatch(records []byte, size int, flexible bool) bool {
	const magicAt, smallest = 16, 14
	if size <= magicAt || len(records) <= magicAt {
		return false
	}
	length := int(int32(binary.BigEndian.Uint32(records[8:])))
	return length >= smallest && length <= size-12 && (records[magicAt] == 2 || records[magicAt] < 2 && !flexible)
}

// IsText reports whether b is UTF-8 without control characters other than
// white space.
func IsText(b []byte) bool {
	for _, c := range b {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			return false
		}
	}
	return utf8.Valid(b)
}
