package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap/internal/output/report"
	"kafkatap/internal/output/versions"
	"kafkatap/internal/source/probe"
)

type versionsFlags struct {
	sourceFlags
	format string
}

func init() { commands = append(commands, newVersionsCommand) }

func newVersionsCommand() *cobra.Command {
	f := versionsFlags{format: "text"}
	cmd := &cobra.Command{
		Use:   "versions {FILE... | -b HOST:PORT}",
		Short: "List the API versions that each broker offers and each client uses",
		Long: `List the API versions that each broker offers, as kafka-broker-api-versions does.
From captures or saved events it adds where brokers differ, which versions each
client really uses, and which clients Kafka 4 would refuse.`,
		Example: `  kafkatap versions -b broker-1:9092
  kafkatap versions before-upgrade.pcap`,
		RunE: f.run,
	}
	f.add(cmd)
	addChoice(cmd, &f.format, "output", "o", "how to print the versions", "text", "json")
	return cmd
}

func (f *versionsFlags) run(cmd *cobra.Command, paths []string) error {
	from, err := f.open(cmd, paths)
	if err != nil {
		return err
	}
	collector := versions.New(int(f.decoding.maxClients))
	if err := from.feed(collector, probe.Versions); err != nil {
		return err
	}
	for _, problem := range from.problems {
		collector.Unreachable(problem.BrokerID, problem.Message)
	}
	table := collector.Table(from.kind == report.Cluster)
	write := table.WriteText
	if f.format == "json" {
		write = table.WriteJSON
	}
	if err := write(cmd.OutOrStdout()); err != nil {
		return fmt.Errorf("cannot write the versions: %w", err)
	}
	for _, note := range table.Notes {
		say(cmd.ErrOrStderr(), note)
	}
	return from.finish()
}
