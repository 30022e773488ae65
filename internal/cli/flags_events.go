package cli

import (
	"github.com/spf13/cobra"

	"kafkatap"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka/records"
	"kafkatap/internal/output/printer"
)

// eventFlags are for the commands that print events.
type eventFlags struct {
	decodeFlags
	filters                       filterFlags
	schemas                       schemaFlags
	format, level                 string
	verbose, bodies, hex, records bool
	maxDecompressed               byteSize
	// only narrows a command to some events, whatever the flags say.
	only func(*event.Event) bool
	// selection is set by printing.
	selection *selection
}

const maxDecompressedUsage = "largest batch of records to decompress"

func (f *eventFlags) add(cmd *cobra.Command) {
	f.addCommon(cmd)
	f.level = event.Info.String()
	addChoice(cmd, &f.level, "level", "", "lowest level to print, which a filter lowers to debug; above debug, floods are folded", "debug", "info", "warn", "error")
	flags := cmd.Flags()
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print every event, each exchange too (--level debug)")
	flags.BoolVarP(&f.bodies, "bodies", "V", false, "like -v, with request and response bodies")
	flags.BoolVarP(&f.hex, "hex", "x", false, "like -v, with a dump of each frame; secrets are blanked, and records too without --records")
	flags.BoolVar(&f.records, "records", false, "also print each record, with its key and value")
}

// addCommon adds the flags that do not choose how much is printed.
func (f *eventFlags) addCommon(cmd *cobra.Command) {
	f.decodeFlags.add(cmd)
	f.filters.add(cmd)
	f.schemas.add(cmd)
	f.format = "text"
	f.maxDecompressed = records.DefaultMaxBytes
	addChoice(cmd, &f.format, "output", "o", "how to print events", "text", "json")
	cmd.Flags().Var(&f.maxDecompressed, "max-decompressed", maxDecompressedUsage)
}

// printing's Filter needs every event to pass through f.selection.evaluate first.
func (f *eventFlags) printing(cmd *cobra.Command) (options printer.Options, err error) {
	if f.selection == nil {
		if f.selection, err = f.filters.compile(); err != nil {
			return options, err
		}
		f.selection.only = f.only
	}
	if f.selection.decoder == nil {
		f.selection.decoder, err = f.schemas.decoder(cmd)
		if err != nil {
			return options, err
		}
	}
	options.JSON = f.format == "json"
	options.Colour = wantsColour(cmd.OutOrStdout())
	options.Filter = f.selection.accepts
	everything := f.verbose || f.bodies || f.hex
	levelGiven := cmd.Flags().Changed("level")
	if everything && levelGiven && f.level != event.Debug.String() {
		say(cmd.ErrOrStderr(), "-v, -V and -x print every event, whatever --level says; to narrow them, add -Y 'level >= \""+f.level+"\"'")
	}
	if everything || f.filters.hasCondition() && !levelGiven {
		return options, nil
	}
	return options, options.Level.UnmarshalText([]byte(f.level))
}

// tapOptions says what to draw from the traffic, for the outputs and the filter.
func (f *eventFlags) tapOptions() (kafkatap.Options, error) {
	options := f.options()
	s := f.selection
	switch {
	case !f.records && s.Names("key", "value", "headers", "direction", "schema_id", "decoded_key", "decoded_value"):
		return options, usageErrorf("--filter names a field of records: add --records, or use 'kafkatap records'")
	case !f.schemas.given() && s.namesAnywhere("decoded_key", "decoded_value"):
		return options, usageErrorf("--filter names a decoded key or value: add --schema-registry or --schema")
	case s.Names("steps"):
		return options, usageErrorf("--filter names the steps of a trace: use 'kafkatap records --trace'")
	case !f.hex && s.Names("request_hex", "response_hex"):
		return options, usageErrorf("--filter names a frame's hex: add -x")
	}
	s.hidesBodies = !f.bodies && s.Names("request", "response")
	options.Bodies = f.bodies || s.hidesBodies
	options.Frames = f.hex
	options.Records = f.records
	options.MaxDecompressedBytes = int(f.maxDecompressed)
	return options, nil
}
