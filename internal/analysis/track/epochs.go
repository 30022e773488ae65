package track

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

// A lower leader epoch usually comes from a broker that trails the others, and
// is ignored. But epochs start again when a topic is made again, which without
// topic ids nothing else shows. This file tells the two apart.

const (
	// trailingLimit is how long brokers may trail behind a change.
	trailingLimit = 5 * time.Second
	// epochMemory is how long a known epoch outweighs one broker's lower one.
	epochMemory = 10 * time.Minute
)

// claim is a leader epoch as one broker gave it in Metadata.
type claim struct {
	broker event.Opt[int32]
	epoch  int32
	at     time.Time
}

// epochHistory is what Metadata has said of one partition's epoch.
type epochHistory struct {
	// last is the latest claim that was believed.
	last claim
	// lowest is the least epoch that was believed.
	lowest event.Opt[int32]
	// doubted is the first of the claims that have contradicted it since.
	doubted *claim
}

// observeDescribed takes what a Metadata response says of a topic.
func (ts *topics) observeDescribed(x *exchange, described *kmsg.MetadataResponseTopic) {
	tp := ts.get(x, deref(described.Topic), described.TopicID)
	tp = ts.dropOutdated(x, tp, described)
	if tp == nil {
		return
	}
	for i := range described.Partitions {
		answer := &described.Partitions[i]
		news := partitionNews{leader: event.Some(answer.Leader), epoch: event.Natural(answer.LeaderEpoch), replicas: answer.Replicas, isr: answer.ISR}
		ts.observe(x, tp, answer.Partition, news)
		if p := tp.partitions[answer.Partition]; p != nil && p.epoch.Is(answer.LeaderEpoch) && p.leader.Is(answer.Leader) {
			p.history.last = claimOf(x, answer)
			p.history.doubted = nil
		}
	}
}

func claimOf(x *exchange, answer *kmsg.MetadataResponseTopicPartition) claim {
	return claim{broker: x.origin.BrokerID, epoch: answer.LeaderEpoch, at: x.time}
}

// dropOutdated forgets what a response proves to be out of date. It returns
// the topic that the response is about.
func (ts *topics) dropOutdated(x *exchange, tp *topic, described *kmsg.MetadataResponseTopic) *topic {
	if tp == nil {
		return nil
	}
	for i := range described.Partitions {
		answer := &described.Partitions[i]
		p := tp.partitions[answer.Partition]
		if p == nil || answer.LeaderEpoch < 0 || answer.Leader < 0 {
			continue
		}
		wentBack := p.weigh(x, answer, described.TopicID != noID)
		if !wentBack {
			continue
		}
		if described.TopicID == noID && answer.LeaderEpoch < p.epoch.Value {
			return ts.recreate(x, tp)
		}
		// It is the same topic, as after the cluster's metadata was restored.
		*p = partition{leader: p.leader, replicas: p.replicas, isr: p.isr}
	}
	return tp
}

// weigh notes a broker's answer, and reports whether it is to be believed
// although it contradicts the known epoch.
func (p *partition) weigh(x *exchange, answer *kmsg.MetadataResponseTopicPartition, hasTopicID bool) bool {
	h := &p.history
	now := claimOf(x, answer)
	isLower := now.epoch < p.epoch.Value
	hasOtherLeader := p.epoch.Is(now.epoch) && p.leader.Known && p.leader.Value >= 0 && p.leader.Value != answer.Leader
	if !isLower && !hasOtherLeader {
		return false
	}
	if h.doubted == nil {
		h.doubted = new(now)
	}
	// A broker never returns to what it knew before, so it cannot trail itself.
	contradictsItself := now.broker.Known && now.broker == h.last.broker && now.epoch < h.last.epoch && !x.Request.At.Time.Before(h.last.at)
	if !hasTopicID && (contradictsItself || now.at.Sub(p.updated) >= epochMemory) {
		return true
	}
	// One broker that is cut off can trail for long, but not as far as this.
	startsAgain := now.epoch == 0 && h.lowest.Value > 1
	seconded := now.broker.Known && h.doubted.broker.Known && now.broker != h.doubted.broker
	return now.at.Sub(h.doubted.at) >= trailingLimit && (startsAgain || seconded || contradictsItself || hasOtherLeader)
}
