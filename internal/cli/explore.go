package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/internal/output/explore"
)

// exploredClients bounds the overview's table of clients, all of which the
// server builds and the browser loads at each visit.
const exploredClients = 5000

type exploreFlags struct {
	sourceFlags
	port    portNumber
	records bool
	schemas schemaFlags
}

func init() { commands = append(commands, newExploreCommand) }

func newExploreCommand() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore FILE...",
		Short: "Click from findings to exchanges and their bytes, in a browser",
		Long: `Serve a page on 127.0.0.1 that leads from findings to exchanges, and from their
fields to their bytes. It prints the page's address, and serves until Ctrl-C.
The files are captures, or events that -o json wrote.`,
		Example: `  kafkatap explore incident.pcap
  kafkatap explore --records --keylog secrets.log tls.pcap`,
		Args: needsFiles,
		RunE: f.run,
	}
	f.decoding.add(cmd)
	f.packets.add(cmd)
	addExplorePort(cmd.Flags(), &f.port)
	cmd.Flags().BoolVar(&f.records, "records", false, "also show each record, with its key and value")
	f.schemas.add(cmd)
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command, paths []string) error {
	if f.schemas.given() && !f.records {
		say(cmd.ErrOrStderr(), schemasNeedRecords)
	}
	decoder, err := f.schemas.decoder(cmd)
	if err != nil {
		return err
	}
	from, err := f.open(cmd, paths)
	if err != nil {
		return err
	}
	options := explore.Options{Records: f.records, Report: f.decoding.reportOptions(), Command: commandLine(cmd, "read"), Paths: paths}
	options.Report.Source = from.kind
	options.Report.MaxClients = cmp.Or(options.Report.MaxClients, exploredClients)
	explorer, server, err := startExplorer(options, f.port)
	if err != nil {
		return err
	}
	defer explorer.Close()
	defer server.Close()
	fmt.Fprintln(cmd.OutOrStdout(), server.URL)

	from.withRecords = f.records
	from.progress = explorer.Progress
	var stages event.Consumer = explorer
	if decoder != nil {
		stages = teeWithFrames(decoder, explorer)
	}
	if err := from.feed(stages, nil); err != nil {
		return err
	}
	explorer.Finish(from.describe)
	// What was read before a problem is still worth exploring.
	for _, err := range []error{from.finish(), explorer.Err()} {
		if err != nil {
			say(cmd.ErrOrStderr(), "the page shows only a part of the input: "+err.Error())
		}
	}
	if cmd.Context().Err() == nil {
		say(cmd.ErrOrStderr(), "open the address above in a browser; Ctrl-C stops")
	}
	<-cmd.Context().Done()
	return nil
}
