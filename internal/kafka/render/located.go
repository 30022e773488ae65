package render

import (
	"reflect"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"kafkatap/internal/kafka"
)

// Tree is a value for a page to draw, with the bytes that it comes from.
type Tree struct {
	// Name is empty for the items of an array.
	Name string `json:"name,omitzero"`
	// Kind is text, number, boolean, null, object or array.
	Kind string `json:"kind"`
	// Value is text even for a number, which JavaScript could not hold exactly.
	Value string `json:"value,omitzero"`
	Note  string `json:"note,omitzero"`
	// Meaning is set for an error code that is not 0.
	Meaning string `json:"meaning,omitzero"`
	// From and To are offsets in the frame. To is 0 if they are not known.
	From     int    `json:"from,omitzero"`
	To       int    `json:"to,omitzero"`
	Children []Tree `json:"children,omitzero"`
	// LeftOut counts the children that were over the limit.
	LeftOut int `json:"left_out,omitzero"`
}

var kindNames = map[kind]string{null: "null", boolean: "boolean", integer: "number", float: "number", text: "text", object: "object", array: "array"}

// Located returns the body, which must be a part of frame. Once it has about limit
// values, each array that remains keeps only its first item.
func (v *View) Located(frame []byte, limit int) Tree { return v.root().located(frame, &limit) }

func (n node) located(frame []byte, room *int) Tree {
	*room--
	t := Tree{Name: n.name, Kind: kindNames[n.kind], Note: n.note}
	if at := offsetIn(frame, n.raw); at >= 0 {
		t.From = at
		t.To = at + len(n.raw)
	}
	switch n.kind {
	case boolean:
		t.Value = strconv.FormatBool(n.integer != 0)
	case integer:
		t.Value = strconv.FormatInt(n.integer, 10)
		if code := int16(n.integer); code != 0 && n.note == kafka.ErrorName(code) {
			t.Meaning = ErrorMeaning(code)
		}
	case float:
		t.Value = strconv.FormatFloat(n.float, 'g', -1, 64)
	case text:
		t.Value = n.text
	case object, array:
		for child := range n.children {
			if n.kind == array && *room <= 0 && len(t.Children) > 0 {
				t.LeftOut++
			} else {
				t.Children = append(t.Children, child.located(frame, room))
			}
		}
	}
	return t
}

// offsetIn returns where part begins in the slice that it was cut from, or -1.
func offsetIn(whole, part []byte) int {
	at := int(reflect.ValueOf(part).Pointer() - reflect.ValueOf(whole).Pointer())
	if len(part) == 0 || at < 0 || at > len(whole)-len(part) {
		return -1
	}
	return at
}

// ErrorMeaning returns what Kafka says that an error code means, or "".
func ErrorMeaning(code int16) string {
	known := kerr.TypedErrorForCode(code)
	if known == nil || known.Code != code {
		return ""
	}
	return known.Description
}
