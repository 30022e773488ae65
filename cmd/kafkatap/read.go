package main

import "github.com/spf13/cobra"

func init() { commands = append(commands, newReadCommand) }

func newReadCommand() *cobra.Command {
	var events eventFlags
	var packets captureFlags
	cmd := &cobra.Command{
		Use:   "read FILE...",
		Short: "Print the events in capture files",
		Long: `Print the events in pcap and pcapng files, which may be compressed with gzip or
zstd. Several files are merged by time, and - is standard input.`,
		Example: `  kafkatap read incident.pcap
  kafkatap read -v -o json incident.pcap > events.json
  kafkatap read --keylog secrets.log tls.pcap
  ssh app-1 tcpdump -U -w - port 9092 | kafkatap read -`,
		Args: needsFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			w, err := events.watch(cmd, waits)
			if err != nil {
				return err
			}
			stats, err := packets.readFiles(w.ctx, cmd, paths, w.Pipeline)
			return w.finish(&stats, err)
		},
	}
	events.add(cmd)
	packets.add(cmd)
	return cmd
}
