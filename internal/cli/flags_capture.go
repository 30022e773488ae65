package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/internal/analysis/pipeline"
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

func (f *captureFlags) options(keys *tlsdecrypt.KeyLog) (capture.Options, error) {
	if f.idleTimeout <= 0 {
		return capture.Options{}, usageErrorf("--idle-timeout must be above 0")
	}
	return capture.Options{
		Ports: f.ports, Hosts: f.hosts, OnSecrets: keys.Add,
		MaxConnections: int(f.maxConnections), MaxReorderBytes: int(f.maxReorder), IdleTimeout: f.idleTimeout,
	}, nil
}

// readFiles sends captures through a pipeline, which it leaves open.
func (f *captureFlags) readFiles(ctx context.Context, cmd *cobra.Command, inputs *eventlog.Inputs, p *pipeline.Pipeline) (capture.Stats, error) {
	var keys tlsdecrypt.KeyLog
	options, err := f.options(&keys)
	if err == nil && f.keyLog != "" {
		err = keys.Load(f.keyLog)
	}
	if err == nil {
		err = f.teachNames(p)
	}
	if err != nil {
		return capture.Stats{}, err
	}
	options.Stdin = inputs.Stdin
	options.StdinName = inputs.StdinName
	options.Idle = p.Flush
	if isTerminal(cmd.ErrOrStderr()) {
		bar := newProgress(cmd)
		defer bar.finish()
		options.Progress = bar.update
	}
	return capture.Read(ctx, inputs.Paths, tlsdecrypt.New(p.Sink(), &keys), options)
}

// needsFiles is the argument check of the commands that read captures.
func needsFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageErrorf("name a capture file, or - for standard input")
	}
	return nil
}
