package diagnose

import (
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

var _ = register[underReplicated](kind{
	name: "under_replicated", level: event.Warn, rank: ofPartition, quiet: time.Hour,
	when:   "A replica is still out of sync after 30 s, or was so from first sight to the end, or readers wait because too few are in sync.",
	events: []event.Kind{event.ISRChange, event.PartitionState, event.TopicState},
	apis:   []int16{kafka.Metadata},
})

const (
	// outOfSyncFor is the default replica.lag.time.max.ms: a follower that was
	// only restarted or briefly behind is back within that time again.
	outOfSyncFor      = 30 * time.Second
	maxLaggingBrokers = 256
	usualReplicas     = 3
)

type underReplicated struct {
	base
	// lagging counts the replicas that are out of sync.
	lagging int
}

// underReplication is one broker's replicas that are out of sync. Its count is
// the most partitions that were so at once.
type underReplication struct {
	finding
	detector *underReplicated
	missing  map[*state.Partition]bool
	names    names
	// fewest is the smallest set of in-sync replicas that was left.
	fewest int
	// fromStart is true if it was so already when the partitions were first seen.
	fromStart bool
	// pushed is true if it was learnt from the controller, which would also tell
	// of its end. Clients learn only by asking.
	pushed bool
	// topics holds the names of the topics, and asked when Metadata last covered one.
	topics       map[string]bool
	asked, ended state.Instant
	// stopped is true if the broker may have been shut down, and shutDown if it was.
	stopped, shutDown bool
	// mayObserve is true if the cluster has replicas that are out of sync by design.
	mayObserve bool
	// holdsReaders is true if it left a partition below min.insync.replicas.
	holdsReaders bool
	// trailing is true if it is last in a long list of replicas, as observers are.
	trailing bool
}

var laggingIn = state.NewSlot[*state.Cluster, []*underReplication]()

func (x *underReplicated) observe(e *event.Event, _ *state.Conn) {
	lagging := laggingIn.Value(x.Cluster(e))
	switch e.Kind {
	case event.Exchange:
		// If the answer showed the replicas back, the events that follow will say so.
		for _, u := range lagging {
			if e.LatencyMillis.Known && slices.ContainsFunc(e.Topics, func(name string) bool { return u.topics[name] }) {
				u.asked = x.At
			}
		}
	case event.TopicState:
		for _, u := range lagging {
			u.forgetDeleted()
		}
	default:
		x.replicasSeen(e, lagging)
	}
}

func (x *underReplicated) replicasSeen(e *event.Event, lagging []*underReplication) {
	p := x.PartitionOf(e)
	for _, u := range lagging {
		id := u.origin.BrokerID.Value
		if slices.Contains(e.ISR, id) || slices.Contains(e.AddingReplicas, id) || e.Replicas != nil && !slices.Contains(e.Replicas, id) {
			u.caughtUp(p)
		}
	}
	// Replicas that a reassignment adds are not yet in sync, and that is no fault.
	// So one counts only if it was seen to drop out, or when the topic is first seen.
	firstSight := e.Kind == event.PartitionState && p.Topic.Described == x.At && e.State != event.StateReassigning
	suspects := choose(firstSight, e.Replicas, e.PreviousISR)
	// No real partition has more replicas than this, or one in sync that it lacks.
	const mostReplicas = 32
	if len(suspects) > mostReplicas || len(e.ISR) == 0 || e.Replicas != nil && !slices.Contains(e.Replicas, e.ISR[0]) {
		return
	}
	for _, id := range suspects {
		if !slices.Contains(e.ISR, id) && (e.Replicas == nil || slices.Contains(e.Replicas, id)) {
			x.fellBehind(e, p, id, firstSight)
		}
	}
}

func (x *underReplicated) fellBehind(e *event.Event, p *state.Partition, id int32, firstSight bool) {
	u := open[underReplication](&x.base, brokerName(id), e)
	if u.missing == nil {
		lagging := laggingIn.Of(u.cluster)
		u.detector = x
		if u.closed || !x.Room(len(*lagging), state.Fixed(maxLaggingBrokers), "brokers that are out of sync") {
			u.close()
			return
		}
		u.origin = event.Origin{BrokerID: event.Some(id)}
		u.about.Partition = event.Opt[int32]{}
		u.missing = map[*state.Partition]bool{}
		u.topics = map[string]bool{}
		u.fewest = len(e.ISR)
		u.fromStart = firstSight
		u.mayObserve = firstSight && x.Listener(e.Broker).Confluent
		u.trailing = firstSight && len(e.Replicas) > usualReplicas && slices.Index(e.Replicas, id) >= len(e.ISR)
		*lagging = append(*lagging, u)
	}
	if u.missing[p] || !x.Room(x.lagging, x.Limits.Partitions, "replicas that are out of sync") {
		return
	}
	u.missing[p] = true
	u.topics[p.Topic.Label()] = true
	x.lagging++
	u.count = max(u.count, int64(len(u.missing)))
	u.fewest = min(u.fewest, len(e.ISR))
	u.last = max(u.last, x.At)
	u.pushed = u.pushed || e.APIKey.Is(kafka.Fetch) || x.Client(e).IsBroker
	u.names.add(e.PartitionName())
	u.cite(state.PlaceOf(e))
	if u.about.Topic != e.Topic {
		u.about = event.Subject{}
	}
}

func (x *underReplicated) explain(_ *progress.Impact, s *progress.Sign) incident {
	if !s.BelowMinISR {
		return nil
	}
	for _, u := range laggingIn.Value(x.clusterOf(s)) {
		if u.missing[s.Partition] || u.holdsReaders && len(u.missing) == 0 {
			u.holdsReaders = true
			return u
		}
	}
	return nil
}

func (u *underReplication) caughtUp(p *state.Partition) {
	if u.missing[p] {
		delete(u.missing, p)
		u.detector.lagging--
		u.ended = u.d.At
	}
}

func (u *underReplication) forgetDeleted() {
	for p := range maps.Keys(u.missing) {
		if p.Topic.Deleted != 0 {
			u.caughtUp(p)
		}
	}
}

func (u *underReplication) review() {
	if len(u.missing) > 0 {
		u.reviewLagging()
	} else if !u.hurting() {
		u.last = max(u.last, u.ended)
		u.close()
	}
	u.finding.review()
	if u.closed {
		u.detector.lagging -= len(u.missing)
		lagging := laggingIn.Of(u.cluster)
		*lagging = slices.DeleteFunc(*lagging, func(other *underReplication) bool { return other == u })
	}
}

func (u *underReplication) reviewLagging() {
	d := u.d
	// Nodes talk all the time, so a long silence was not captured.
	u.pushed = u.pushed && d.Now-max(u.cluster.Answered, u.first) < outOfSyncFor
	u.last = max(u.last, u.asked)
	if u.pushed && d.SawAll(nil, u.first) && d.Now-u.first < u.kind.quiet {
		u.last = max(u.last, u.cluster.Answered)
	}
	if a := u.cluster.AbsenceOf(u.origin.BrokerID); a != nil {
		u.follows(causeOfAbsence(a))
		u.stopped = u.cause == nil
		u.shutDown = a.Orderly()
	}
	// An observer's broker is up.
	u.mayObserve = u.mayObserve && u.cluster.Lists(u.origin.BrokerID.Value)
	u.level = choose(u.mayObserve, event.Info, event.Warn)
	// Nothing says for how long it had been so before the traffic began.
	u.likely = u.last-u.first < outOfSyncFor && !d.snapshot
	if u.last-u.first >= outOfSyncFor || d.ending && u.fromStart && !u.stopped {
		u.raise()
	}
}

func (u *underReplication) describe() (msg, advice string) {
	length := when(u.last-u.first >= time.Second, " for "+when(u.fromStart || len(u.missing) > 0, "at least ")+text.Duration(u.last-u.first))
	what := fmt.Sprintf("%s was out of sync on %s (%s)%s, which left as few as %s up to date", capital(u.origin.BrokerName()), text.Counted(u.count, "partition"), u.names, length, text.Counted(u.fewest, "replica"))
	if u.mayObserve {
		return sentences(what, "This is Confluent Server, whose observers are outside the ISR by design"),
			"Nothing, if kafka-topics --describe lists this broker under Observers. Otherwise check that it can reach the others' replication listener, and that its disk and network keep up."
	}
	held := when(u.holdsReaders, "Below min.insync.replicas a leader still accepts writes with acks=1, but does not let them be read")
	return sentences(what, when(u.shutDown, "It had been shut down"), held, when(!u.d.snapshot, choose(len(u.missing) == 0, "It has caught up", "It was not seen to catch up"))),
		"Check that the broker is running and can reach the others' replication listener, and that its disk and network keep up; if it is merely behind, raise num.replica.fetchers. " +
			"Restart no other broker meanwhile: below min.insync.replicas, writes with acks=all fail." +
			when(u.trailing && u.cluster.Lists(u.origin.BrokerID.Value), " On Confluent Server it may be an observer, which is outside the ISR by design.")
}
