// Package schema knows which fields each version of each Kafka message has,
// and walks encoded bodies by that knowledge: to check them, to show them and
// to follow them as they stream by. kmsg can do none of these.
package schema

import (
	"strings"
	"sync/atomic"
)

//go:generate go run ./generate

// Kind is a field's type on the wire.
type Kind uint8

// The kinds. Those before String have a fixed size.
const (
	Bool Kind = iota
	Int8
	Int16
	Uint16
	Int32
	Int64
	Float64
	UUID
	String
	Bytes
	Records
	Struct
)

var fixedSizes = [Struct + 1]int{Bool: 1, Int8: 1, Int16: 2, Uint16: 2, Int32: 4, Int64: 8, Float64: 8, UUID: 16}

// Field describes one field of a message.
type Field struct {
	// Name is kmsg's, in snake_case.
	Name string
	Kind Kind
	// Array makes the field a list of Kind.
	Array bool
	// Nullable matters for strings and structs. A null array or null bytes
	// pass anywhere, as they do in kmsg.
	Nullable bool
	Tagged   bool
	Tag      uint32
	// The field exists from version Since up to, but not in, version Before.
	// A Before of zero means that it was never removed.
	Since, Before int16
	// Fields are a Struct's members. In a Layout they are only the untagged
	// ones of its version.
	Fields []Field

	tags []Field
	role role
	// flatSize is one item's size if it is fixed and holds nothing to note.
	flatSize int
	// steps, and then flatTail bytes, lead past a struct's untagged members.
	steps    []step
	flatTail int
}

// role marks the fields that Check takes note of.
type role uint8

const (
	errorCode role = iota + 1
	throttle
)

// IsErrorCode reports whether the field holds a Kafka error code.
func (f *Field) IsErrorCode() bool { return f.role == errorCode }

// API describes every version of one API.
type API struct {
	MaxVersion, FlexibleFrom int16
	Request, Response        []Field
}

var apis = table()

// APIs returns the table, indexed by API key.
func APIs() []API { return apis }

// Layout is one version of one message.
type Layout struct {
	// Flexible versions have compact lengths and tagged fields.
	Flexible bool
	root     Field
}

// Request returns a request's layout, or nil for an unknown key or version.
func Request(key, version int16) *Layout { return lookup(key, version, 0) }

// Response returns a response's layout, or nil for an unknown key or version.
func Response(key, version int16) *Layout { return lookup(key, version, 1) }

// compiled holds the layouts that have been asked for, by key, version and
// direction. A run needs few of them.
var compiled = func() (all [][][2]atomic.Pointer[Layout]) {
	for _, api := range apis {
		all = append(all, make([][2]atomic.Pointer[Layout], api.MaxVersion+1))
	}
	return all
}()

func lookup(key, version int16, direction int) *Layout {
	if key < 0 || int(key) >= len(compiled) || version < 0 || int(version) >= len(compiled[key]) {
		return nil
	}
	slot := &compiled[key][version][direction]
	if slot.Load() == nil {
		api := &apis[key]
		slot.CompareAndSwap(nil, newLayout([2][]Field{api.Request, api.Response}[direction], version, version >= api.FlexibleFrom))
	}
	return slot.Load()
}

// Versions returns the layouts, by version, of a message that is not in the table.
func Versions(fields []Field, maxVersion int16, flexible bool) (all []*Layout) {
	for version := range maxVersion + 1 {
		all = append(all, newLayout(fields, version, flexible))
	}
	return all
}

func newLayout(fields []Field, version int16, flexible bool) *Layout {
	return &Layout{Flexible: flexible, root: compile(Field{Kind: Struct, Fields: fields}, version)}
}

func compile(f Field, version int16) Field {
	switch {
	case f.Kind == Int16 && strings.HasSuffix(f.Name, "error_code"):
		f.role = errorCode
	case f.Name == "throttle_millis":
		f.role = throttle
	default:
		f.flatSize = fixedSizes[f.Kind]
	}
	members := f.Fields
	f.Fields = nil
	for _, member := range members {
		switch {
		case version < member.Since || member.Before != 0 && version >= member.Before:
		case member.Tagged:
			f.tags = append(f.tags, compile(member, version))
		default:
			f.Fields = append(f.Fields, compile(member, version))
		}
	}
	f.planSteps()
	return f
}

func (f *Field) tagged(tag uint32) *Field {
	for i := range f.tags {
		if f.tags[i].Tag == tag {
			return &f.tags[i]
		}
	}
	return nil
}
