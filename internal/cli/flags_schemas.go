package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/internal/clientconfig"
	"kafkatap/internal/source/registry"
)

const schemasNeedRecords = "--schema-registry and --schema do nothing without --records"

// schemaFlags say where the schemas of records come from.
type schemaFlags struct {
	url, config string
	files       []string
}

func (f *schemaFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "schema-registry", "", "show records as JSON, with schemas from the registry at this `URL`")
	flags.StringVar(&f.config, "schema-registry-config", "", "the registry's login and TLS settings, as a properties `FILE`")
	flags.StringArrayVar(&f.files, "schema", nil, "show records as JSON, with this .avsc, .proto or .json `FILE`, or ID=FILE; may be repeated")
}

func (f *schemaFlags) given() bool { return f.url != "" || len(f.files) > 0 }

// decoder returns the stage that adds decoded keys and values to records, or nil without schemas.
func (f *schemaFlags) decoder(cmd *cobra.Command) (event.Consumer, error) {
	if f.config != "" && f.url == "" {
		return nil, usageErrorf("--schema-registry-config needs --schema-registry URL")
	}
	if !f.given() {
		return nil, nil
	}
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	options := registry.Options{Client: client, Note: func(note string) { say(cmd.ErrOrStderr(), note) }}
	for _, file := range f.files {
		options.Files = append(options.Files, parseSchemaFile(file))
	}
	decoder, err := registry.NewDecoder(options)
	if err != nil {
		return nil, err
	}
	return event.Func(func(e *event.Event) { decoder.Decode(cmd.Context(), e) }), nil
}

func (f *schemaFlags) client() (client *registry.Client, err error) {
	if f.url == "" {
		return nil, nil
	}
	login := &clientconfig.Registry{}
	if f.config != "" {
		login, err = clientconfig.LoadRegistry(f.config)
		if err != nil {
			return nil, err
		}
	}
	client, err = registry.NewClient(f.url, login)
	if err != nil {
		return nil, usageErrorf("--schema-registry: %w", err)
	}
	return client, nil
}

func parseSchemaFile(given string) registry.File {
	number, path, hasID := strings.Cut(given, "=")
	id, err := strconv.ParseInt(number, 10, 32)
	if !hasID || err != nil {
		return registry.File{Path: given}
	}
	return registry.File{ID: event.Some(int32(id)), Path: path}
}
