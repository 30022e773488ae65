package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap/internal/event"
	"kafkatap/internal/output"
	"kafkatap/internal/saved"
)

func init() { commands = append(commands, newReadCommand) }

func newReadCommand() *cobra.Command {
	var events eventFlags
	var packets captureFlags
	cmd := &cobra.Command{
		Use:   "read FILE...",
		Short: "Print the events in capture files",
		Long: `Print the events in pcap and pcapng files, which may be compressed with gzip or
zstd. Several files are merged by time, and - is standard input. Events that
-o json wrote can be read too, to filter or merge them.`,
		Example: `  kafkatap read incident.pcap
  kafkatap read -v -o json incident.pcap > events.json
  kafkatap read -V -Y 'api == "Produce" && latency_ms > 100' incident.pcap
  kafkatap read --keylog secrets.log tls.pcap
  ssh app-1 tcpdump -U -w - port 9092 | kafkatap read -`,
		Args: needsFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			inputs, err := inspect(cmd, paths)
			if err != nil {
				return err
			} else if inputs.AreEvents {
				return events.printSaved(cmd, inputs)
			}
			w, err := events.watch(cmd, waits)
			if err != nil {
				return err
			}
			stats, err := packets.readFiles(w.ctx, cmd, inputs.Paths, w.Pipeline)
			return w.finish(&stats, err)
		},
	}
	events.add(cmd)
	packets.add(cmd)
	return cmd
}

// printSaved prints saved events as they are: their findings are among them.
func (f *eventFlags) printSaved(cmd *cobra.Command, inputs *saved.Inputs) error {
	printing, err := f.printing(cmd)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	printing.Failed = func(error) { cancel() }
	printer := output.NewPrinter(cmd.OutOrStdout(), printing)
	stats, err := readSaved(ctx, cmd, inputs, event.Tee{event.Func(f.selection.judge), printer}, printer.Flush)
	if failure := printer.Err(); failure != nil {
		return fmt.Errorf("cannot write events: %w", failure)
	}
	if err == nil {
		f.selection.sayNotes(cmd.ErrOrStderr())
		say(cmd.ErrOrStderr(), savedCounts(stats))
	}
	return err
}
