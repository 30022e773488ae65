package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[offlinePartition](kind{
	name: "offline_partition", level: event.Error, rank: ofNetwork, quiet: time.Hour,
	when:   "A partition has had no leader for 5 s, or a client waits for it to get one.",
	events: []event.Kind{event.PartitionState, event.LeaderChange, event.LeaderError},
})

const (
	// offlineAfter is more than an election takes, or a new topic's first.
	offlineAfter = 5 * time.Second
	maxOffline   = 1 << 16
)

type offlinePartition struct{ base }

// leaderless holds a cluster's partitions without a leader. Its count is the most at once.
type leaderless struct {
	finding
	partitions map[*state.Partition]bool
	names      names
	// example is the first of them, with the replicas that it had then.
	example  *state.Partition
	replicas []int32
	// newcomer is a broker that has come since, and holds none of them.
	newcomer event.Opt[int32]
	absence  *state.Absence
}

func (x *offlinePartition) observe(e *event.Event, _ *state.Conn) {
	p := x.PartitionOf(e)
	if !p.Leader.Is(-1) {
		if l := find[leaderless](&x.base, p.Topic.Cluster, ""); l != nil && l.partitions[p] {
			delete(l.partitions, p)
			l.last = x.At
		}
		return
	}
	l := open[leaderless](&x.base, "", e)
	if l.partitions == nil {
		l.partitions = map[*state.Partition]bool{}
		l.example = p
		l.replicas = p.Replicas
		l.origin = event.Origin{}
		l.problem = event.Problem{}
	}
	if len(l.partitions) < maxOffline {
		l.partitions[p] = true
	}
	if p != l.example {
		l.about = choose(p.Topic == l.example.Topic, event.Subject{Topic: l.about.Topic, TopicID: l.about.TopicID}, event.Subject{})
	}
	l.count = max(l.count, int64(len(l.partitions)))
	l.names.add(p.Name())
	l.last = max(l.last, x.At)
	l.cite(state.PlaceOf(e))
}

func (x *offlinePartition) explain(i *progress.Impact, s *progress.Sign) incident {
	l := find[leaderless](&x.base, x.clusterOf(s), "")
	if l == nil || s.Partition == nil || s.Symptom == progress.Waiting {
		return nil
	}
	wasOffline := l.partitions[s.Partition] || s.IsError(kafka.LeaderNotAvailable) && l.last >= i.First
	if !wasOffline || !s.IsClusterTrouble() && s.Symptom != progress.NotFetching {
		return nil
	}
	return l
}

func (l *leaderless) review() {
	maps.DeleteFunc(l.partitions, func(p *state.Partition, _ bool) bool { return p.Topic.Deleted != 0 })
	for _, id := range l.replicas {
		l.absence = cmp.Or(l.absence, l.cluster.AbsenceOf(event.Some(id)))
	}
	l.follows(causeOfAbsence(l.absence))
	if advertised := l.cluster.Advertised; len(advertised) > 0 && len(l.replicas) > 0 {
		// Brokers that are given no id take the next one from 1001.
		const firstGeneratedID = 1001
		newest := slices.MaxFunc(advertised, func(a, b event.Advertised) int { return cmp.Compare(a.BrokerID, b.BrokerID) }).BrokerID
		if newest > slices.Max(l.replicas) && (slices.Min(l.replicas) >= firstGeneratedID || len(advertised) == 1) {
			l.newcomer = event.Some(newest)
		}
	}
	if len(l.partitions) == 0 {
		l.close()
		return
	}
	if l.d.snapshot && l.d.ending || l.last-l.first >= offlineAfter {
		l.raise()
	}
	if l.d.Now-l.last >= l.kind.quiet {
		l.close()
	}
}

func (l *leaderless) describe() (msg, advice string) {
	holders := brokerNames(l.replicas)
	var absent []int32
	for _, id := range l.replicas {
		if !l.cluster.Lists(id) || l.absence != nil && l.absence.Broker.ID.Is(id) {
			absent = append(absent, id)
		}
	}
	where := fmt.Sprintf("%s has replicas on %s, and none that is up is in sync", l.example.Name(), holders)
	advice = "Start the broker that was last in sync. If it is lost for good, an unclean election (kafka-leader-election --election-type unclean) brings the partition back, but loses records."
	if len(absent) == len(l.replicas) {
		where = fmt.Sprintf("The only %s of %s %s on %s, which %s not in the cluster", choose(len(absent) == 1, "replica", "replicas"), l.example.Name(),
			choose(len(absent) == 1, "is", "are"), holders, choose(len(absent) == 1, "was", "were"))
		advice = "Start " + holders + " again." + when(len(absent) == 1, " With a replication factor of 3 the topic would outlive a broker.")
	}
	renamed := l.newcomer.Known && len(absent) == len(l.replicas) && l.absence == nil
	if renamed {
		advice = fmt.Sprintf("If %s is %s under a new id, restart it with its old data directory and a fixed broker.id of %d. Otherwise start %s.",
			brokerName(l.newcomer.Value), holders, l.replicas[0], holders)
	}
	return sentences(
		fmt.Sprintf("%s%s had no leader%s, so nothing could be written to %s or read", l.names, when(l.names.more, " ("+text.Counted(l.count, "partition")+")"),
			when(l.last > l.first, " for "+when(len(l.partitions) > 0, "at least ")+text.Duration(l.last-l.first)), l.names.verb("it", "them")),
		when(len(l.replicas) > 0, where),
		when(renamed, "The cluster has "+brokerName(l.newcomer.Value)+" instead: the broker may have come back under a new id"),
		when(l.absence != nil && l.absence.Orderly(), "It had been shut down in an orderly way")), advice
}
