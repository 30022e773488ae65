package event

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"
)

// fill gives every field a value, so that a field added later is tested too.
func fill(v reflect.Value, word string, n int64, x float64) {
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = time.Unix(1, n&math.MaxInt32).UTC()
		return
	case *Level:
		*target = Warn
		return
	case *Body:
		target.Saved = []byte(`{"a":[1]}`)
		return
	}
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), word, n, x)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), word, n, x)
	case v.Kind() == reflect.String:
		v.SetString(word)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		v.SetFloat(x)
	}
}

func filled(word string, n int64, x float64) *Event {
	e := new(Event)
	fill(reflect.ValueOf(e).Elem(), word, n, x)
	e.Kind = Exchange
	e.Msg = e.Message()
	return e
}

func FuzzEncoderAgreesWithEncodingJSON(f *testing.F) {
	for _, word := range []string{"", "plain and rather long text", "quote \" in the first word", `ends with \`, "\x00\x1b\n\r\t\x7f", "é\u202e\xff\xfe long enough"} {
		f.Add(word, int64(len(word))-5, 0.125)
	}
	f.Fuzz(func(t *testing.T, word string, n int64, x float64) {
		e := filled(word, n, x)
		reference, err := json.Marshal(e)
		if err != nil {
			t.Skip("JSON has no such number")
		}
		encoded, err := new(Encoder).Append(nil, e)
		if err != nil {
			t.Fatal(err)
		}
		var got, want Event
		if err := json.Unmarshal(encoded, &got); err != nil {
			t.Fatalf("%v: %s", err, encoded)
		}
		if err := json.Unmarshal(reference, &want); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("\n got %s\nwant %s", encoded, reference)
		}
	})
}
