package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commands is added to by each command's own file.
var commands []func() *cobra.Command

// newRootCommand also returns whether a command got past its arguments.
func newRootCommand() (root *cobra.Command, started *bool) {
	started = new(bool)
	root = &cobra.Command{
		Use:     "kafkatap",
		Short:   "See what Kafka clients and brokers say to each other, and what is going wrong",
		Version: versionLine(),
		Example: `  kafkatap demo
  kafkatap report incident.pcap
  kafkatap read incident.pcap
  kafkatap proxy -b broker-1:9092`,
		SilenceUsage:       true,
		SilenceErrors:      true,
		DisableSuggestions: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := cmp.Or(applyEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			*started = err == nil
			return err
		},
	}
	root.SetVersionTemplate("kafkatap {{.Version}}\n")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages |", ".FlagUsages | plainSwitches |"))
	// -v is verbose everywhere else, so --version must not take it.
	root.Flags().Bool("version", false, "print the version, the commit and the newest Kafka release understood")
	for _, newCommand := range commands {
		cmd := newCommand()
		addCompletions(cmd)
		root.AddCommand(cmd)
	}
	return root, started
}

func init() { cobra.AddTemplateFunc("plainSwitches", plainSwitches) }

// plainSwitches blanks what pflag prints after each switch, which makes -v look
// as if it took a value.
func plainSwitches(usages string) string {
	const noise = "[=true|false]"
	return strings.ReplaceAll(usages, noise, strings.Repeat(" ", len(noise)))
}

// applyEnvironment sets each flag that was not given from KAFKATAP_<FLAG>.
func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "KAFKATAP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		// Kubernetes sets KAFKATAP_PORT for a Service named kafkatap.
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Name != "port" && err == nil {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = usageErrorf("%s: %w", name, setErr)
			}
		}
	})
	return err
}
