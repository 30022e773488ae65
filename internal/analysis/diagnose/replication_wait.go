package diagnose

import (
	"fmt"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/kafka"
)

var _ = register[replicationWait](kind{
	name: "replication_wait", level: event.Warn, rank: ofClient,
	when: "Writes with acks=all wait, or readers are not sent what was written, while the leader itself answers.",
})

type replicationWait struct{ base }

type heldWrites struct {
	finding
	// responsive is true if the leader was seen to answer other requests meanwhile.
	responsive bool
	followers  []int32
}

func (x *replicationWait) explain(i *progress.Impact, s *progress.Sign) incident {
	waits := s.Symptom == progress.Waiting && s.WaitsForReplicas() && s.API.Is(kafka.Produce)
	timedOut := s.IsError(kafka.RequestTimedOut) && s.Replicated || s.IsError(kafka.NotEnoughReplicasAfterAppend)
	p := s.Partition
	if !waits && !timedOut && s.Symptom != progress.Unreplicated || p == nil || len(p.Replicas) == 1 {
		return nil
	}
	h := openFor[heldWrites](&x.base, "", i, s)
	h.responsive = h.responsive || !waits || s.Conn.Stall != nil && s.Conn.Stall.BrokerAnswered()
	h.likely = true
	// The follower to blame is one that all the partitions share.
	followers := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return s.Broker != nil && s.Broker.ID.Is(id) })
	shared := slices.DeleteFunc(slices.Clone(h.followers), func(id int32) bool { return !slices.Contains(followers, id) })
	h.followers = choose(len(shared) > 0, shared, followers)
	return h
}

func (h *heldWrites) describe() (msg, advice string) {
	leader := h.sign.Broker.Name()
	follower := "one of its followers"
	if len(h.followers) > 0 {
		follower = choose(len(h.followers) == 1, "its follower, ", "one of its followers, ") + brokerNames(h.followers) + ","
	}
	what := fmt.Sprintf("Writes to %s waited to be replicated, while %s answered other requests", h.about.PartitionName(), leader)
	why := "Probably " + follower + " had stopped fetching and was still counted as in sync"
	if !h.responsive {
		what = fmt.Sprintf("%s did not answer writes with acks=all to %s", capital(leader), h.about.PartitionName())
		why = "Either it was stuck itself, or " + follower + " was. If it answered Metadata at that time, it was a follower"
	}
	return sentences(what, why), "Look at those brokers for a crash, a pause, a slow disk or a lost connection. " +
		"A leader waits for such a follower until the cluster drops it (broker.session.timeout.ms), or for replica.lag.time.max.ms."
}
