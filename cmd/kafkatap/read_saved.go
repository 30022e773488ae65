package main

import (
	"context"

	"github.com/spf13/cobra"

	"kafkatap/internal/event"
	"kafkatap/internal/saved"
	"kafkatap/internal/wording"
)

// inspect tells captures from saved events. Afterwards, read the paths that it
// returns, since it may have made a pipe the command's standard input.
func inspect(cmd *cobra.Command, paths []string) (*saved.Inputs, error) {
	inputs, err := saved.Inspect(cmd.Context(), paths, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	cmd.SetIn(inputs.Stdin)
	for _, name := range []string{"port", "host", "keylog", "metadata", "name"} {
		if inputs.AreEvents && cmd.Flags().Changed(name) {
			say(cmd.ErrOrStderr(), "--"+name+" is for captures, and does nothing to saved events")
		}
	}
	return inputs, nil
}

// readSaved sends saved events to out, and ends it.
func readSaved(ctx context.Context, cmd *cobra.Command, inputs *saved.Inputs, out event.Consumer, idle func()) (saved.Stats, error) {
	defer out.End()
	return inputs.Read(ctx, out, saved.Options{Note: func(note string) { say(cmd.ErrOrStderr(), note) }, Idle: idle})
}

func savedCounts(stats saved.Stats) string {
	line := wording.Counted(stats.Events, "saved event")
	if stats.BadLines > 0 {
		line += "; skipped " + wording.Counted(stats.BadLines, "bad line")
	}
	if stats.Interrupted {
		line += "; reading was interrupted"
	}
	return line + "."
}
