package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/capfile"
	"kafkatap/internal/kafka/records"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/output/filter"
	"kafkatap/internal/output/printer"
	"kafkatap/internal/source/hexdump"
)

type pasteFlags struct {
	format, api     string
	version         int16
	hex, records    bool
	maxDecompressed byteSize
}

func init() { commands = append(commands, newDecodeCommand) }

func newDecodeCommand() *cobra.Command {
	f := pasteFlags{format: "text", maxDecompressed: records.DefaultMaxBytes}
	cmd := &cobra.Command{
		Use:   "decode [HEX... | FILE...]",
		Short: "Decode frames pasted as hex, or given raw",
		Long: `Decode frames from the arguments, from files or from standard input: hex with or
without comments, a hex dump, an array or a string of bytes as a program prints
it, base64, or the bytes themselves. The length prefix may be missing. A response
needs its request before it, or --api. ZooKeeper's frames are decoded too.`,
		Example: `  kafkatap decode 0000000d00120000000000010003617070
  kafkatap decode < pasted.txt
  kafkatap decode --api Heartbeat --api-version 1 '[0, 0, 0, 7, 0, 0, 0, 0, 0, 27]'`,
		RunE: f.run,
	}
	addChoice(cmd, &f.format, "output", "o", "how to print frames", "text", "json")
	flags := cmd.Flags()
	flags.StringVar(&f.api, "api", "", "the `NAME` or key of the API that a lone response belongs to")
	flags.Int16Var(&f.version, "api-version", 0, "the version `N` of that response (default: the newest that fits)")
	flags.BoolVarP(&f.hex, "hex", "x", false, "also dump each frame, with secrets blanked")
	flags.BoolVar(&f.records, "records", false, "also print the records in the frames")
	flags.Var(&f.maxDecompressed, "max-decompressed", maxDecompressedUsage)
	completeAPIs(cmd)
	return cmd
}

func (f *pasteFlags) hint(cmd *cobra.Command) (hint hexdump.Hint, err error) {
	if cmd.Flags().Changed("api-version") {
		hint.Version = event.Natural(f.version)
		if f.api == "" || f.version < 0 {
			return hint, usageErrorf("--api-version takes a version from 0 up, and needs --api")
		}
	}
	if f.api != "" {
		key, err := filter.ParseAPI(f.api)
		if err != nil {
			return hint, usageErrorf("--api: %w", err)
		}
		hint.Key = event.Some(key)
	}
	return hint, nil
}

func (f *pasteFlags) run(cmd *cobra.Command, args []string) error {
	hint, err := f.hint(cmd)
	if err != nil {
		return err
	}
	pieces, err := readPastes(cmd, args)
	if err != nil {
		return err
	}
	printer := printer.NewPrinter(cmd.OutOrStdout(), printer.Options{JSON: f.format == "json", Colour: wantsColour(cmd.OutOrStdout())})
	options := track.Options{Bodies: true, Frames: f.hex}
	if f.records {
		options.Records = &records.Reader{MaxBytes: int(f.maxDecompressed)}
	}
	if notices := hexdump.ZooKeeper(pieces); notices != nil && f.api == "" {
		return printZooKeeper(printer, notices, options)
	}
	exchanges, notes, err := hexdump.Exchanges(pieces, hint)
	var current *decode.Exchange
	stages := pipeline.NewInline(event.Func(func(e *event.Event) {
		if e.Kind == event.Exchange || e.Kind == event.Undecoded || e.Kind == event.Record {
			printer.Event(withBeginning(withoutConnection(*e), current))
		}
	}), pipeline.Options{Track: options, FactsOnly: true})
	for _, current = range exchanges {
		stages.Exchange(current)
	}
	printer.End()
	for _, note := range notes {
		say(cmd.ErrOrStderr(), note)
	}
	return cmp.Or(printer.Err(), err)
}

func printZooKeeper(out *printer.Printer, notices []*decode.Notice, options track.Options) error {
	stages := pipeline.NewInline(event.Func(func(e *event.Event) {
		if e.Kind == event.ZooKeeperExchange || e.Kind == event.Undecoded {
			out.Event(withoutConnection(*e))
		}
	}), pipeline.Options{Track: options, FactsOnly: true})
	for _, n := range notices {
		stages.Notice(n)
	}
	stages.Close()
	out.End()
	return out.Err()
}

// withoutConnection drops what a paste cannot tell.
func withoutConnection(e event.Event) *event.Event {
	e.Origin = event.Origin{ClientID: e.ClientID}
	e.LatencyMillis = event.Opt[float64]{}
	e.DurationMillis = event.Opt[float64]{}
	if e.Outcome == event.OutcomeUnanswered || e.RequestBytes == 0 {
		e.Outcome = ""
	}
	switch e.Kind {
	case event.Undecoded:
		e.Msg = e.Reason
	case event.ZooKeeperExchange:
		e.Level = event.Debug
		e.Msg = strings.Join(strings.Fields("ZooKeeper "+cmp.Or(e.Op, "reply")+" "+e.Path), " ")
		if e.Xid.Known {
			e.Msg += fmt.Sprintf(", xid %d", e.Xid.Value)
		}
		if e.Zxid.Known {
			e.Msg += fmt.Sprintf(", zxid %d", e.Zxid.Value)
		}
		if e.Error != "" {
			e.Msg += ": " + e.Error
		}
	case event.Exchange:
		e.Msg = fmt.Sprintf("%s v%d, correlation id %d", e.API, e.APIVersion.Value, e.CorrelationID.Value)
		if e.ClientID != "" {
			e.Msg += ", from " + e.ClientID
		}
	}
	return &e
}

// withBeginning adds what a malformed frame held before its fault.
func withBeginning(e *event.Event, x *decode.Exchange) *event.Event {
	if !e.FrameOffset.Known {
		return e
	}
	b := wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion)
	shown := &e.Request
	if _, err := b.Check(); err == nil || x.Request.Partial {
		b = wire.ResponseBody(x.Response.Raw, x.Response.HeaderSize, x.APIKey, x.APIVersion)
		shown = &e.Response
	}
	if view, ok := render.Beginning(b); ok {
		shown.View = view
	}
	return e
}

func readPastes(cmd *cobra.Command, args []string) (pieces [][]byte, err error) {
	if len(args) == 0 {
		args = []string{"-"}
		if cmd.InOrStdin() == os.Stdin && isTerminal(os.Stdin) {
			say(cmd.ErrOrStderr(), "paste the frames, then press Ctrl-D")
		}
	}
	if _, statErr := os.Stat(args[0]); statErr != nil && args[0] != "-" {
		if pieces, err = parsePaste(cmd, []byte(strings.Join(args, " "))); err != nil {
			return nil, fmt.Errorf("the argument names no file, and %w", err)
		}
		return pieces, nil
	}
	for _, path := range args {
		more, err := readPaste(cmd, path)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, more...)
	}
	return pieces, nil
}

func readPaste(cmd *cobra.Command, path string) ([][]byte, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	input, err := io.ReadAll(io.LimitReader(in, hexdump.MaxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case capfile.IsCapture(input):
		return nil, errors.New("the input is a capture: use 'kafkatap read -V'")
	case len(input) > hexdump.MaxBytes:
		return nil, errors.New("the input is over 64 MiB: give decode fewer frames")
	}
	return parsePaste(cmd, input)
}

func parsePaste(cmd *cobra.Command, input []byte) ([][]byte, error) {
	paste, err := hexdump.Parse(input)
	if err == nil && paste.Shortened {
		say(cmd.ErrOrStderr(), `the paste leaves out bytes at its "...", so a frame may seem malformed: print all of it as hex`)
	}
	return paste.Pieces, err
}
