package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/internal/output/baseline"
	"kafkatap/internal/output/explore"
	"kafkatap/internal/output/fleet"
	"kafkatap/internal/output/report"
	"kafkatap/internal/source/probe"
)

// exitFinding is the exit code of --fail-on.
const exitFinding = 3

type reportFlags struct {
	sourceFlags
	filters        filterFlags
	format, failOn string
	baseline       string
	rows           limit
	from           string
	clockSkew      time.Duration
}

func init() { commands = append(commands, newReportCommand) }

func newReportCommand() *cobra.Command {
	f := reportFlags{format: "text", rows: report.DefaultRows}
	cmd := &cobra.Command{
		Use:   "report {FILE... | -b HOST:PORT | --from BROKERS/TOPIC}",
		Short: "Say who was hurt and why, and sum up brokers, topics, groups, clients and latency",
		Long: `Say who was hurt, why, and what to change, then sum up brokers, topics,
groups, clients and latency. The files are captures, or events that -o json
wrote. With -b it asks a running cluster instead, and changes nothing there.
With --from it reads what taps have published, and an incident that several
taps saw is one finding.`,
		Example: `  kafkatap report incident.pcap
  kafkatap report -o html incident.pcap > incident.html
  kafkatap report --group billing --since 14:05 incident.pcap
  kafkatap report --baseline last-week.pcap today.pcap
  kafkatap report --fail-on warn load-test.pcap
  kafkatap report -b broker-1:9092 --command-config client.properties
  kafkatap report --from broker-1:9092/kafkatap-events --since 2h`,
		RunE: f.run,
	}
	f.add(cmd)
	f.addFleet(cmd)
	f.filters.addSubjects(cmd, "harm and traffic")
	addChoice(cmd, &f.format, "output", "o", "how to print the report", "text", "json", "html")
	addChoice(cmd, &f.failOn, "fail-on", "", "exit with 3 if there is a finding at this level or above", "info", "warn", "error")
	cmd.Flags().StringVar(&f.baseline, "baseline", "", "say what changed since this `FILE`: a capture, saved events, or a report that -o json saved")
	cmd.Flags().Var(&f.rows, "rows", "in text, the most rows of each table")
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, paths []string) error {
	if f.clockSkew < 0 {
		return usageErrorf("--clock-skew must not be negative")
	}
	from, err := f.openInput(cmd, paths)
	if err != nil {
		return err
	}
	var citer *explore.Citer
	if f.format == "html" {
		citer = explore.NewCiter()
		defer citer.Close()
	}
	r, err := f.compare(cmd, from, citer)
	if err != nil {
		return err
	}
	if f.format != "text" {
		// Text has them at its top. These formats are mostly sent to a file.
		for _, problem := range from.problems {
			say(cmd.ErrOrStderr(), problem.Message)
		}
	}
	stdout := cmd.OutOrStdout()
	switch f.format {
	case "json":
		err = r.WriteJSON(stdout)
	case "html":
		err = citer.WriteHTML(stdout, r)
	default:
		err = r.WriteText(stdout, report.TextOptions{Rows: int(f.rows), Colour: wantsColour(stdout)})
	}
	// A reader that stopped early, as head does, must not hide the result.
	if err == nil {
		if err := from.finish(); err != nil {
			return err
		}
	} else if !isClosedPipe(err) {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	var level event.Level
	if level.UnmarshalText([]byte(f.failOn)) == nil && r.HasFinding(level) {
		return exitError{exitFinding, fmt.Errorf("there is a finding at level %s or above (--fail-on)", level)}
	}
	return nil
}

func (f *reportFlags) openInput(cmd *cobra.Command, paths []string) (*source, error) {
	if f.from != "" && len(paths) == 0 {
		return f.openTopic(cmd)
	}
	return f.open(cmd, paths)
}

// compare makes the report, with its changes if there is a baseline.
func (f *reportFlags) compare(cmd *cobra.Command, from *source, citer *explore.Citer) (*report.Report, error) {
	switch {
	case f.baseline == "":
		return f.collect(from, &f.filters, citer)
	case f.format == "html":
		return nil, usageErrorf("--baseline is for -o text and -o json")
	case f.baseline == "-" && slices.Contains(from.names, "-"):
		return nil, usageErrorf("standard input can be read only once: name - once")
	}
	before, err := f.readBaseline(cmd)
	if err != nil {
		return nil, err
	}
	r, err := f.collect(from, &f.filters, nil)
	if err != nil {
		return nil, err
	}
	r.Baseline = baseline.Compare(before, r)
	return r, nil
}

// collect also shows the traffic to citer, unless that is nil.
func (f *reportFlags) collect(from *source, filters *filterFlags, citer *explore.Citer) (*report.Report, error) {
	options := f.decoding.reportOptions()
	options.Fleet = fleet.Fleet{Skew: f.clockSkew, SeveralUnnamed: len(from.names) > 1}
	if filters.given() {
		scope, err := filters.compile()
		if err != nil {
			return nil, err
		}
		options.Scope = scope.Filter
	}
	options.Source = from.kind
	collector := report.New(options)
	var out event.Consumer = collector
	if citer != nil {
		out = teeWithFrames(collector, citer)
	}
	if err := from.feed(out, probe.Survey); err != nil {
		return nil, err
	}
	r := collector.Snapshot()
	from.describe(&r.Summary)
	return r, nil
}

// describe adds what no event says.
func (s *source) describe(summary *report.Summary) {
	notes := slices.Clone(s.notes)
	for _, problem := range s.problems {
		notes = append(notes, strings.ToUpper(problem.Message[:1])+problem.Message[1:])
	}
	summary.Packets = s.packetCount
	summary.Notes = append(notes, summary.Notes...)
	for _, name := range s.names {
		if name == "-" {
			name = "standard input"
		}
		summary.Inputs = append(summary.Inputs, name)
	}
}
