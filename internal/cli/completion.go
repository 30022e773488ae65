package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kafkatap/capture"
)

// addCompletions fills in what a command has not said itself, so that a shell
// offers file names only where they are of use.
func addCompletions(cmd *cobra.Command) {
	switch {
	case cmd.ValidArgsFunction != nil, cmd.ValidArgs != nil, strings.Contains(cmd.Use, "HEX"):
	case strings.Contains(cmd.Use, "FILE"):
		cmd.ValidArgsFunction = cobra.FixedCompletions(strings.Fields("pcap pcapng cap gz zst json jsonl"), cobra.ShellCompDirectiveFilterFileExt)
	case cmd.Use == cmd.Name():
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		_, completes := cmd.GetFlagCompletionFunc(flag.Name)
		placeholder = strings.ToLower(placeholder)
		switch {
		case completes, placeholder == "", placeholder == "file", placeholder == "dir":
		case flag.Name == "interface":
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, completeInterfaces))
		default:
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions))
		}
	})
}

func completeInterfaces(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	devices, _ := capture.Interfaces() // there is then nothing to offer
	for _, device := range devices {
		names = append(names, device.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
