package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
)

func init() { commands = append(commands, newFindingsCommand) }

func newFindingsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "findings",
		Short: "List the kinds of finding, and what raises each",
		Long: `List the kinds of finding, and what raises each.

The level is the least that a finding has: harm raises it. A kind that explains
can be the cause of an impact. --disable KIND switches one off in other commands.`,
		Example: "  kafkatap findings",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			rows := "KIND\tLEVEL\tEXPLAINS\tRAISED WHEN\n"
			for _, k := range diagnose.Kinds() {
				explains := "no"
				if k.Explains {
					explains = "yes"
				}
				rows += fmt.Sprintf("%s\t%s\t%s\t%s\n", k.Name, k.Level, explains, k.When)
			}
			_, err := table.Write([]byte(rows))
			return errors.Join(err, table.Flush())
		},
	}
}

// findingKinds is the value of --disable.
type findingKinds []event.FindingKind

func (k *findingKinds) Type() string { return "kind" }

func (k *findingKinds) String() string {
	var names []string
	for _, kind := range *k {
		names = append(names, string(kind))
	}
	return strings.Join(names, ",")
}

func (k *findingKinds) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		kind := event.FindingKind(strings.TrimSpace(name))
		switch {
		case kind == event.FindingUnexplained:
			return errors.New("unexplained tells of the harm that no other finding explains, and cannot be switched off")
		case !slices.Contains(event.FindingKinds, kind):
			return fmt.Errorf("%q is no kind of finding; 'kafkatap findings' lists them", kind)
		}
		*k = append(*k, kind)
	}
	return nil
}
