package cli

import (
	"github.com/spf13/cobra"

	"kafkatap"
	"kafkatap/decode"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/bounded"
	"kafkatap/internal/output/report"
)

// decodeFlags are for every command that decodes traffic.
type decodeFlags struct {
	name                                 string
	maxFrame                             byteSize
	maxWaiting, maxPartitions, maxGroups limit
	disabled                             findingKinds
	maxClients, maxFindings              limit
	// isGiven tells a flag that was typed from its default.
	isGiven func(flag string) bool
}

func (f *decodeFlags) add(cmd *cobra.Command) {
	*f = decodeFlags{
		maxFrame: decode.DefaultMaxFrameBytes, maxWaiting: decode.DefaultMaxWaiting,
		maxPartitions: bounded.DefaultMaxPartitions, maxGroups: bounded.DefaultMaxGroups,
		maxClients: bounded.DefaultMaxClients, maxFindings: bounded.DefaultMaxFindings,
	}
	flags := cmd.Flags()
	f.isGiven = flags.Changed
	flags.StringVar(&f.name, "name", "", "name this instance in the tap field of its events")
	flags.Var(&f.maxFrame, "max-frame", "largest Kafka frame to decode")
	flags.Var(&f.maxWaiting, "max-waiting", "requests that may wait for responses on one connection")
	flags.Var(&f.maxPartitions, "max-partitions", "topics and partitions to remember")
	flags.Var(&f.maxGroups, "max-groups", "groups and members to remember")
	flags.Var(&f.disabled, "disable", "switch off a kind of finding, as 'kafkatap findings' lists them (may be repeated)")
	flags.Var(&f.maxClients, "max-clients", "clients to remember; unless it is given, a report lists 10,000")
	flags.Var(&f.maxFindings, "max-findings", "findings of one kind that may be ongoing")
}

func (f *decodeFlags) options() kafkatap.Options {
	return kafkatap.Options{
		Name:          f.name,
		MaxFrameBytes: int(f.maxFrame),
		MaxWaiting:    int(f.maxWaiting),
		MaxPartitions: int(f.maxPartitions),
		MaxGroups:     int(f.maxGroups),
		MaxClients:    int(f.maxClients),
		MaxFindings:   int(f.maxFindings),
		Disable:       f.disabled,
	}
}

// clusterOptions are for kafkatap's own questions to a cluster.
func (f *decodeFlags) clusterOptions() pipeline.Options {
	return pipeline.Options{
		Decode:   decode.Options{MaxFrameBytes: int(f.maxFrame), MaxWaiting: int(f.maxWaiting)},
		Track:    track.Options{Tap: f.name, MaxPartitions: int(f.maxPartitions), MaxGroups: int(f.maxGroups)},
		Diagnose: diagnose.Options{Disabled: f.disabled, Snapshot: true, MaxPartitions: int(f.maxPartitions), MaxGroups: int(f.maxGroups), MaxFindings: int(f.maxFindings)},
	}
}

func (f *decodeFlags) reportOptions() report.Options {
	options := report.Options{MaxPartitions: int(f.maxPartitions), MaxGroups: int(f.maxGroups), MaxFindings: int(f.maxFindings)}
	if f.isGiven("max-clients") {
		options.MaxClients = int(f.maxClients)
	}
	return options
}
