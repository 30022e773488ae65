//go:build manpages

package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// This command is behind a build tag, which keeps the man page generator out
// of the product.
func init() {
	commands = append(commands, func() *cobra.Command {
		return &cobra.Command{Use: "extras DIR", Hidden: true, Args: cobra.ExactArgs(1), RunE: writeExtras}
	})
}

// writeExtras writes the man pages and completions of a release.
func writeExtras(cmd *cobra.Command, args []string) error {
	root := cmd.Root()
	pages := filepath.Join(args[0], "man")
	completions := filepath.Join(args[0], "completions")
	root.DisableAutoGenTag = true
	script := filepath.Join(completions, "kafkatap")
	return errors.Join(
		os.MkdirAll(pages, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "kafkatap", Manual: "kafkatap"}, pages),
		root.GenBashCompletionFileV2(script+".bash", true), root.GenZshCompletionFile(script+".zsh"),
		root.GenFishCompletionFile(script+".fish", true), root.GenPowerShellCompletionFileWithDesc(script+".ps1"),
	)
}
