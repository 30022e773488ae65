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
	events := eventFlags{records: true, level: event.Debug.String(), only: func(e *event.Event) bool {
		if e.Outcome == event.OutcomeRequestMissed {
			orphans++
		}
		key := kmsg.Key(e.APIKey.Value)
		return e.Kind == event.Record || e.Kind == event.Undecoded && e.APIKey.Known && (key == kmsg.Produce || key == kmsg.Fetch || key == kmsg.ShareFetch)
	}}
	cmd := &cobra.Command{
		Use:   "records FILE...",
		Short: "Print the records that were produced and fetched",
		Long: `Print the records that were produced and fetched in capture files, with who sent
them and where they landed. A batch that cannot be read is an undecoded event.`,
		Example: `  kafkatap records --topic orders incident.pcap
  kafkatap records -Y 'key == "order-17"' incident.pcap
  kafkatap records -o json -Y 'direction == "produce" && error != nil' incident.pcap`,
		Args: needsFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			err := events.printFiles(cmd, &packets, paths)
			if err == nil && orphans > 0 {
				say(cmd.ErrOrStderr(), text.Counted(orphans, "response")+" came without a request, so any records there could not be read")
			}
			return err
		},
	}
	events.addCommon(cmd)
	packets.add(cmd)
	return cmd
}
