package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// Moves that follow each other within the quiet time are one wave: a restart
// or a rebalancing of leaders moves thousands, in batches.
var leaderMoved = &kind{"leader_move", event.Info, 10 * time.Second}

// moveSettles is how long clients are given to follow a move before it is reported.
const moveSettles = 2 * time.Second

// leaderMove is a wave of leader changes. Its count is the number of moves.
type leaderMove struct {
	finding
	partitions names
	from, to   names
	// source is the broker that lost the first partition.
	source     event.Opt[int32]
	leaderless int64
	// left is true if the source left the cluster, and shutDown if it handed
	// over because it was being stopped.
	left, shutDown bool
	delays         delays
}

func (d *diagnoser) leaderChanged(e *event.Event) {
	c := d.cluster(e)
	if e.PreviousLeader.Is(-1) && find[*leaderMove](d, leaderMoved, c, "") == nil {
		return // a new partition gets its first leader
	}
	m := open[leaderMove](d, leaderMoved, c, "", e)
	if m.count == 0 {
		m.about = e.Subject
		m.origin = event.Origin{}
		m.problem = event.Problem{}
	} else if m.about.TopicID != e.TopicID || e.TopicID == "" && m.about.Topic != e.Topic {
		m.about = event.Subject{}
	} else {
		m.about.Topic = e.Topic
		if m.about.Partition != e.Partition {
			m.about.Partition = event.Opt[int32]{}
		}
	}
	m.note(e)
	m.partitions.add(e.PartitionName())
	if e.Leader.Value < 0 {
		m.leaderless++
	} else {
		m.to.add(fmt.Sprint(e.Leader.Value))
	}
	if e.PreviousLeader.Known && e.PreviousLeader.Value >= 0 {
		m.source = cmp.Or(m.source, e.PreviousLeader)
		m.from.add(fmt.Sprint(e.PreviousLeader.Value))
		d.handedOver(c, e.PreviousLeader)
	}
	c.disturbed = d.at
	for _, o := range c.outages {
		if o.back == 0 && e.Leader.Value >= 0 && (!e.PreviousLeader.Known || e.PreviousLeader == o.origin.BrokerID) {
			o.moves++
			break
		}
	}
}

// handedOver notes the start of what may be a broker's orderly shutdown.
func (d *diagnoser) handedOver(c *cluster, id event.Opt[int32]) {
	if b := d.broker(c, id); d.at-b.handedOver >= handOverTime {
		b.handedOver = d.at
	}
}

func (d *diagnoser) refusedByFormerLeader(e *event.Event, c *conn, s *stall, write bool) {
	m := open[leaderMove](d, leaderMoved, c.cluster, "", e)
	s.move = m
	m.last = max(m.last, d.at)
	c.cluster.disturbed = d.at
	m.cite(placeOf(e))
	wait := delay{who: clientName(e), write: write, refusals: s.refusals, unfinished: true}
	if d.sawAll(c.client, s.first) {
		wait.length = d.at - s.first
	}
	m.delays.add(wait)
	d.handedOver(c.cluster, e.BrokerID)
	d.broker(c.cluster, e.BrokerID).refused = d.at
}

func (m *leaderMove) resumed(d *diagnoser, e *event.Event, wait delay) {
	m.last = max(m.last, d.at)
	m.cite(placeOf(e))
	m.delays.add(wait)
}

func (m *leaderMove) review(d *diagnoser) {
	undecided := false
	for _, o := range m.cluster.outages {
		switch related := !m.source.Known || m.source == o.origin.BrokerID || o.back != 0; {
		case !related:
		case o.raised():
			m.cause = &o.finding
		case o.orderly():
			m.left = m.left || m.source.Known && o.back == 0
			m.shutDown = m.shutDown || m.source.Known && o.back == 0 && o.shutDown()
		default:
			undecided = o.back == 0
		}
	}
	m.shutDown = m.shutDown || m.source.Known && d.broker(m.cluster, m.source).shuttingDown != 0
	// The wait for a dead leader is told by the outage's finding.
	level := event.Info
	m.impact = m.delays.longest()
	if m.impact > noticeableStall && m.cause == nil {
		level = event.Warn
	}
	if level != m.level {
		m.level = level
		d.update(m)
	}
	if m.count > 0 && (d.waited(m.first, moveSettles) && !undecided || d.waited(m.last, m.kind.quiet)) {
		d.raise(m)
	}
	if d.ending && m.leaderless == 0 && !slices.ContainsFunc(m.delays, func(wait delay) bool { return wait.unfinished }) {
		d.resolve(m)
	}
	m.finding.review(d)
}

func (m *leaderMove) describe() (msg, advice string) {
	brokers := func(word string, ids names) string {
		return when(len(ids.list) > 0, " "+word+ids.verb(" broker ", " brokers ")+ids.String())
	}
	what := m.partitions.String() + " moved"
	switch {
	case m.leaderless == m.count:
		what = m.partitions.String() + m.partitions.verb(" lost its leader", " lost their leaders")
	case m.count > 1 && m.about.Partition.Known:
		what = m.about.PartitionName() + " moved" + when(m.count-m.leaderless > 1, " "+times(m.count-m.leaderless)+",")
	case m.count > 1:
		what = fmt.Sprintf("%d partition leaders (%s) moved", m.count-m.leaderless, m.partitions)
	}
	parts := []string{
		what + when(m.leaderless < m.count, brokers("from", m.from)+brokers("to", m.to)),
		when(m.leaderless > 0 && m.leaderless < m.count, text.Counted(m.leaderless, "partition")+" had no leader for a time"),
		when(m.shutDown, capital(brokerName(m.source.Value))+" handed over because it was shut down in an orderly way"),
		when(m.left && !m.shutDown && m.cause == nil, capital(brokerName(m.source.Value))+" left the cluster, and the traffic does not show why"),
	}
	var waits []string
	for _, wait := range m.delays {
		said := wait.who + " was refused " + times(wait.refusals)
		if !wait.unfinished {
			said += choose(wait.write, " and wrote again", " and read again") + when(wait.length > 0, " after "+text.Duration(wait.length))
		} else if wait.length > 0 {
			said += " in " + text.Duration(wait.length) + ", and was not seen to get through"
		}
		waits = append(waits, said)
	}
	advice = cmp.Or(
		when(m.cause != nil, "This follows from the broker's outage, and needs no action of its own."),
		when(m.leaderless > 0, "A partition has no leader while none of its in-sync replicas is up. Start those brokers, and give the topic a replication factor of 3."),
		when(m.left && !m.shutDown, "Unless that broker was stopped on purpose, check that it is up, and read the end of its log."),
		when(m.level == event.Warn, "A move should cost a client well under a second. Lower its retry.backoff.ms and retry.backoff.max.ms, and check that it can reach the new leader."),
		"Nothing, if a restart, a reassignment or a leader election was meant to happen: clients follow a move by themselves. auto.leader.rebalance.enable also moves leaders back to their preferred brokers.",
	)
	return sentences(append(parts, strings.Join(waits, "; "))...), advice
}
