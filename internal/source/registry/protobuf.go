package registry

import (
	"bytes"
	"context"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxDepth is the default of Java's and C++'s parsers.
const maxDepth = 100

// builtin has the common imports that serializers take for granted, and so do not register.
//
//go:embed builtin
var builtin embed.FS

// rootName stands for the schema that is being read, as distinct from its imports.
const rootName = "(the schema)"

func parseProtobuf(definition string, references []source) (schema, error) {
	sources := append(references, source{name: rootName, text: definition})
	return compileProtobuf(func(name string) (protocompile.SearchResult, error) {
		for _, s := range sources {
			if s.name == name {
				return registeredProtobuf(s), nil
			}
		}
		return protocompile.SearchResult{}, os.ErrNotExist
	})
}

// registeredProtobuf takes text, or the descriptor in base64 that some serializers register.
func registeredProtobuf(s source) protocompile.SearchResult {
	var descriptor descriptorpb.FileDescriptorProto
	encoded, err := base64.StdEncoding.DecodeString(s.text)
	if err != nil || proto.Unmarshal(encoded, &descriptor) != nil {
		return protocompile.SearchResult{Source: strings.NewReader(s.text)}
	}
	descriptor.Name = &s.name
	addJSONNames(descriptor.MessageType)
	return protocompile.SearchResult{Proto: &descriptor}
}

// addJSONNames supplies what Python's descriptors leave out. The compiler would
// take all missing names for the same one, and refuse the schema.
func addJSONNames(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		for _, field := range message.Field {
			if field.JsonName == nil {
				field.JsonName = field.Name
			}
		}
		addJSONNames(message.NestedType)
	}
}

// parseProtobufFile looks for imports in the folders of all the files, and in the folders above them.
func parseProtobufFile(file source, all []source) (schema, error) {
	var imports protocompile.SourceResolver
	for _, s := range append([]source{file}, all...) {
		folder, err := filepath.Abs(s.name)
		if err != nil {
			return nil, err
		}
		for folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
			imports.ImportPaths = append(imports.ImportPaths, folder)
		}
	}
	return compileProtobuf(func(name string) (protocompile.SearchResult, error) {
		if name == rootName {
			return protocompile.SearchResult{Source: strings.NewReader(file.text)}, nil
		}
		return imports.FindFileByPath(name)
	})
}

func compileProtobuf(find protocompile.ResolverFunc) (schema, error) {
	resolver := protocompile.CompositeResolver{protocompile.ResolverFunc(findBuiltin), find}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}
	compiled, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, err
	}
	types := compiled.AsResolver()
	return func(payload []byte) ([]byte, error) {
		descriptor, encoded, err := messageOf(compiled[0], payload)
		if err != nil {
			return nil, err
		}
		message := dynamicpb.NewMessage(descriptor)
		options := proto.UnmarshalOptions{Resolver: types, RecursionLimit: maxDepth}
		if err := options.Unmarshal(encoded, message); err != nil {
			return nil, fmt.Errorf("it is not a %s", descriptor.FullName())
		}
		converter := protobufConverter{types: types}
		value := converter.message(message)
		if converter.err != nil {
			return nil, converter.err
		}
		return marshal(value)
	}, nil
}

func findBuiltin(name string) (protocompile.SearchResult, error) {
	text, err := builtin.ReadFile("builtin/" + name)
	if err != nil {
		return protocompile.SearchResult{}, fmt.Errorf("the import %s was not found", name)
	}
	return protocompile.SearchResult{Source: bytes.NewReader(text)}, nil
}

// messageOf follows the indexes that say which of a file's messages a payload is.
func messageOf(file protoreflect.FileDescriptor, payload []byte) (message protoreflect.MessageDescriptor, rest []byte, err error) {
	indexes, rest, err := new(sr.ConfluentHeader).DecodeIndex(payload, maxDepth)
	if err != nil {
		return nil, nil, errors.New("it does not start with message indexes")
	}
	messages := file.Messages()
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() {
			return nil, nil, fmt.Errorf("the schema has no message at the indexes %v", indexes)
		}
		message = messages.Get(index)
		messages = message.Messages()
	}
	return message, rest, nil
}
