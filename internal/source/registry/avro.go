package registry

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/twmb/avro"

	"kafkatap/internal/text"
)

// anyName accepts every name: the schema has been written with, so it is too late to object.
func anyName() avro.SchemaOpt { return avro.WithLaxNames(func(string) error { return nil }) }

// parseAvro takes the references in an order in which each follows those that it needs.
func parseAvro(definition string, references []source) (schema, error) {
	var cache avro.SchemaCache
	for _, reference := range references {
		if _, err := cache.Parse(reference.text, anyName()); err != nil {
			return nil, fmt.Errorf("%s: %w", reference.name, err)
		}
	}
	parsed, err := cache.Parse(definition, anyName())
	if err != nil {
		return nil, err
	}
	return avroSchema(parsed), nil
}

// parseAvroFile takes in other files, in any order, until the types that it names are defined.
func parseAvroFile(definition string, others []source) (schema, error) {
	var cache avro.SchemaCache
	// Other versions of the same type would collide with it.
	others = slices.DeleteFunc(others, func(other source) bool { return avroNameOf(other.text) == avroNameOf(definition) })
	for {
		parsed, err := cache.Parse(definition, anyName())
		if err == nil {
			return avroSchema(parsed), nil
		}
		added := slices.IndexFunc(others, func(other source) bool {
			_, err := cache.Parse(other.text, anyName())
			return err == nil
		})
		if added < 0 {
			return nil, fmt.Errorf("%w; a type from another file needs a --schema of its own", err)
		}
		others = slices.Delete(others, added, added+1)
	}
}

// avroNameOf returns the definition itself for a schema without a name.
func avroNameOf(definition string) string {
	var top struct{ Namespace, Name string }
	if json.Unmarshal([]byte(definition), &top) != nil || top.Name == "" {
		return definition
	}
	return top.Namespace + "." + top.Name
}

func avroSchema(parsed *avro.Schema) schema {
	root := parsed.Root()
	if root.Type == "bytes" && root.LogicalType == "" {
		// The serializers write such a value as it is, without Avro's length.
		return func(payload []byte) ([]byte, error) { return marshal(payload) }
	}
	return func(payload []byte) ([]byte, error) {
		var value any
		rest, err := parsed.Decode(payload, &value)
		if err != nil {
			return nil, err
		}
		if len(rest) > 0 {
			return nil, fmt.Errorf("it has %s too many", text.Counted(len(rest), "byte"))
		}
		return marshal(avroValue(value))
	}
}

// avroValue spells logical types as people read them. Avro's own JSON would give a decimal as bytes.
func avroValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = avroValue(member)
		}
	case []any:
		for i, item := range v {
			v[i] = avroValue(item)
		}
	case float32:
		return floatValue(float64(v), 32)
	case float64:
		return floatValue(v, 64)
	case *big.Rat:
		decimals, _ := v.FloatPrec()
		return json.Number(v.FloatString(decimals))
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case time.Duration:
		return time.Time{}.Add(v).Format("15:04:05.999999")
	case [16]byte:
		return formatUUID(v[:])
	case avro.Duration:
		return map[string]uint32{"months": v.Months, "days": v.Days, "milliseconds": v.Milliseconds}
	}
	return value
}
