package cli

import (
	"context"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/output/report"
	"kafkatap/internal/source/eventlog"
	"kafkatap/internal/source/probe"
)

// sourceFlags are for the commands that sum up captures, saved events or a
// cluster's answers.
type sourceFlags struct {
	decoding decodeFlags
	packets  captureFlags
	cluster  clusterFlags
}

func (f *sourceFlags) add(cmd *cobra.Command) {
	f.decoding.add(cmd)
	f.packets.add(cmd)
	f.cluster.add(cmd, "instead of reading files, ask the cluster")
	// Arguments are checked before the environment is applied, which may give -b.
	cmd.Args = func(cmd *cobra.Command, paths []string) error {
		if len(paths) > 0 && cmd.Flags().Changed("bootstrap-server") {
			return usageErrorf("give either files or -b; to name a capture's topics, save 'kafkatap report -b HOST:PORT -o json' and give that to --metadata")
		}
		return nil
	}
}

// source is where one run's events come from.
type source struct {
	*sourceFlags
	cmd  *cobra.Command
	kind report.Source
	// names are the files, or the bootstrap addresses, as they were given.
	names  []string
	inputs *eventlog.Inputs

	// These are set by feed.
	packetCount int64
	problems    []probe.Problem
	notes       []string
	// finish comes after the output. It writes the closing line, or returns
	// why the rest of the input could not be read.
	finish func() error
}

func (f *sourceFlags) open(cmd *cobra.Command, paths []string) (s *source, err error) {
	s = &source{sourceFlags: f, cmd: cmd, kind: report.Traffic, names: paths, finish: func() error { return nil }}
	switch {
	case len(paths) > 0:
		if s.inputs, err = inspect(cmd, paths); err == nil && s.inputs.AreEvents {
			s.kind = report.Saved
		}
	case f.cluster.given():
		s.kind = report.Cluster
		s.names = f.cluster.bootstrap
	default:
		err = usageErrorf("name a capture file, or - for standard input, or a cluster with -b HOST:PORT")
	}
	return s, err
}

// questions is probe.Survey or probe.Versions.
type questions func(context.Context, probe.Options, stream.Sink) ([]probe.Problem, error)

// feed sends all the events to out, and ends it. A cluster is asked the questions.
func (s *source) feed(out event.Consumer, ask questions) error {
	ctx := s.cmd.Context()
	stderr := s.cmd.ErrOrStderr()
	switch s.kind {
	case report.Saved:
		stats, err := readSaved(ctx, s.cmd, s.inputs, out, func() {})
		if err == nil && (stats.BadLines > 0 || stats.Interrupted) {
			s.notes = []string{"Not all of the input was read: " + savedCounts(stats)}
		}
		s.finish = func() error {
			say(stderr, savedCounts(stats))
			return nil
		}
		return err
	case report.Cluster:
		options, err := s.cluster.options()
		if err != nil {
			return err
		}
		p := pipeline.New(diagnose.New(probe.Findings(out)), s.decoding.options())
		defer p.Close()
		s.problems, err = ask(ctx, options, p.Sink())
		return err
	}
	var counts tally
	p := pipeline.New(diagnose.New(event.Tee{event.Func(counts.count), out}), s.decoding.options())
	stats, err := s.packets.readFiles(ctx, s.cmd, s.inputs, p)
	p.Close()
	if err != nil && counts.exchanges == 0 {
		return err
	}
	s.packetCount = stats.Packets
	s.notes = stats.Notes
	if err != nil {
		s.notes = append(s.notes, "Not all of the input was read: "+err.Error()+".")
	}
	s.finish = func() error {
		if err == nil {
			counts.close(stderr, &stats, false)
		}
		return err
	}
	return nil
}
