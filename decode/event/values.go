package event

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// Opt is a value that may be unknown.
type Opt[T int16 | int32 | int64 | float64 | bool | string] struct {
	Value T
	Known bool
}

// Some returns a known value.
func Some[T int16 | int32 | int64 | float64 | bool | string](value T) Opt[T] {
	return Opt[T]{value, true}
}

// Natural returns a value that is known unless it is negative, which is how
// Kafka says that it does not know.
func Natural[T int16 | int32 | int64](value T) Opt[T] {
	if value < 0 {
		return Opt[T]{}
	}
	return Some(value)
}

// Millis returns a duration in milliseconds, to the microsecond.
func Millis(d time.Duration) Opt[float64] { return Some(float64(d.Microseconds()) / 1000) }

// Is reports whether the value is known and equal to want.
func (o Opt[T]) Is(want T) bool { return o.Known && o.Value == want }

// MarshalJSON writes the value, or null.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.Known {
		return []byte("null"), nil
	}
	return json.Marshal(o.Value)
}

// UnmarshalJSON reads the value, or null.
func (o *Opt[T]) UnmarshalJSON(text []byte) error {
	o.Known = string(text) != "null"
	return json.Unmarshal(text, &o.Value)
}

// Lists is a JSON object of lists of numbers that keeps its order.
type Lists []List

// List is one member of Lists.
type List struct {
	Name    string
	Numbers []int32
}

// MarshalJSON writes the object.
func (l Lists) MarshalJSON() ([]byte, error) {
	var w jsonWriter
	w.lists(l)
	return w.finish()
}

// UnmarshalJSON reads the object.
func (l *Lists) UnmarshalJSON(text []byte) error {
	var numbers map[string][]int32
	if err := json.Unmarshal(text, &numbers); err != nil || numbers == nil {
		return err
	}
	*l = Lists{}
	tokens := json.NewDecoder(bytes.NewReader(text))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if name, ok := token.(string); ok {
			*l = append(*l, List{name, numbers[name]})
		}
	}
	return nil
}

// Body is a nested object that is rendered only when it is printed.
type Body struct {
	// View renders a body from the traffic, with its secrets redacted.
	View View
	// Saved is the body of an event that was cloned, or read back from JSON.
	Saved json.RawMessage
	// line is what String gave before the body was cloned.
	line Opt[string]
}

// View is a body as it can be shown.
type View interface {
	json.Marshaler
	// String gives the body on one line.
	String() string
}

// IsZero is true when there is no body.
func (b Body) IsZero() bool { return b.View == nil && b.Saved == nil }

// String gives the body on one line.
func (b Body) String() string {
	if b.View != nil {
		return b.View.String()
	}
	if b.line.Known {
		return b.line.Value
	}
	return string(b.Saved)
}

// MarshalJSON writes the body.
func (b Body) MarshalJSON() ([]byte, error) {
	if b.View != nil {
		return b.View.MarshalJSON()
	}
	return b.Saved.MarshalJSON()
}

// UnmarshalJSON keeps the text.
func (b *Body) UnmarshalJSON(text []byte) error {
	*b = Body{Saved: slices.Clone(text)}
	return nil
}
