package zookeeper

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds. The zero Value has none.
const (
	Bool Kind = iota + 1
	Int32
	Int64
	SessionID
	Text
	// Data is the content of a znode, and Secret a password or a token.
	Data
	Secret
	List
	Struct
	// partList is only in layouts. It is read as a List of Structs.
	partList
)

// Value is a body, or a field in one. Its Bytes borrow the frame.
type Value struct {
	Name string
	Kind Kind
	Null bool
	// Int also holds the Op of a part of a multi.
	Int   int64
	Bytes []byte
	Items []Value
	// Raw is the field as it is in the frame, with its length or count.
	Raw []byte
}

// Get returns a member of a Struct, or the zero Value.
func (v Value) Get(name string) Value {
	if member := v.member(name); member != nil {
		return *member
	}
	return Value{}
}

func (v Value) member(name string) *Value {
	for i := range v.Items {
		if v.Items[i].Name == name {
			return &v.Items[i]
		}
	}
	return nil
}

// Exists is false for the zero Value.
func (v Value) Exists() bool { return v.Kind != 0 }

// Text copies the bytes.
func (v Value) Text() string { return string(v.Bytes) }

// Error says where a body stopped making sense.
type Error struct {
	Field string
	// Offset counts from the start of the frame's length.
	Offset  int
	problem string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s %s at offset %d", e.Field, e.problem, e.Offset)
}

// prefixSize is the size of a frame's length.
const prefixSize = 4

func int32At(b []byte, offset int) int32 { return int32(binary.BigEndian.Uint32(b[offset:])) }
func int64At(b []byte, offset int) int64 { return int64(binary.BigEndian.Uint64(b[offset:])) }

// reader reads a frame without its length. Its first error sticks.
type reader struct {
	frame   []byte
	at      int
	isReply bool
	err     *Error
	// values counts what was read. With onlyCounts, the items of lists are not kept.
	values     int
	onlyCounts bool
}

func (r *reader) fail(name, problem string) {
	if r.err == nil {
		r.err = &Error{Field: name, Offset: prefixSize + r.at, problem: problem}
	}
}

func (r *reader) span(name string, size int) []byte {
	if size < 0 || size > len(r.frame)-r.at {
		r.fail(name, "runs past the end of the frame")
	}
	if r.err != nil {
		return nil
	}
	r.at += size
	return r.frame[r.at-size : r.at : r.at]
}

func (r *reader) integer(name string, size int) (n int64) {
	for i, b := range r.span(name, size) {
		if i == 0 {
			n = int64(int8(b))
		} else {
			n = n<<8 | int64(b)
		}
	}
	return n
}

// body reads all that is left. With an error it returns the fields before that.
func (r *reader) body(layout []field) (Value, *Error) {
	body := Value{Kind: Struct, Items: r.members(layout)}
	if r.at < len(r.frame) {
		r.fail("the body", "ends before its frame does")
	}
	return body, r.err
}

func (r *reader) members(layout []field) []Value {
	members := make([]Value, 0, len(layout))
	for i := range layout {
		f := &layout[i]
		if f.optional && r.at == len(r.frame) {
			break
		}
		member := r.value(f, f.name)
		if r.err != nil {
			break
		}
		members = append(members, member)
	}
	return members
}

// value reads a field. An item of a list has no name, and goes by label in errors.
func (r *reader) value(f *field, label string) Value {
	v := Value{Name: f.name, Kind: f.kind}
	start := r.at
	r.values++
	switch f.kind {
	case Bool:
		v.Int = r.integer(label, 1)
		if v.Int&^1 != 0 {
			r.fail(label, "is neither true nor false")
		}
	case Int32:
		v.Int = r.integer(label, 4)
	case Int64, SessionID:
		v.Int = r.integer(label, 8)
	case Text, Data, Secret:
		size := r.integer(label, 4)
		v.Null = size == -1
		if !v.Null {
			v.Bytes = r.span(label, int(size))
		}
	case Struct:
		v.Items = r.members(f.members)
	case List:
		count := r.integer(label, 4)
		v.Null = count == -1
		if count < -1 {
			r.fail(label, "has a negative count")
		}
		for ; count > 0 && r.err == nil; count-- {
			v.Items = r.add(v.Items, r.value(f.item, label))
		}
	case partList:
		v.Kind = List
		v.Items = r.parts()
	}
	v.Raw = r.frame[start:r.at]
	return v
}

func (r *reader) add(list []Value, item Value) []Value {
	if r.onlyCounts {
		return nil
	}
	return append(list, item)
}

// parts reads a multi, which has no count: a header marks its end.
func (r *reader) parts() (list []Value) {
	for r.err == nil {
		start := r.at
		op := opOnWire(int32(r.integer("parts", 4)))
		opcode := r.frame[start:r.at]
		done := r.integer("parts", 1)
		r.integer("parts", 4)
		if done != 0 {
			break
		}
		layout, known := partLayout(op, r.isReply)
		if !known {
			r.fail("parts", "has an operation that a multi cannot hold")
		}
		name := "error"
		if op != failedPart {
			name = op.String()
		}
		members := append([]Value{{Name: "op", Kind: Text, Bytes: []byte(name), Raw: opcode}}, r.members(layout)...)
		r.values += 2 // The part and its op.
		list = r.add(list, Value{Kind: Struct, Int: int64(op), Items: members, Raw: r.frame[start:r.at]})
	}
	return list
}

var partOps = []Op{Create, Delete, GetData, SetData, GetChildren, Check, Create2, CreateContainer, CreateTTL}

func partLayout(op Op, isReply bool) (layout []field, known bool) {
	switch {
	case op == failedPart:
		return failedPartLayout, isReply
	case isReply:
		return operations[op].reply, slices.Contains(partOps, op)
	}
	return operations[op].request, slices.Contains(partOps, op)
}

// Shapes returns a request and a reply that have every field that any can have,
// without values. A List has one item.
func Shapes() (request, reply Value) {
	request = Value{Kind: Struct}
	reply = Value{Kind: Struct, Items: []Value{{Name: "text", Kind: Text}}}
	for _, op := range slices.Sorted(maps.Keys(operations)) {
		request.Items = append(request.Items, shapes(operations[op].request, false)...)
		reply.Items = append(reply.Items, shapes(operations[op].reply, true)...)
	}
	return request, reply
}

func shapes(layout []field, isReply bool) (members []Value) {
	for _, f := range layout {
		v := Value{Name: f.name, Kind: f.kind, Items: shapes(f.members, isReply)}
		switch f.kind {
		case List:
			v.Items = shapes([]field{*f.item}, isReply)
		case Data:
			members = append(members, Value{Name: f.name + "_base64", Kind: Text})
		case partList:
			all := []field{text("op")}
			for _, op := range append(slices.Clip(partOps), failedPart) {
				inner, _ := partLayout(op, isReply)
				all = append(all, inner...)
			}
			v.Kind = List
			v.Items = shapes([]field{structOf("", all...)}, isReply)
		}
		members = append(members, v)
	}
	return members
}
