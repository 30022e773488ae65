package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/internal/output/printer"
	"kafkatap/internal/source/eventlog"
	"kafkatap/internal/text"
)

// inspect tells captures from saved events.
func inspect(cmd *cobra.Command, paths []string) (*eventlog.Inputs, error) {
	inputs, err := eventlog.Inspect(cmd.Context(), paths, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"port", "host", "keylog", "metadata", "name"} {
		if inputs.AreEvents && cmd.Flags().Changed(name) {
			say(cmd.ErrOrStderr(), "--"+name+" is for captures, and does nothing to saved events")
		}
	}
	return inputs, nil
}

// readSaved sends saved events to out, and ends it.
func readSaved(ctx context.Context, cmd *cobra.Command, inputs *eventlog.Inputs, out event.Consumer, idle func()) (eventlog.Stats, error) {
	defer out.End()
	return inputs.Read(ctx, out, eventlog.Options{Note: func(note string) { say(cmd.ErrOrStderr(), note) }, Idle: idle})
}

func savedCounts(stats eventlog.Stats) string {
	line := text.Counted(stats.Events, "saved event")
	if stats.BadLines > 0 {
		line += "; skipped " + text.Counted(stats.BadLines, "bad line")
	}
	if stats.Interrupted {
		line += "; reading was interrupted"
	}
	return line + "."
}

// printSaved prints saved events as they are: their findings are among them.
func (f *eventFlags) printSaved(cmd *cobra.Command, inputs *eventlog.Inputs) error {
	printing, err := f.printing(cmd)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	printing.Failed = func(error) { cancel() }
	printer := printer.NewPrinter(cmd.OutOrStdout(), printing)
	stats, err := readSaved(ctx, cmd, inputs, f.selection.outputs(printer), printer.Flush)
	if failure := printer.Err(); failure != nil {
		return fmt.Errorf("cannot write events: %w", failure)
	}
	if err == nil {
		f.selection.sayNotes(cmd.ErrOrStderr())
		say(cmd.ErrOrStderr(), savedCounts(stats))
	}
	return err
}
