package cli

import (
	"context"

	"github.com/spf13/cobra"

	"kafkatap"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/output/report"
	"kafkatap/internal/output/tally"
	"kafkatap/internal/source/eventlog"
	"kafkatap/internal/source/probe"
	"kafkatap/internal/source/topic"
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
	// topic is set for --from.
	topic *topic.Options

	// These may be set before feed. withRecords adds the events of records.
	withRecords bool
	progress    func(done, total int64)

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
	switch {
	case s.topic != nil:
		return s.feedTopic(out)
	case s.kind == report.Saved:
		return s.feedSaved(out)
	case s.kind == report.Cluster:
		return s.feedAnswers(out, ask)
	}
	return s.feedCaptures(out)
}

func (s *source) feedSaved(out event.Consumer) error {
	stats, err := readSaved(s.cmd.Context(), s.cmd, s.inputs, out, func() {})
	if err == nil && (stats.BadLines > 0 || stats.Interrupted) {
		s.notes = []string{"Not all of the input was read: " + savedCounts(stats)}
	}
	s.finish = func() error {
		say(s.cmd.ErrOrStderr(), savedCounts(stats))
		return nil
	}
	return err
}

func (s *source) feedAnswers(out event.Consumer, ask questions) error {
	options, err := s.cluster.options()
	if err != nil {
		return err
	}
	p := pipeline.New(out, s.decoding.clusterOptions())
	p.Start(pipeline.Waits)
	defer p.Close()
	s.problems, err = ask(s.cmd.Context(), options, p.Sink(nil))
	return err
}

func (s *source) feedCaptures(out event.Consumer) error {
	packetOptions, err := s.packets.options()
	if err != nil {
		return err
	}
	var counts tally.Tally
	options := s.decoding.options()
	s.packets.addFiles(&options)
	options.Records = s.withRecords
	packetOptions.Progress = s.progress
	tap := kafkatap.New(teeWithFrames(event.Func(counts.Count), out), options)
	stats, err := readCaptures(s.cmd.Context(), s.cmd, tap, s.inputs, packetOptions)
	if err != nil && counts.Exchanges == 0 {
		return err
	}
	s.packetCount = stats.Packets
	s.notes = stats.Notes
	if err != nil {
		s.notes = append(s.notes, "Not all of the input was read: "+err.Error()+".")
	}
	s.finish = func() error {
		if err == nil {
			closingLine{Tally: counts, stats: &stats}.say(s.cmd.ErrOrStderr())
		}
		return err
	}
	return nil
}
