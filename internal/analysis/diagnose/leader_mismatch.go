package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

var _ = register[leaderMismatch](kind{
	name: "leader_mismatch", level: event.Warn, rank: ofPartition,
	when: "Metadata keeps naming a leader, and the broker at that address keeps saying that it is not.",
	apis: []int16{kafka.Metadata},
})

// metadataLag is more than a change of leader takes to reach every broker.
const metadataLag = 2500 * time.Millisecond

type leaderMismatch struct{ base }

type disownedPartition struct{ finding }

// describedAt is when Metadata last told of a topic.
var describedAt = state.NewSlot[*state.Topic, state.Instant]()

func (x *leaderMismatch) observe(e *event.Event, c *state.Conn) {
	if x.Calm(c.Cluster) || !e.LatencyMillis.Known {
		return
	}
	for _, name := range e.Topics {
		*describedAt.Of(x.Topic(c.Cluster, name, "")) = x.At
	}
}

func (x *leaderMismatch) explain(i *progress.Impact, s *progress.Sign) incident {
	p := s.Partition
	if !s.IsError(kafka.NotLeaderOrFollower) || p == nil || !p.Leader.Known || p.Leader.Value < 0 || s.Count < 3 {
		return nil
	}
	sentThere := p.Leader == s.Broker.ID || !s.Broker.ID.Known || p.Topic.Cluster.AddressOf(p.Leader.Value) == s.Conn.Listener.Address
	confirmed := min(describedAt.Value(p.Topic), s.Until)-max(s.Since, p.Moved) >= metadataLag
	if !sentThere || !confirmed {
		return nil
	}
	m := openFor[disownedPartition](&x.base, s.Conn.Listener.Address, i, s)
	m.likely = true
	return m
}

func (m *disownedPartition) describe() (msg, advice string) {
	s := m.sign
	leader := brokerName(s.Partition.Leader.Value)
	return sentences(
			fmt.Sprintf("Metadata keeps saying that %s leads %s, but the broker at its address, %s, answered NOT_LEADER_OR_FOLLOWER %s",
				leader, s.Partition.Name(), s.Conn.Listener.Address, times(s.Count)),
			"That address most likely leads to another broker. Otherwise "+leader+" has lost touch with the controller, which its log would show"),
		"Check that each broker's advertised.listeners leads to that broker alone: look for swapped port mappings or DNS records, and for a load balancer that spreads one address over all brokers."
}
