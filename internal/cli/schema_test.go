package cli

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"kafkatap/decode/event"
)

// eventSchema is generated from the types. The published one is open to what
// later releases add, and the strict one is not.
func eventSchema(strict bool) *jsonschema.Schema {
	reflector := &jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: !strict}
	reflector.Mapper = func(t reflect.Type) *jsonschema.Schema {
		switch t {
		case reflect.TypeFor[event.Level]():
			return &jsonschema.Schema{Type: "string", Enum: []any{"debug", "info", "warn", "error"}}
		case reflect.TypeFor[event.Kind]():
			kinds := &jsonschema.Schema{Type: "string"}
			for _, kind := range event.Kinds {
				kinds.Examples = append(kinds.Examples, kind)
			}
			if strict {
				kinds.Enum = kinds.Examples
			}
			return kinds
		case reflect.TypeFor[event.Body]():
			return &jsonschema.Schema{Type: "object"}
		case reflect.TypeFor[event.Lists]():
			return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "integer"}}}
		}
		if strings.HasPrefix(t.Name(), "Opt[") {
			return &jsonschema.Schema{Type: reflector.ReflectFromType(t.Field(0).Type).Type}
		}
		return nil
	}
	schema := reflector.Reflect(&event.Event{})
	for _, name := range []string{"decoded_key", "decoded_value"} {
		schema.Properties.Set(name, &jsonschema.Schema{Description: "Any JSON value"})
	}
	// A pasted frame has no time.
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "ts" })
	schema.Title, schema.Description = "kafkatap event", "One line of -o json. events.md says what the fields mean."
	return schema
}

var strictSchema = sync.OnceValues(func() (*validator.Schema, error) {
	text, err := json.Marshal(eventSchema(true))
	if err != nil {
		return nil, err
	}
	document, err := validator.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := validator.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("event.json", document); err != nil {
		return nil, err
	}
	return compiler.Compile("event.json")
})

func validateEvent(line string) error {
	schema, err := strictSchema()
	if err != nil {
		return err
	}
	instance, err := validator.UnmarshalJSON(strings.NewReader(line))
	if err != nil {
		return err
	}
	return schema.Validate(instance)
}

func TestSchemaIsCurrent(t *testing.T) {
	text, err := json.MarshalIndent(eventSchema(false), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden(t, "../../docs/events.schema.json", string(text)+"\n")
}

func TestSchemaRefusesWhatIsWrong(t *testing.T) {
	const start = `{"ts":"2026-01-02T03:04:05.000000006Z","level":"info","event":"gap","msg":"m"`
	if err := validateEvent(start + "}"); err != nil {
		t.Error(err)
	}
	for _, line := range []string{start + `,"partition":"0"}`, start + `,"unheard_of":1}`, start + `,"members":[{}]}`, `{"level":"info"}`} {
		if validateEvent(line) == nil {
			t.Errorf("%s passes", line)
		}
	}
}

func TestRecordsAndDumpsFitTheSchema(t *testing.T) {
	events := parseEvents(t, readRecording(t, "transactions", "--records", "-x", "-o", "json").stdout)
	if !slices.ContainsFunc(events, func(e *event.Event) bool { return e.Headers != nil }) || !slices.ContainsFunc(events, func(e *event.Event) bool { return e.RequestHex != "" }) {
		t.Error("no record with headers, or no dump")
	}
}

func TestEventsAreDocumented(t *testing.T) {
	manual := repositoryFile(t, "docs/events.md") + repositoryFile(t, "docs/findings.md") + repositoryFile(t, "docs/records.md") + repositoryFile(t, "docs/zookeeper.md")
	names := []string{}
	for name := range eventSchema(false).Properties.KeysFromOldest() {
		names = append(names, name)
	}
	for _, kind := range event.Kinds {
		names = append(names, string(kind))
	}
	for _, name := range names {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the docs do not mention %s", name)
		}
	}
}
