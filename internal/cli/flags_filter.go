package cli

import (
	"time"

	"github.com/spf13/cobra"

	"kafkatap/internal/output/filter"
)

// filterFlags choose which events are printed.
type filterFlags struct {
	options      filter.Options
	apis         []string
	since, until string
}

func (f *filterFlags) add(cmd *cobra.Command) {
	f.addSubjects(cmd, "events")
	flags := cmd.Flags()
	flags.StringVarP(&f.options.Expression, "filter", "Y", "", "print only events for which `EXPR` holds, such as 'api == \"Produce\" && latency_ms > 100'")
	flags.StringSliceVar(&f.apis, "api", nil, "only events from these APIs, each a `NAME` or a key")
	completeAPIs(cmd)
}

// addSubjects adds the flags that a report takes too.
func (f *filterFlags) addSubjects(cmd *cobra.Command, what string) {
	flags := cmd.Flags()
	o := &f.options
	flags.StringSliceVar(&o.Topics, "topic", nil, "only "+what+" about these topics, each a `NAME` or an id")
	flags.StringArrayVar(&o.Groups, "group", nil, "only "+what+" about this `GROUP`; may be repeated")
	flags.StringArrayVar(&o.ClientIDs, "client-id", nil, "only "+what+" of the client with this `ID`; may be repeated")
	flags.StringVar(&f.since, "since", "", "only "+what+" from this `TIME` on: RFC 3339, 14:05:00 (UTC), Unix seconds, +30s from the start, or 10m ago as 10m")
	flags.StringVar(&f.until, "until", "", "only "+what+" up to this `TIME`")
}

func (f *filterFlags) given() bool { return f.hasCondition() || f.since != "" || f.until != "" }

func completeAPIs(cmd *cobra.Command) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("api", cobra.FixedCompletions(filter.APINames(), cobra.ShellCompDirectiveNoFileComp)))
}

// hasCondition is true for -Y and its short forms, but not for times.
func (f *filterFlags) hasCondition() bool {
	o := &f.options
	return o.Expression != "" || len(o.Topics)+len(o.Groups)+len(o.ClientIDs)+len(f.apis) > 0
}

func (f *filterFlags) compile() (_ *selection, err error) {
	options := f.options
	now := time.Now()
	for _, api := range f.apis {
		key, err := filter.ParseAPI(api)
		if err != nil {
			return nil, usageErrorf("--api: %w", err)
		}
		options.APIKeys = append(options.APIKeys, key)
	}
	if options.Since, err = parseMoment("--since", f.since, now); err != nil {
		return nil, err
	}
	if options.Until, err = parseMoment("--until", f.until, now); err != nil {
		return nil, err
	}
	compiled, err := filter.New(options)
	if err != nil {
		return nil, usageErrorf("--filter: %w", err)
	}
	return &selection{Filter: compiled}, nil
}

func parseMoment(flag, text string, now time.Time) (filter.Moment, error) {
	if text == "" {
		return nil, nil
	}
	moment, err := filter.ParseMoment(text, now)
	if err != nil {
		return nil, usageErrorf("%s: %w", flag, err)
	}
	return moment, nil
}
