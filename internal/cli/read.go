package cli

import "github.com/spf13/cobra"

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
		RunE: func(cmd *cobra.Command, paths []string) error { return events.printFiles(cmd, &packets, paths) },
	}
	events.add(cmd)
	packets.add(cmd)
	return cmd
}

// printFiles prints the events in captures, or saved events.
func (f *eventFlags) printFiles(cmd *cobra.Command, packets *captureFlags, paths []string) error {
	inputs, err := inspect(cmd, paths)
	if err != nil {
		return err
	}
	if inputs.AreEvents {
		return f.printSaved(cmd, inputs)
	}
	options, err := packets.options()
	if err != nil {
		return err
	}
	w, err := f.watch(cmd, waits)
	if err != nil {
		return err
	}
	packets.addFiles(&w.options)
	stats, err := readCaptures(w.ctx, cmd, w.tap(), inputs, options)
	return w.finish(&stats, err)
}
