package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kafkatap/decode/event"
	"kafkatap/internal/output/fleet"
	"kafkatap/internal/output/publish"
	"kafkatap/internal/output/report"
	"kafkatap/internal/source/topic"
	"kafkatap/internal/text"
)

// topicMargin is read before --since and after --until, for the start and the
// end of the incidents that reach into the period.
const topicMargin = time.Hour

func (f *reportFlags) addFleet(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "instead of reading files, read what taps have published to `BROKERS/TOPIC`; --command-config, --dial-map and --timeout apply")
	flags.DurationVar(&f.clockSkew, "clock-skew", fleet.DefaultSkew, "the `TIME` by which two taps may differ about one incident")
	checkSources := cmd.Args
	cmd.Args = func(cmd *cobra.Command, paths []string) error {
		if flags.Changed("from") && (len(paths) > 0 || flags.Changed("bootstrap-server")) {
			return usageErrorf("give only one of files, -b and --from")
		}
		return checkSources(cmd, paths)
	}
}

// openTopic is open for --from.
func (f *reportFlags) openTopic(cmd *cobra.Command) (*source, error) {
	target, err := publish.ParseTarget(f.from)
	if err != nil {
		return nil, usageErrorf("--from: %w", err)
	}
	f.cluster.bootstrap = target.Brokers
	reach, err := f.cluster.options()
	if err != nil {
		return nil, err
	}
	options := &topic.Options{
		Brokers: reach.Bootstrap, Topic: target.Topic, Security: reach.Security, DialMap: reach.DialMap, Timeout: reach.Timeout,
		Note: func(note string) { say(cmd.ErrOrStderr(), note) },
	}
	since, until, err := f.filters.fixPeriod(time.Now())
	if !since.IsZero() {
		options.Since = since.Add(-topicMargin)
	}
	if !until.IsZero() {
		options.Until = until.Add(topicMargin)
	}
	return &source{sourceFlags: &f.sourceFlags, cmd: cmd, kind: report.Saved, names: []string{f.from}, topic: options}, err
}

// fixPeriod settles --since and --until before any event is read. A time of day
// is the latest one, and for --until the first after --since. A time that counts
// from the first event is left to the filter, and returned as zero.
func (f *filterFlags) fixPeriod(now time.Time) (since, until time.Time, err error) {
	const halfDay = 12 * time.Hour
	fix := func(flag string, value *string, near time.Time) (time.Time, error) {
		moment, err := parseMoment(flag, *value, now)
		if moment == nil || strings.HasPrefix(*value, "+") {
			return time.Time{}, err
		}
		fixed := moment(near)
		*value = fixed.UTC().Format(time.RFC3339Nano)
		return fixed, nil
	}
	near := now.Add(-halfDay)
	if since, err = fix("--since", &f.since, near); err != nil {
		return since, until, err
	}
	if !since.IsZero() {
		near = since.Add(halfDay)
		if offset, err := time.ParseDuration(f.until); err == nil && strings.HasPrefix(f.until, "+") {
			f.until = since.Add(offset).UTC().Format(time.RFC3339Nano)
		}
	}
	until, err = fix("--until", &f.until, near)
	return since, until, err
}

func (s *source) feedTopic(out event.Consumer) error {
	defer out.End()
	stats, err := topic.Read(s.cmd.Context(), *s.topic, out)
	if err != nil {
		return err
	}
	if stats.Missing != nil && stats.Events == 0 {
		return stats.Missing
	}
	counts := text.Counted(stats.Events, "published event")
	if stats.BadRecords > 0 {
		counts += "; skipped " + text.Counted(stats.BadRecords, "bad record")
	}
	if stats.Interrupted {
		counts += "; reading was interrupted"
	}
	if stats.BadRecords > 0 || stats.Interrupted {
		s.notes = append(s.notes, "Not all of the topic was read: "+counts+".")
	}
	if stats.Missing != nil {
		s.notes = append(s.notes, fmt.Sprintf("Some taps may be missing: %s.", stats.Missing))
	}
	if stats.Earlier {
		s.notes = append(s.notes, "The topic was read from an hour before --since. A finding that has lasted longer, with no news, is missing.")
	}
	if stats.Later {
		s.notes = append(s.notes, "The topic was read up to an hour after --until. What is called ongoing may have ended since.")
	}
	s.finish = func() error {
		say(s.cmd.ErrOrStderr(), counts+".")
		return stats.Missing
	}
	return nil
}
