package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kafkatap/decode/event"
)

// File is a schema on disk. Without an id it is tried on every payload that no other schema claims.
type File struct {
	ID   event.Opt[int32]
	Path string
}

type files struct {
	byID    map[schemaID]schema
	unbound []unboundFile
}

type unboundFile struct {
	path   string
	schema schema
}

func loadFiles(given []File) (*files, error) {
	var sources []source
	for _, file := range given {
		text, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the schema: %w", err)
		}
		sources = append(sources, source{name: file.Path, text: strings.TrimPrefix(string(text), "\ufeff")})
	}
	f := &files{byID: map[schemaID]schema{}}
	for i, file := range given {
		parsed, err := parseFile(sources[i], sources)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		id := schemaID{number: file.ID.Value}
		switch {
		case !file.ID.Known:
			f.unbound = append(f.unbound, unboundFile{path: file.Path, schema: parsed})
		case f.byID[id] != nil:
			return nil, fmt.Errorf("%s: another file is given for schema %s too", file.Path, id)
		default:
			f.byID[id] = parsed
		}
	}
	return f, nil
}

func parseFile(file source, all []source) (schema, error) {
	switch filepath.Ext(file.name) {
	case ".avsc":
		others := slices.DeleteFunc(slices.Clone(all), func(s source) bool { return filepath.Ext(s.name) != ".avsc" })
		return parseAvroFile(file.text, others)
	case ".proto":
		return parseProtobufFile(file, all)
	case ".json":
		return parseJSONFile(file.text)
	}
	return nil, errors.New("name a schema's file .avsc for Avro, .proto for Protobuf, or .json for JSON Schema")
}

func parseJSONFile(text string) (schema, error) {
	var top struct{ Fields json.RawMessage }
	if err := json.Unmarshal([]byte(text), &top); err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	if top.Fields != nil {
		return nil, errors.New("it looks like Avro: name it .avsc")
	}
	return compactJSON, nil
}

// guess decodes a payload with the files that have no id, if those that fit agree.
func (f *files) guess(payload []byte) ([]byte, error) {
	var text []byte
	var fitting string
	for _, file := range f.unbound {
		decoded, err := apply(file.schema, payload)
		if err != nil {
			continue
		}
		if text != nil && !bytes.Equal(text, decoded) {
			return nil, fmt.Errorf("both %s and %s fit it: say which with --schema ID=FILE", fitting, file.path)
		}
		text = decoded
		fitting = file.path
	}
	if text == nil {
		return nil, errors.New("no --schema fits it")
	}
	return text, nil
}
