package registry

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"kafkatap/decode/event"
	"kafkatap/internal/clientconfig"
)

// bench is a Decoder whose registry has schemas at some paths.
type bench struct {
	*Decoder
	notes []string
}

func newBench(t testing.TB, schemas map[string]sr.Schema, files ...File) *bench {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		schema, found := schemas[r.URL.EscapedPath()]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		_ = json.NewEncoder(w).Encode(schema)
	}))
	t.Cleanup(server.Close)
	b := &bench{}
	options := Options{Files: files, Note: func(note string) { b.notes = append(b.notes, note) }}
	var err error
	if schemas != nil {
		options.Client, err = NewClient(server.URL, &clientconfig.Registry{})
	}
	if err == nil {
		b.Decoder, err = NewDecoder(options)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func encoded(data string) event.Opt[string] {
	return event.Some(base64.StdEncoding.EncodeToString([]byte(data)))
}

func (b *bench) value(t testing.TB, data string, headers ...event.Header) string {
	e := &event.Event{Kind: event.Record, Payload: event.Payload{Value: encoded(data), ValueEncoding: event.EncodingBase64, Headers: headers}}
	b.Decode(t.Context(), e)
	return e.DecodedValue.String()
}

const schemaOne = "\x00\x00\x00\x00\x01"

func protobuf(body string) sr.Schema {
	return sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; ` + body}
}

var payloads = []struct {
	schema  sr.Schema
	payload string
	// want is the JSON, or else words of the note.
	want string
}{
	{sr.Schema{Schema: `{"type": "record", "name": "Empty", "fields": []}`}, "", `{}`},
	{sr.Schema{Schema: `"bytes"`}, "\xff\xfe", `"//4="`},
	{sr.Schema{Schema: `{"type": "int", "logicalType": "time-millis"}`}, "\xd0\x0f", `"00:00:01"`},
	{sr.Schema{Schema: `{"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"}`}, "0123456789abcdef", `"30313233-3435-3637-3839-616263646566"`},
	{sr.Schema{Schema: `"long"`}, "\x02\x02", "1 byte too many"},
	{sr.Schema{Schema: `{"type": "array", "items": "null"}`}, "\xfe\xff\xff\xff\xff\x0f\x00", "does not fit"},
	{sr.Schema{Schema: `{"type": `}, "\x02", "cannot be read"},
	{sr.Schema{Schema: `"a.B"`, References: []sr.SchemaReference{{Name: "a.B", Subject: "a/b", Version: 3}}}, "\x02", "version 3 of a/b"},
	{sr.Schema{Type: sr.TypeJSON, Schema: `{}`}, "{\n \"a\": 1.50}", `{"a":1.50}`},
	{sr.Schema{Type: sr.TypeJSON, Schema: `{}`}, "\"\xff\xff\"", "it is not JSON"},
	{protobuf(`message M { int32 a = 1; optional int32 b = 2; bytes c = 3; }`), "\x00", `{"a":0,"c":""}`},
	{protobuf(`message M { int32 a = 1; }`), "\x00\x08\x01\x10\x01", "fields that M lacks"},
	{protobuf(`message M { int32 a = 1; }`), "\x02\x08", "no message at the indexes [4]"},
	{protobuf(`import "google/protobuf/wrappers.proto"; message M { google.protobuf.Int64Value a = 1; }`), "\x00\x0a\x02\x08\x07", `{"a":7}`},
	{protobuf(`import "confluent/meta.proto"; import "confluent/type/decimal.proto";
		message M { confluent.type.Decimal a = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}]; }`),
		"\x00\x0a\x02\x18\x02", `{"a":{"precision":0,"scale":2,"value":""}}`},
	{protobuf(`import "gone.proto";`), "\x00", "the import gone.proto was not found"},
}

func TestPayloads(t *testing.T) {
	for _, c := range payloads {
		b := newBench(t, map[string]sr.Schema{"/schemas/ids/1": c.schema})
		b.value(t, schemaOne+c.payload)
		got := b.value(t, schemaOne+c.payload)
		explained := got == "" && len(b.notes) == 1 && strings.Contains(b.notes[0], c.want)
		if !explained && (got != c.want || b.notes != nil) {
			t.Errorf("%s: got %s %q, want %s", c.schema.Schema, got, b.notes, c.want)
		}
	}
}

func FuzzPayloads(f *testing.F) {
	schemas := map[string]sr.Schema{}
	for i, c := range payloads {
		schemas[fmt.Sprint("/schemas/ids/", i+1)] = c.schema
		f.Add(byte(i+1), c.payload)
	}
	b := newBench(f, schemas)
	f.Fuzz(func(t *testing.T, id byte, payload string) {
		got := b.value(t, string([]byte{0, 0, 0, 0, id})+payload)
		if got != "" && (!json.Valid([]byte(got)) || strings.Contains(got, "\n")) {
			t.Errorf("not one line of JSON: %q", got)
		}
	})
}

func TestASchemaNamedInAHeader(t *testing.T) {
	b := newBench(t, map[string]sr.Schema{"/schemas/guids/30313233-3435-3637-3839-616263646566": protobuf(`message A {} message B { int32 b = 1; }`)})
	header := event.Header{Key: "__value_schema_id", Value: encoded("\x010123456789abcdef\x02\x02"), ValueEncoding: event.EncodingBase64}
	if got := b.value(t, "\x08\x05", header); got != `{"b":5}` {
		t.Errorf("got %s %q", got, b.notes)
	}
}

func TestFilesThatDisagreeAreNotGuessedAt(t *testing.T) {
	var files []File
	for _, field := range []string{"a", "b"} {
		path := filepath.Join(t.TempDir(), field+".avsc")
		if err := os.WriteFile(path, fmt.Appendf(nil, `{"type": "record", "name": "R", "fields": [{"name": %q, "type": "int"}]}`, field), 0o600); err != nil {
			t.Fatal(err)
		}
		files = append(files, File{Path: path})
	}
	b := newBench(t, nil, files...)
	if got := b.value(t, schemaOne+"\x02"); got != "" || !strings.Contains(b.notes[0], "--schema ID=FILE") {
		t.Errorf("got %s %q", got, b.notes)
	}
	files[1].ID = event.Some[int32](1)
	if got := newBench(t, nil, files...).value(t, schemaOne+"\x02"); got != `{"b":1}` {
		t.Errorf("got %s", got)
	}
}

func TestNotesAreBounded(t *testing.T) {
	b := newBench(t, map[string]sr.Schema{})
	for id := range byte(2 * maxNotes) {
		b.value(t, string([]byte{0, 0, 0, 1, id, 0}))
	}
	if len(b.notes) != maxNotes+1 || !strings.Contains(b.notes[0], "the registry has nothing at") || !strings.Contains(b.notes[maxNotes], "more schemas") {
		t.Errorf("%q", b.notes)
	}
}

func TestARegistryIsAskedAgainAfterAPause(t *testing.T) {
	b := newBench(t, map[string]sr.Schema{"/schemas/ids/1": {Schema: `"int"`}})
	b.client.failure = errDown
	b.client.retryAt = time.Now().Add(time.Hour)
	during := b.value(t, schemaOne+"\x02")
	b.client.retryAt = time.Time{}
	if after := b.value(t, schemaOne+"\x02"); during != "" || after != "1" {
		t.Errorf("%q, then %q", during, after)
	}
}
