package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var underReplicated = &kind{"under_replicated", event.Warn, time.Hour}

const (
	// outOfSyncFor is the default replica.lag.time.max.ms: a follower that was
	// only restarted or briefly behind is back within that time again.
	outOfSyncFor = 30 * time.Second
	maxLagging   = 1 << 18
)

// underReplication is one broker's replicas that are out of sync. Its count is
// the most partitions that were so at once.
type underReplication struct {
	finding
	// missing holds the partitions by topic id, or by name if they have none.
	missing map[string]map[int32]bool
	size    int
	names   names
	// fewest is the smallest set of in-sync replicas that was left.
	fewest int
	// fromStart is true if it was so already when the partitions were first seen.
	fromStart bool
	// pushed is true if it was learnt from the controller, which would also tell
	// of its end. Clients learn only by asking.
	pushed bool
	// topics holds the names of the topics, and asked when Metadata last covered one.
	topics       map[string]bool
	asked, ended instant
	// stopped is true if the broker may have been shut down, and shutDown if it was.
	stopped, shutDown bool
}

func (d *diagnoser) replicasSeen(e *event.Event) {
	c := d.cluster(e)
	name := cmp.Or(e.Topic, e.TopicID)
	key := cmp.Or(e.TopicID, e.Topic)
	// Replicas that a reassignment adds are not yet in sync, and that is no fault.
	// So one counts only if it was seen to drop out, or when the topic is first seen.
	suspects := e.PreviousISR
	firstSight := false
	if e.Kind == event.PartitionState {
		t := d.topic(c, name)
		t.described = cmp.Or(t.described, d.at)
		firstSight = t.described == d.at
		if firstSight {
			suspects = e.Replicas
		}
		d.topicAppeared(c, name)
	}
	for _, u := range c.lagging {
		id := u.origin.BrokerID.Value
		if slices.Contains(e.ISR, id) || slices.Contains(e.AddingReplicas, id) || e.Replicas != nil && !slices.Contains(e.Replicas, id) {
			u.caughtUp(d, key, e.Partition.Value)
		}
	}
	// No real partition has more replicas than this, or one in sync that it lacks.
	const mostReplicas = 32
	if len(suspects) > mostReplicas || len(e.ISR) == 0 || e.Replicas != nil && !slices.Contains(e.Replicas, e.ISR[0]) {
		return
	}
	for _, id := range suspects {
		if !slices.Contains(e.ISR, id) && (e.Replicas == nil || slices.Contains(e.Replicas, id)) {
			d.fellBehind(e, c, id, firstSight)
		}
	}
}

func (d *diagnoser) fellBehind(e *event.Event, c *cluster, id int32, firstSight bool) {
	u := open[underReplication](d, underReplicated, c, brokerName(id), e)
	if u.missing == nil {
		if u.closed || !d.room(len(c.lagging), maxOutages, "brokers that are out of sync") {
			d.resolve(u)
			return
		}
		u.origin = event.Origin{BrokerID: event.Some(id)}
		u.about.Partition = event.Opt[int32]{}
		u.missing = map[string]map[int32]bool{}
		u.fewest = len(e.ISR)
		u.fromStart = firstSight
		u.topics, c.lagging = map[string]bool{}, append(c.lagging, u)
	}
	key := cmp.Or(e.TopicID, e.Topic)
	if u.missing[key][e.Partition.Value] || !d.room(d.laggingCount, maxLagging, "replicas that are out of sync") {
		return
	}
	if u.missing[key] == nil {
		u.missing[key] = map[int32]bool{}
	}
	u.missing[key][e.Partition.Value] = true
	u.size++
	if len(u.topics) < maxEntries {
		u.topics[cmp.Or(e.Topic, e.TopicID)] = true
	}
	d.laggingCount++
	u.count = max(u.count, int64(u.size))
	u.fewest = min(u.fewest, len(e.ISR))
	u.last = max(u.last, d.at)
	u.pushed = u.pushed || e.APIKey.Is(fetch) || isNode(e)
	u.names.add(e.PartitionName())
	u.cite(placeOf(e))
	if u.about.Topic != e.Topic {
		u.about = event.Subject{}
	}
}

func (u *underReplication) caughtUp(d *diagnoser, topic string, partition int32) {
	if t := u.missing[topic]; t[partition] {
		delete(t, partition)
		if len(t) == 0 {
			delete(u.missing, topic)
		}
		u.size--
		d.laggingCount--
		u.ended = d.at
	}
}

func (u *underReplication) forgetTopic(d *diagnoser, topic string) {
	if t := u.missing[topic]; t != nil {
		u.size -= len(t)
		d.laggingCount -= len(t)
		delete(u.missing, topic)
		u.ended = d.at
	}
}

// confirmReplicas notes a Metadata answer that covers a topic with replicas out
// of sync. If it showed them back, the events that follow will say so.
func (d *diagnoser) confirmReplicas(e *event.Event, c *cluster) {
	for _, u := range c.lagging {
		if slices.ContainsFunc(e.Topics, func(name string) bool { return u.topics[name] }) {
			u.asked = d.at
		}
	}
}

func (u *underReplication) review(d *diagnoser) {
	if u.size > 0 {
		// Nodes talk all the time, so a long silence was not captured.
		u.pushed = u.pushed && d.now-max(u.cluster.answered, u.first) < outOfSyncFor
		u.last = max(u.last, u.asked)
		if u.pushed && d.lostAt < u.first && d.now-u.first < u.kind.quiet {
			u.last = max(u.last, u.cluster.answered)
		}
		if o := u.cluster.outageOf(u.origin.BrokerID); o != nil && o.raised() {
			u.cause = &o.finding
		} else if o != nil {
			u.stopped = o.orderly()
			u.shutDown = o.shutDown()
		}
		// Nothing says for how long it had been so before the traffic began.
		u.likely = u.last-u.first < outOfSyncFor
		if !u.likely || d.ending && u.fromStart && !u.stopped {
			d.raise(u)
		}
	} else {
		u.last = max(u.last, u.ended)
		d.resolve(u)
	}
	u.finding.review(d)
	if u.closed {
		d.laggingCount -= u.size
		u.cluster.lagging = slices.DeleteFunc(u.cluster.lagging, func(other *underReplication) bool { return other == u })
	}
}

func (u *underReplication) describe() (msg, advice string) {
	msg = sentences(
		fmt.Sprintf("%s was out of sync on %s (%s)%s, which left as few as %s up to date", capital(u.origin.BrokerName()), text.Counted(u.count, "partition"), u.names,
			when(u.last-u.first >= time.Second, " for "+when(u.fromStart || u.size > 0, "at least ")+text.Duration(u.last-u.first)), text.Counted(u.fewest, "replica")),
		when(u.shutDown, "It had been shut down"),
		choose(u.size == 0, "It has caught up", "It was not seen to catch up"))
	return msg, "Check that the broker is running and can reach the others' replication listener, and that its disk and network keep up; if it is merely behind, raise num.replica.fetchers. " +
		"Restart no other broker meanwhile: below min.insync.replicas, writes with acks=all fail."
}
