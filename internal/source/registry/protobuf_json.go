package registry

import (
	"encoding/json"
	"fmt"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protobufConverter makes values for JSON. protojson would give 64-bit integers
// as text, which a filter could not compare. Its first error sticks.
type protobufConverter struct {
	types linker.Resolver
	err   error
}

func (c *protobufConverter) message(m protoreflect.Message) any {
	descriptor := m.Descriptor()
	if len(m.GetUnknown()) > 0 && c.err == nil {
		c.err = fmt.Errorf("it has fields that %s lacks", descriptor.FullName())
	}
	fields := descriptor.Fields()
	if descriptor.ParentFile().Path() == "google/protobuf/wrappers.proto" {
		return c.field(fields.Get(0), m.Get(fields.Get(0)))
	}
	if descriptor.FullName().Parent() == "google.protobuf" {
		// An Any of a type that is not known fails here, and is then shown as it is stored.
		text, err := protojson.MarshalOptions{Resolver: c.types, UseProtoNames: true}.Marshal(m.Interface())
		if err == nil {
			return json.RawMessage(text)
		}
	}
	members := map[string]any{}
	for i := range fields.Len() {
		// A zero is not sent, but is the field's value.
		if field := fields.Get(i); !field.HasPresence() && !m.Has(field) {
			members[field.TextName()] = c.field(field, m.Get(field))
		}
	}
	for field, value := range m.Range {
		members[field.TextName()] = c.field(field, value)
	}
	return members
}

func (c *protobufConverter) field(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch {
	case field.IsMap():
		members := map[string]any{}
		for key, member := range value.Map().Range {
			members[key.String()] = c.single(field.MapValue(), member)
		}
		return members
	case field.IsList():
		items := make([]any, value.List().Len())
		for i := range items {
			items[i] = c.single(field, value.List().Get(i))
		}
		return items
	}
	return c.single(field, value)
}

func (c *protobufConverter) single(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return c.message(value.Message())
	case protoreflect.EnumKind:
		if named := field.Enum().Values().ByNumber(value.Enum()); named != nil {
			return named.Name()
		}
	case protoreflect.FloatKind:
		return floatValue(value.Float(), 32)
	case protoreflect.DoubleKind:
		return floatValue(value.Float(), 64)
	case protoreflect.BytesKind:
		return append([]byte{}, value.Bytes()...)
	}
	return value.Interface()
}
