package cli

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// demoCapture is pcaps/broker-crash.pcap, which go:embed cannot reach from here.
//
//go:generate sh -c "gzip -9nc ../../pcaps/broker-crash.pcap > demo.pcap.gz"
//go:embed demo.pcap.gz
var demoCapture []byte

const demoNextSteps = `
That was 'kafkatap report' on a recording of real Kafka, in which broker 1 is killed. Try next:

  kafkatap demo -w demo.pcap                        save the recording
  kafkatap read demo.pcap                           what happened, line by line
  kafkatap read -V --api Metadata demo.pcap         whole requests and responses
  kafkatap records --topic shipments demo.pcap      the records that were written and read
  kafkatap explore demo.pcap                        click from a finding to its bytes
  kafkatap report -o html demo.pcap > report.html   the report with a timeline
  kafkatap proxy -b localhost:9092                  watch your own clients, pointed at 127.0.0.1:19092
`

func init() { commands = append(commands, newDemoCommand) }

func newDemoCommand() *cobra.Command {
	var save string
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Report on a small built-in capture, and show what to try next",
		Example: "  kafkatap demo\n  kafkatap demo -w demo.pcap",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if save != "" {
				return saveDemo(cmd, save)
			}
			report := newReportCommand()
			report.SetContext(cmd.Context())
			report.SetIn(bytes.NewReader(demoCapture))
			report.SetOut(cmd.OutOrStdout())
			report.SetErr(cmd.ErrOrStderr())
			if err := report.RunE(report, []string{"-"}); err != nil {
				return err
			}
			_, err := io.WriteString(cmd.OutOrStdout(), demoNextSteps)
			return err
		},
	}
	cmd.Flags().StringVarP(&save, "write", "w", "", "save the capture to this `file` instead")
	return cmd
}

func saveDemo(cmd *cobra.Command, path string) error {
	packed, err := gzip.NewReader(bytes.NewReader(demoCapture))
	if err != nil {
		return err
	}
	packets, err := io.ReadAll(packed)
	if err == nil {
		err = os.WriteFile(path, packets, 0o644)
	}
	if err != nil {
		return fmt.Errorf("cannot save the capture: %w", err)
	}
	say(cmd.ErrOrStderr(), "saved "+path+"; try: kafkatap read "+path)
	return nil
}
