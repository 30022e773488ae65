package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap/zapcore"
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

// MarshalLogObject implements zapcore.ObjectMarshaler.
func (l Lists) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	var err error
	for i := range l {
		err = errors.Join(err, enc.AddArray(l[i].Name, (*int32Array)(&l[i].Numbers)))
	}
	return err
}

// MarshalJSON writes the object.
func (l Lists) MarshalJSON() ([]byte, error) { return marshal(l) }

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
	// Saved is the body of an event that was read back from JSON.
	Saved json.RawMessage
}

// View is a body as it can be shown.
type View interface {
	zapcore.ObjectMarshaler
	// String gives the body on one line.
	String() string
}

// IsZero is true when there is no body.
func (b Body) IsZero() bool { return b.View == nil && b.Saved == nil }

func (b Body) String() string {
	if b.View != nil {
		return b.View.String()
	}
	return string(b.Saved)
}

// MarshalJSON writes the body.
func (b Body) MarshalJSON() ([]byte, error) {
	if b.View != nil {
		return marshal(b.View)
	}
	return b.Saved.MarshalJSON()
}

// UnmarshalJSON keeps the text.
func (b *Body) UnmarshalJSON(text []byte) error {
	*b = Body{Saved: slices.Clone(text)}
	return nil
}

func addBody(enc zapcore.ObjectEncoder, name string, b *Body) error {
	if b.View != nil {
		return enc.AddObject(name, b.View)
	}
	return enc.AddReflected(name, b.Saved)
}

func marshal(object zapcore.ObjectMarshaler) ([]byte, error) {
	line, err := zapcore.NewJSONEncoder(zapcore.EncoderConfig{SkipLineEnding: true}).
		EncodeEntry(zapcore.Entry{}, []zapcore.Field{{Type: zapcore.InlineMarshalerType, Interface: object}})
	if err != nil {
		return nil, err
	}
	defer line.Free()
	return slices.Clone(line.Bytes()), nil
}
