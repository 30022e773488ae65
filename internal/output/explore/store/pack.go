package store

import (
	"encoding/binary"
	"encoding/json"
	"hash/maphash"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
)

// packer writes events in a short binary form, and reads them back. JSON would
// be three times as large, and ten times as slow to read.
//
// It finds the fields by reflection, once, so a new field of Event needs no
// change here. The form never outlives the process.
type packer struct {
	event event.Event
	// profile has the profileFields, and rest all others.
	profile, rest *layout
}

func newPacker() *packer {
	p := &packer{}
	value := reflect.ValueOf(&p.event).Elem()
	p.profile = newLayout(value, func(name string) bool { return slices.Contains(profileFields, name) })
	p.rest = newLayout(value, func(name string) bool { return !slices.Contains(profileFields, name) })
	return p
}

// pack appends an event after its size, and returns the hash of its profile.
// What frames can give again is left out if they follow.
func (p *packer) pack(b []byte, e *event.Event, hasFrames bool) (packed []byte, profile uint64) {
	p.event = *e
	if hasFrames {
		p.event.Request = event.Body{}
		p.event.Response = event.Body{}
		p.event.RequestHex = ""
		p.event.ResponseHex = ""
	}
	if !e.Arguments.IsZero() {
		// The sentence shows them in a form that their JSON cannot give back.
		p.event.Msg = e.Message()
	}
	b = append(b, 0, 0, 0, 0)
	start := len(b)
	b = p.profile.append(b)
	profile = maphash.Bytes(seed, b[start:])
	b = p.rest.append(b)
	binary.LittleEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	return b, profile
}

// unpack returns an event, which is valid until the next call, and what follows it.
func (p *packer) unpack(packed []byte) (e *event.Event, rest []byte) {
	end := 4 + binary.LittleEndian.Uint32(packed)
	in := input{bytes: packed[4:end], text: string(packed[4:end])}
	p.event = event.Event{}
	p.profile.read(&in)
	p.rest.read(&in)
	return &p.event, packed[end:]
}

// layout points at the fields of one struct value, sorted by how they are
// written. Only fields that are not zero are written, each after its number.
type layout struct {
	texts  []*string
	flags  []*bool
	longs  []*int64
	others []field
}

// field is one of a type that few fields have.
type field struct {
	// isSet is a flag that says whether the field is known, or else nil.
	isSet  *bool
	isZero func() bool
	append func(b []byte) []byte
	read   func(in *input)
}

func newLayout(value reflect.Value, wanted func(name string) bool) *layout {
	l := &layout{}
	for _, f := range reflect.VisibleFields(value.Type()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" && wanted(name) {
			l.add(value.FieldByIndex(f.Index))
		}
	}
	return l
}

func (l *layout) add(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		l.texts = append(l.texts, pointerTo[string](v))
	case reflect.Bool:
		l.flags = append(l.flags, pointerTo[bool](v))
	case reflect.Int64:
		l.longs = append(l.longs, pointerTo[int64](v))
	default:
		l.others = append(l.others, fieldOf(v))
	}
}

func pointerTo[T string | bool | int64](v reflect.Value) *T {
	return v.Addr().Convert(reflect.TypeFor[*T]()).Interface().(*T)
}

func fieldOf(v reflect.Value) field {
	switch p := v.Addr().Interface().(type) {
	case *int16:
		return integerField(p, nil)
	case *int32:
		return integerField(p, nil)
	case *uint64:
		return integerField(p, nil)
	case *event.Opt[int16]:
		return integerField(&p.Value, &p.Known)
	case *event.Opt[int32]:
		return integerField(&p.Value, &p.Known)
	case *event.Opt[int64]:
		return integerField(&p.Value, &p.Known)
	case *event.Opt[float64]:
		return field{
			isSet:  &p.Known,
			append: func(b []byte) []byte { return binary.AppendUvarint(b, math.Float64bits(p.Value)) },
			read:   func(in *input) { p.Value = math.Float64frombits(in.unsigned()) },
		}
	case *event.Opt[bool]:
		return withFlag(jsonField(v), &p.Known)
	case *event.Opt[string]:
		return field{isSet: &p.Known, append: func(b []byte) []byte { return appendText(b, p.Value) }, read: func(in *input) { p.Value = in.string() }}
	case *event.Level:
		return integerField(p, nil)
	case *time.Time:
		return timeField(p)
	case *[]string:
		return textsField(p)
	case *[]event.PartitionData:
		return listField(p)
	case *[]event.Advertised:
		return listField(p)
	case *event.Body:
		body := jsonField(v)
		body.isZero = func() bool { return p.View == nil && p.Saved == nil }
		return body
	}
	return jsonField(v)
}

func withFlag(f field, isSet *bool) field {
	f.isSet = isSet
	return f
}

func integerField[T ~int8 | int16 | int32 | int64 | uint64](p *T, isSet *bool) field {
	return field{
		isSet:  isSet,
		isZero: func() bool { return *p == 0 },
		append: func(b []byte) []byte { return binary.AppendVarint(b, int64(*p)) },
		read:   func(in *input) { *p = T(in.signed()) },
	}
}

func timeField(p *time.Time) field {
	return field{
		isZero: func() bool { return p.IsZero() },
		append: func(b []byte) []byte {
			return binary.AppendVarint(binary.AppendVarint(b, p.Unix()), int64(p.Nanosecond()))
		},
		read: func(in *input) {
			seconds := in.signed()
			*p = time.Unix(seconds, in.signed()).UTC()
		},
	}
}

func textsField(p *[]string) field {
	return field{
		isZero: func() bool { return *p == nil },
		append: func(b []byte) []byte {
			b = binary.AppendUvarint(b, uint64(len(*p)))
			for _, text := range *p {
				b = appendText(b, text)
			}
			return b
		},
		read: func(in *input) {
			*p = make([]string, in.unsigned())
			for i := range *p {
				(*p)[i] = in.string()
			}
		},
	}
}

func listField[T event.PartitionData | event.Advertised](p *[]T) field {
	item := new(T)
	items := newLayout(reflect.ValueOf(item).Elem(), func(string) bool { return true })
	return field{
		isZero: func() bool { return *p == nil },
		append: func(b []byte) []byte {
			b = binary.AppendUvarint(b, uint64(len(*p)))
			for i := range *p {
				*item = (*p)[i]
				b = items.append(b)
			}
			return b
		},
		read: func(in *input) {
			*p = make([]T, in.unsigned())
			for i := range *p {
				items.read(in)
				(*p)[i] = *item
				*item = *new(T)
			}
		},
	}
}

// jsonField serves any type. Every field of an event has a JSON form, so
// neither direction can fail.
func jsonField(v reflect.Value) field {
	return field{
		isZero: v.IsZero,
		append: func(b []byte) []byte {
			encoded, _ := json.Marshal(v.Interface())
			return appendText(b, string(encoded))
		},
		read: func(in *input) { _ = json.Unmarshal([]byte(in.string()), v.Addr().Interface()) },
	}
}

// endOfFields follows the fields of each sort. No sort has that many.
const endOfFields = 0xff

func (l *layout) append(b []byte) []byte {
	for i, text := range l.texts {
		if *text != "" {
			b = appendText(append(b, byte(i)), *text)
		}
	}
	b = append(b, endOfFields)
	for i, flag := range l.flags {
		if *flag {
			b = append(b, byte(i))
		}
	}
	b = append(b, endOfFields)
	for i, long := range l.longs {
		if *long != 0 {
			b = binary.AppendVarint(append(b, byte(i)), *long)
		}
	}
	b = append(b, endOfFields)
	for i := range l.others {
		if f := &l.others[i]; f.isSet != nil && *f.isSet || f.isSet == nil && !f.isZero() {
			b = f.append(append(b, byte(i)))
		}
	}
	return append(b, endOfFields)
}

// read sets the fields that were written. The others must be zero.
func (l *layout) read(in *input) {
	for i := in.byte(); i != endOfFields; i = in.byte() {
		*l.texts[i] = in.string()
	}
	for i := in.byte(); i != endOfFields; i = in.byte() {
		*l.flags[i] = true
	}
	for i := in.byte(); i != endOfFields; i = in.byte() {
		*l.longs[i] = in.signed()
	}
	for i := in.byte(); i != endOfFields; i = in.byte() {
		f := &l.others[i]
		f.read(in)
		if f.isSet != nil {
			*f.isSet = true
		}
	}
}
