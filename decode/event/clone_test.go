package event

import (
	"reflect"
	"testing"
)

// wipe zeroes all the memory that a value refers to.
func wipe(v reflect.Value) {
	if !v.CanSet() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			wipe(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			wipe(v.Index(i))
		}
	}
	v.SetZero()
}

func TestCloneSharesNothing(t *testing.T) {
	e := filled("word", 7, 0.5)
	clone := e.Clone()
	wipe(reflect.ValueOf(e).Elem())
	if want := filled("word", 7, 0.5); !reflect.DeepEqual(clone, want) {
		t.Errorf("\n got %+v\nwant %+v", clone, want)
	}
}

type borrowedView []byte

func (v borrowedView) MarshalJSON() ([]byte, error) {
	return []byte(`{"topic":"` + v.String() + `"}`), nil
}
func (v borrowedView) String() string { return string(v) }

func TestCloneKeepsBodies(t *testing.T) {
	frame := borrowedView("orders")
	var e Event
	e.Request.View = frame
	clone := e.Clone()
	clear(frame)
	encoded, err := clone.Request.MarshalJSON()
	if err != nil || string(encoded) != `{"topic":"orders"}` || clone.Request.String() != "orders" {
		t.Errorf("the body became %s, or %q: %v", encoded, clone.Request, err)
	}
}
