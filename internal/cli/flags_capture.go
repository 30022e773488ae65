package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"kafkatap"
	"kafkatap/capture"
	"kafkatap/internal/source/eventlog"
)

// captureFlags are for the commands that take packets.
type captureFlags struct {
	ports          portList
	hosts          hostList
	keyLog         string
	metadata       string
	maxConnections limit
	maxReorder     byteSize
	idleTimeout    time.Duration
}

func (f *captureFlags) add(cmd *cobra.Command) {
	f.maxConnections = capture.DefaultMaxConnections
	f.maxReorder = capture.DefaultMaxReorderBytes
	flags := cmd.Flags()
	flags.Var(&f.ports, "port", "only these broker ports, such as 9092,19092-19095 (default: find Kafka on any port)")
	flags.Var(&f.hosts, "host", "only connections to or from these addresses or networks")
	flags.StringVar(&f.keyLog, "keylog", "", "decrypt TLS with the secrets in this SSLKEYLOGFILE `file`")
	flags.StringVar(&f.metadata, "metadata", "", "name topics and brokers from this `file`, saved from 'report -o json'")
	flags.Var(&f.maxConnections, "max-connections", "TCP connections to follow at once")
	flags.Var(&f.maxReorder, "max-reorder", "memory for segments that arrive out of order")
	flags.DurationVar(&f.idleTimeout, "idle-timeout", capture.DefaultIdleTimeout, "forget a connection after this much silence")
}

func (f *captureFlags) options() (capture.Options, error) {
	if f.idleTimeout <= 0 {
		return capture.Options{}, usageErrorf("--idle-timeout must be above 0")
	}
	return capture.Options{
		Ports:           f.ports,
		Hosts:           f.hosts,
		MaxConnections:  int(f.maxConnections),
		MaxReorderBytes: int(f.maxReorder),
		IdleTimeout:     f.idleTimeout,
	}, nil
}

// addFiles names the files that help a tap to read packets.
func (f *captureFlags) addFiles(options *kafkatap.Options) {
	options.KeyLog = f.keyLog
	options.Metadata = f.metadata
}

// readCaptures runs a tap over files, with a progress bar on a terminal.
func readCaptures(ctx context.Context, cmd *cobra.Command, tap *kafkatap.Tap, inputs *eventlog.Inputs, options capture.Options) (capture.Stats, error) {
	options.Stdin = inputs.Stdin
	options.StdinName = inputs.StdinName
	if isTerminal(cmd.ErrOrStderr()) {
		bar := newProgress(cmd)
		defer bar.finish()
		also := options.Progress
		options.Progress = func(done, total int64) {
			bar.update(done, total)
			if also != nil {
				also(done, total)
			}
		}
	}
	return tap.Read(ctx, inputs.Paths, options)
}

// needsFiles is the argument check of the commands that read captures.
func needsFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageErrorf("name a capture file, or - for standard input")
	}
	return nil
}
