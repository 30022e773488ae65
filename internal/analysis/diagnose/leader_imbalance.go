package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

var _ = register[leaderImbalance](kind{
	name: "leader_imbalance", level: event.Warn, quiet: time.Hour,
	when:   "One broker leads three quarters of 6 or more partitions that other brokers could lead (nine tenths if there are two), and no leader has moved for 30 s.",
	events: []event.Kind{event.PartitionState, event.LeaderChange, event.ISRChange},
})

const (
	leastLeaders = 6
	// balanceSettles lets a restart, or a long listing, come to its end.
	balanceSettles = 30 * time.Second
)

type leaderImbalance struct{ base }

// leadership counts the partitions that have another in-sync replica, by leader.
type leadership struct {
	led, misplaced map[int32]int
	changed, moved state.Instant
	place          state.Place
}

// counted is how a partition was last counted.
type counted struct {
	leader    event.Opt[int32]
	misplaced bool
}

var (
	leadershipIn = state.NewSlot[*state.Cluster, leadership]()
	countedAs    = state.NewSlot[*state.Topic, map[int32]counted]()
)

type imbalance struct {
	finding
	total, misplaced, brokers int
}

func (x *leaderImbalance) observe(e *event.Event, _ *state.Conn) {
	p := x.PartitionOf(e)
	l := leadershipIn.Of(p.Topic.Cluster)
	if l.led == nil {
		l.led = map[int32]int{}
		l.misplaced = map[int32]int{}
	}
	byIndex := countedAs.Of(p.Topic)
	if *byIndex == nil {
		*byIndex = map[int32]counted{}
	}
	l.add((*byIndex)[p.Index], -1)
	var now counted
	if len(p.ISR) > 1 && len(p.Replicas) > 1 && slices.Contains(p.ISR, p.Leader.Value) {
		now = counted{leader: p.Leader, misplaced: p.Replicas[0] != p.Leader.Value && slices.Contains(p.ISR, p.Replicas[0])}
	}
	(*byIndex)[p.Index] = now
	l.add(now, 1)
	l.changed = x.At
	l.place = state.PlaceOf(e)
	if e.Kind != event.PartitionState {
		l.moved = x.At
	}
}

func (l *leadership) add(c counted, n int) {
	if c.leader.Known {
		l.led[c.leader.Value] += n
		l.misplaced[c.leader.Value] += choose(c.misplaced, n, 0)
	}
}

func (x *leaderImbalance) review() {
	for _, c := range x.Clusters() {
		l := leadershipIn.Of(c)
		if l.changed != 0 && x.waited(l.changed, balanceSettles) && x.Now-l.moved >= balanceSettles {
			x.weigh(c, l)
			l.changed = 0
		}
	}
}

func (x *leaderImbalance) weigh(c *state.Cluster, l *leadership) {
	var busiest int32
	total := 0
	for _, a := range c.Advertised {
		total += l.led[a.BrokerID]
		if l.led[a.BrokerID] > l.led[busiest] {
			busiest = a.BrokerID
		}
	}
	led := l.led[busiest]
	brokers := len(c.Advertised)
	if total < leastLeaders || brokers < 2 || led*4 < total*3 || brokers == 2 && led*10 < total*9 {
		if b := find[imbalance](&x.base, c, ""); b != nil {
			b.close()
		}
		return
	}
	b, _ := openBlank[imbalance](&x.base, c, "", l.changed)
	b.blame(x.BrokerWithID(c, busiest))
	b.count = int64(led)
	b.total = total
	b.misplaced = l.misplaced[busiest]
	b.brokers = brokers
	b.last = l.changed
	b.cite(l.place)
	b.raise()
}

func (b *imbalance) describe() (msg, advice string) {
	what := fmt.Sprintf("%s leads %d of %d replicated partitions, in a cluster of %d brokers", capital(b.origin.BrokerName()), b.count, b.total, b.brokers)
	if b.misplaced*3 < int(b.count) {
		return sentences(what, "It is their preferred leader"), "Put other brokers first in these partitions' lists of replicas with kafka-reassign-partitions, and then elect the preferred leaders."
	}
	return sentences(what, fmt.Sprintf("%d of them prefer another broker, which is in sync", b.misplaced)),
		"Run kafka-leader-election --election-type preferred --all-topic-partitions, and check that auto.leader.rebalance.enable is true."
}
