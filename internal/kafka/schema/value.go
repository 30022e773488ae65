package schema

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// Value is a view of one field, or one item of an array, in a body that has
// passed Check. It borrows the body and decodes only what is asked for. The
// zero Value stands for a field that is not there, and reads as null.
type Value struct {
	Field *Field
	// Offset is where Raw begins in the body.
	Offset int
	// Raw is the encoding, with its length prefix.
	Raw            []byte
	item, flexible bool
}

// Root returns the whole of a checked body, as a struct.
func (l *Layout) Root(body []byte) Value {
	return Value{Field: &l.root, Raw: body, flexible: l.Flexible}
}

// Exists is false for the zero Value.
func (v Value) Exists() bool { return v.Field != nil }

// IsArray is true for an array, and false for its items.
func (v Value) IsArray() bool { return v.Field != nil && v.Field.Array && !v.item }

// IsUnknownTag is true for a tagged field that the table lacks. Its number is
// Field.Tag and its content is Raw.
func (v Value) IsUnknownTag() bool { return v.Field != nil && v.Field.Tagged && v.Field.Name == "" }

// IsNull reports whether the value is null or not there.
func (v Value) IsNull() bool {
	r := v.reader()
	switch {
	case v.Field == nil:
		return true
	case v.IsUnknownTag():
		return false
	case v.IsArray(), v.Field.Kind == Bytes, v.Field.Kind == Records:
		return r.Length() < 0
	case v.Field.Kind == String:
		return r.StringLength() < 0
	}
	return v.Field.Nullable && r.Int8() < 0
}

func (v Value) reader() Reader { return Reader{Rest: v.Raw, Flexible: v.flexible} }

// Int returns an integer or a boolean, or 0 for any other kind.
func (v Value) Int() int64 {
	if v.Field == nil || v.IsArray() {
		return 0
	}
	r := v.reader()
	switch v.Field.Kind {
	case Bool, Int8:
		return int64(r.Int8())
	case Int16:
		return int64(r.Int16())
	case Uint16:
		return int64(uint16(r.Int16()))
	case Int32:
		return int64(r.Int32())
	case Int64:
		return r.Int64()
	}
	return 0
}

// Float returns a Float64.
func (v Value) Float() float64 { return math.Float64frombits(binary.BigEndian.Uint64(v.Raw)) }

// UUID returns a UUID, or zeros if the field is not there.
func (v Value) UUID() [16]byte {
	r := v.reader()
	return r.UUID()
}

// Bytes returns the content of a string, of bytes or of records. It aliases
// the body, and ends where Raw ends.
func (v Value) Bytes() []byte {
	r := v.reader()
	switch {
	case v.Field == nil || v.IsArray():
		return nil
	case v.IsUnknownTag():
		return v.Raw
	case v.Field.Kind == String:
		return r.Nullable(r.StringLength())
	}
	return r.Nullable(r.Length())
}

// Text returns a copy of a string.
func (v Value) Text() string { return string(v.Bytes()) }

// Int32s returns a copy of an array of integers, or nil if it is null.
func (v Value) Int32s() []int32 {
	if v.IsNull() {
		return nil
	}
	list := []int32{}
	for item := range v.All() {
		list = append(list, int32(item.Int()))
	}
	return list
}

// Get returns the struct's member of that name.
func (v Value) Get(name string) Value { return v.First(name) }

// First returns the first of a struct's members that has one of these names.
func (v Value) First(names ...string) Value {
	if !v.hasMembers() {
		return Value{}
	}
	if i := indexOf(v.Field.Fields, names); i >= 0 {
		return v.member(i)
	}
	if indexOf(v.Field.tags, names) >= 0 {
		for member := range v.All() {
			if slices.Contains(names, member.Field.Name) {
				return member
			}
		}
	}
	return Value{}
}

func indexOf(fields []Field, names []string) int {
	for i := range fields {
		if slices.Contains(names, fields[i].Name) {
			return i
		}
	}
	return -1
}

// hasMembers is true for a struct that is not null.
func (v Value) hasMembers() bool {
	return v.Field != nil && v.Field.Kind == Struct && !v.IsArray() && (!v.Field.Nullable || !v.IsNull())
}

func (v Value) member(index int) Value {
	s := skipper{flexible: v.flexible}
	start := 0
	end := v.membersStart()
	for i := range index + 1 {
		start = end
		end = s.field(&v.Field.Fields[i], v.Raw, end)
	}
	if end > len(v.Raw) {
		return Value{}
	}
	return v.part(&v.Field.Fields[index], start, end, false)
}

func (v Value) membersStart() int {
	if v.Field.Nullable {
		return 1
	}
	return 0
}

// All yields an array's items, or a struct's members in wire order. Tagged
// members appear only when they are on the wire.
func (v Value) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		switch {
		case v.IsArray():
			v.eachItem(yield)
		case v.hasMembers():
			v.eachMember(yield)
		}
	}
}

func (v Value) part(f *Field, start, end int, item bool) Value {
	return Value{Field: f, Offset: v.Offset + start, Raw: v.Raw[start:end], item: item, flexible: v.flexible}
}

func (v Value) eachItem(yield func(Value) bool) {
	s := skipper{flexible: v.flexible}
	for count, start := s.length(v.Raw, 0, 4); count > 0; count-- {
		end := s.item(v.Field, v.Raw, start)
		if end > len(v.Raw) || !yield(v.part(v.Field, start, end, true)) {
			return
		}
		start = end
	}
}

func (v Value) eachMember(yield func(Value) bool) {
	s := skipper{flexible: v.flexible}
	start := v.membersStart()
	for i := range v.Field.Fields {
		member := &v.Field.Fields[i]
		end := s.field(member, v.Raw, start)
		if end > len(v.Raw) || !yield(v.part(member, start, end, false)) {
			return
		}
		start = end
	}
	r := Reader{Rest: v.Raw[start:], Flexible: v.flexible}
	for range r.TagCount() {
		tag, content := r.Tag()
		member := v.Field.tagged(tag)
		if member == nil {
			member = &Field{Kind: Bytes, Tagged: true, Tag: tag}
		}
		end := len(v.Raw) - len(r.Rest)
		if r.Failed || !yield(v.part(member, end-len(content), end, false)) {
			return
		}
	}
}
