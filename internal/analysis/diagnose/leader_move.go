package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// Moves that follow each other within the quiet time are one wave: a restart
// or a rebalancing of leaders moves thousands, in batches.
var _ = register[leaderMove](kind{
	name: "leader_move", level: event.Info, rank: ofClient, quiet: 10 * time.Second,
	when:   "Leaders change. Moves under 10 s apart are one finding, as is an orderly shutdown. It is a warning if a client stalled for over 1 s.",
	events: []event.Kind{event.LeaderChange},
	apis:   []int16{kafka.Produce, kafka.Fetch},
})

const (
	// moveSettles is how long clients are given to follow a move before it is reported.
	moveSettles = 2 * time.Second
	// noticeableStall is far above the retry backoff of every common client
	// (100 to 250 ms), so a longer wait is not just the cost of one retry.
	noticeableStall = time.Second
)

type leaderMove struct {
	base
	// following counts the clients' partitions that have yet to find their new leader.
	following int
}

// wave is a run of leader changes. Its count is the number of moves.
type wave struct {
	finding
	// partitions are all that changed, and moved those that got a leader.
	partitions, moved names
	from, to          names
	// source is the broker that lost the first partition.
	source     event.Opt[int32]
	leaderless int64
	// absence is that of the source, if it left.
	absence *state.Absence
	// announced is true if the source said that it was shutting down.
	announced bool
	detours   detours
}

func (x *leaderMove) observe(e *event.Event, c *state.Conn) {
	if e.Kind == event.LeaderChange {
		x.leaderChanged(e)
	} else if (len(e.Errors) > 0 || x.following > 0) && !e.ReplicaID.Known && e.LatencyMillis.Known {
		x.followDetours(e, c)
	}
}

func (x *leaderMove) leaderChanged(e *event.Event) {
	if e.PreviousLeader.Is(-1) && find[wave](&x.base, x.Cluster(e), "") == nil {
		return // a new partition gets its first leader
	}
	m := open[wave](&x.base, "", e)
	m.narrowSubject(e)
	m.note(e)
	m.partitions.add(e.PartitionName())
	if e.Leader.Value < 0 {
		m.leaderless++
	} else {
		m.moved.add(e.PartitionName())
		m.to.add(fmt.Sprint(e.Leader.Value))
	}
	if e.PreviousLeader.Known && e.PreviousLeader.Value >= 0 {
		m.source = cmp.Or(m.source, e.PreviousLeader)
		m.from.add(fmt.Sprint(e.PreviousLeader.Value))
	}
}

// narrowSubject keeps what all the moves have in common.
func (m *wave) narrowSubject(e *event.Event) {
	switch {
	case m.count == 0:
		m.about = e.Subject
		m.origin = event.Origin{}
		m.problem = event.Problem{}
	case m.about.TopicID != e.TopicID || e.TopicID == "" && m.about.Topic != e.Topic:
		m.about = event.Subject{}
	default:
		m.about.Topic = e.Topic
		if m.about.Partition != e.Partition {
			m.about.Partition = event.Opt[int32]{}
		}
	}
}

func (x *leaderMove) explain(i *progress.Impact, s *progress.Sign) incident {
	c := x.clusterOf(s)
	m := find[wave](&x.base, c, "")
	if m != nil && m.count > 0 && s.IsRefusal(kafka.IsLeaderError) && m.last >= i.First-moveSettles {
		m.client = i.Client
		return m
	}
	if s.BelowMinISR {
		return nil
	}
	for _, a := range c.Absences {
		if (a.Orderly() || a.HandedOver()) && followsFrom(a, i, s) {
			m, _ = openBlank[wave](&x.base, c, "", a.Since)
			m.source = cmp.Or(m.source, a.Broker.ID)
			m.absence = cmp.Or(m.absence, a)
			m.client = i.Client
			return m
		}
	}
	return nil
}

func (m *wave) review() {
	undecided := m.findCause()
	m.announced = m.announced || m.source.Known && m.d.BrokerWithID(m.cluster, m.source.Value).ShuttingDown != 0
	// The wait for a dead leader is told by the outage's finding.
	m.impact = m.detours.longest()
	m.level = choose(m.impact > noticeableStall && m.cause == nil, event.Warn, event.Info)
	if m.count > 0 && (m.d.waited(m.first, moveSettles) && !undecided || m.d.waited(m.last, m.kind.quiet)) {
		m.raise()
	}
	if m.d.ending && m.leaderless == 0 && !m.detours.unfinished() {
		m.close()
	}
	// Partitions that wait for their broker come back in the same wave.
	if m.leaderless > 0 && m.absence != nil && m.absence.Back == 0 && !m.absence.Expired {
		return
	}
	m.finding.review()
}

// findCause reports whether a broker has gone, and it is too early to say how.
func (m *wave) findCause() (undecided bool) {
	for _, a := range m.cluster.Absences {
		isSource := m.source.Known && m.source == a.Broker.ID
		if isSource && a.Back == 0 {
			m.absence = a
		}
		if isSource || !m.source.Known || a.Back != 0 {
			m.follows(causeOfAbsence(a))
			undecided = undecided || m.cause == nil && a.Back == 0 && a.Removed == 0 && !a.HandedOver()
		}
	}
	for _, q := range m.cluster.Silences {
		if !m.source.Known || m.source == q.Broker.ID {
			m.follows(findingOnSilence.Value(q))
		}
	}
	return undecided
}

func (m *wave) moves() string {
	brokers := func(word string, ids names) string {
		return when(!ids.empty(), " "+word+ids.verb(" broker ", " brokers ")+ids.String())
	}
	what := m.moved.String() + " moved"
	switch {
	case m.count == 0:
		return ""
	case m.leaderless == m.count:
		return m.partitions.String() + m.partitions.verb(" lost its leader", " lost their leaders")
	case m.leaderless > 0 && m.from.String() == m.to.String():
		return m.partitions.String() + " came back on" + m.to.verb(" broker ", " brokers ") + m.to.String()
	case m.count > 1 && m.about.Partition.Known:
		what = m.about.PartitionName() + " moved" + when(m.count-m.leaderless > 1, " "+times(m.count-m.leaderless)+",")
	case m.count-m.leaderless > 1:
		what = fmt.Sprintf("%d partition leaders (%s) moved", m.count-m.leaderless, m.moved)
	}
	return what + brokers("from", m.from) + brokers("to", m.to)
}

func (m *wave) describe() (msg, advice string) {
	left := m.absence != nil && m.cause == nil
	shutDown := m.cause == nil && (m.announced || left && m.absence.Orderly())
	source := capital(brokerName(m.source.Value))
	if !m.source.Known && left {
		source = brokerWithAddress(m.absence.Broker)
	}
	msg = sentences(m.moves(),
		when(m.leaderless > 0 && m.leaderless < m.count, text.Counted(m.leaderless, "partition")+" had no leader for a time"),
		when(shutDown, source+" handed over because it was shut down in an orderly way"),
		when(left && !shutDown, source+" left the cluster, and the traffic does not show why"),
		when(m.impactCount == 0, m.detours.String()))
	return msg, cmp.Or(
		when(m.cause != nil, "This follows from the broker's outage, and needs no action of its own."),
		when(m.leaderless > 0, "A partition has no leader while none of its in-sync replicas is up. Start those brokers, and give the topic a replication factor of 3."),
		when(left && !shutDown, "Unless that broker was stopped on purpose, check that it is up, and read the end of its log."),
		when(m.currentLevel() > event.Info, "A move should cost a client well under a second. Lower "+m.library().name(retryBackoff)+", and check that it can reach the new leader."),
		"Nothing, if a restart, a reassignment or a leader election was meant to happen: clients follow a move by themselves. auto.leader.rebalance.enable also moves leaders back to their preferred brokers.",
	)
}
