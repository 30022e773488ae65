package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"kafkatap/internal/event"
	"kafkatap/internal/output"
)

// eventFlags are for the commands that print events.
type eventFlags struct {
	decodeFlags
	format, level   string
	verbose, bodies bool
}

func (f *eventFlags) add(cmd *cobra.Command) {
	f.decodeFlags.add(cmd)
	f.format, f.level = "text", event.Info.String()
	addChoice(cmd, &f.format, "output", "o", "how to print events", "text", "json")
	addChoice(cmd, &f.level, "level", "", "lowest level to print; above debug, floods are folded", "debug", "info", "warn", "error")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "print every event, each exchange too (--level debug)")
	cmd.Flags().BoolVarP(&f.bodies, "bodies", "V", false, "like -v, with request and response bodies")
}

func (f *eventFlags) printing(cmd *cobra.Command) (options output.Options, err error) {
	options.JSON, options.Colour = f.format == "json", wantsColour(cmd.OutOrStdout())
	if f.verbose || f.bodies {
		return options, nil
	}
	return options, options.Level.UnmarshalText([]byte(f.level))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func wantsColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
