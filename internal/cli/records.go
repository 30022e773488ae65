package cli

import (
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

func init() { commands = append(commands, newRecordsCommand) }

func newRecordsCommand() *cobra.Command {
	var packets captureFlags
	var orphans int64
	var trace bool
	events := eventFlags{records: true, level: event.Debug.String(), only: func(e *event.Event) bool {
		if e.Outcome == event.OutcomeRequestMissed {
			orphans++
		}
		key := kmsg.Key(e.APIKey.Value)
		wanted := event.Record
		if trace {
			wanted = event.Trace
		}
		return e.Kind == wanted || e.Kind == event.Undecoded && e.APIKey.Known && (key == kmsg.Produce || key == kmsg.Fetch || key == kmsg.ShareFetch)
	}}
	cmd := &cobra.Command{
		Use:   "records FILE...",
		Short: "Print the records that were produced and fetched",
		Long: `Print the records that were produced and fetched in capture files, with who sent
them and where they landed. A batch that cannot be read is an undecoded event.

With --trace each record is printed once, with all that happened to it: sent,
acknowledged, fetched by each group and committed, and any retry, duplicate or abort.`,
		Example: `  kafkatap records --topic orders incident.pcap
  kafkatap records -Y 'key == "order-17"' incident.pcap
  kafkatap records --trace -Y 'key == "order-17"' incident.pcap
  kafkatap records --trace -Y 'steps.step == "resent"' incident.pcap
  kafkatap records -o json -Y 'direction == "produce" && error != nil' incident.pcap`,
		Args: needsFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if trace {
				if err := events.trace(); err != nil {
					return err
				}
			}
			err := events.printFiles(cmd, &packets, paths)
			if err == nil && orphans > 0 {
				say(cmd.ErrOrStderr(), text.Counted(orphans, "response")+" came without a request, so any records there could not be read")
			}
			return err
		},
	}
	events.addCommon(cmd)
	packets.add(cmd)
	cmd.Flags().BoolVar(&trace, "trace", false, "follow each matching record from its producer to each group's commit")
	return cmd
}
