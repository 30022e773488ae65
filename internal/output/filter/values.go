package filter

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/render"
)

// An expression sees an event as its JSON would parse: nil, bool, int64,
// float64, string, []any and map[string]any, with time.Time for times.

type jsonField struct {
	index    []int
	optional bool
}

var fieldsByType sync.Map

func jsonFields(t reflect.Type) map[string]jsonField {
	if known, ok := fieldsByType.Load(t); ok {
		return known.(map[string]jsonField)
	}
	fields := map[string]jsonField{}
	for _, f := range reflect.VisibleFields(t) {
		if name, optional := strings.CutSuffix(f.Tag.Get("json"), ",omitzero"); name != "" && name != "-" {
			fields[name] = jsonField{f.Index, optional}
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func isOpt(t reflect.Type) bool { return strings.HasPrefix(t.Name(), "Opt[") }

func (x *expression) read(owner reflect.Value, f jsonField) any {
	v := owner.FieldByIndex(f.index)
	if f.optional && v.IsZero() {
		return nil
	}
	return x.convert(v)
}

func (x *expression) convert(v reflect.Value) any {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		return *value
	case *event.Level:
		return value.String()
	case *event.Body:
		if view, ok := value.View.(*render.View); ok {
			return view.Pick(x.wants)
		}
		saved, _ := value.MarshalJSON()
		return parseJSON(saved)
	case *event.Lists:
		lists := map[string]any{}
		for i := range *value {
			lists[(*value)[i].Name] = x.convert(reflect.ValueOf(&(*value)[i].Numbers).Elem())
		}
		return lists
	}
	switch {
	case v.Kind() == reflect.String:
		return v.String()
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = x.convert(v.Index(i))
		}
		return items
	case v.Kind() != reflect.Struct:
		return v.Interface()
	case isOpt(v.Type()):
		return x.convert(v.Field(0))
	}
	members := map[string]any{}
	for name, f := range jsonFields(v.Type()) {
		if x.wants(name) {
			if member := x.read(v, f); member != nil {
				members[name] = member
			}
		}
	}
	return members
}

// parseJSON keeps integers exact, and gives nil for what is not JSON.
func parseJSON(raw []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return exact(value)
}

func exact(value any) any {
	switch v := value.(type) {
	case json.Number:
		if integer, err := v.Int64(); err == nil {
			return integer
		}
		value, _ = v.Float64()
	case []any:
		for i := range v {
			v[i] = exact(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = exact(v[name])
		}
	}
	return value
}
