package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var _ = register[zooKeeperUnavailable](kind{
	name: "zookeeper_unavailable", level: event.Error, quiet: 5 * time.Minute,
	when:   "3 attempts to connect to ZooKeeper fail, over 5 s or more, and no server serves any client meanwhile.",
	events: []event.Kind{event.ZooKeeperExchange},
})

const (
	// An ensemble that elects a new leader turns its clients away for a second or two.
	unavailableAttempts = 3
	unavailableTime     = 5 * time.Second
)

type zooKeeperUnavailable struct{ base }

type zooKeeperOutage struct {
	finding
	// unreachable servers took no connection. The mute ones did, and gave no session.
	unreachable, mute names
	back              state.Instant
}

// lastZooKeeperOutage is kept with the first cluster, for the expiries that come after it.
var lastZooKeeperOutage = state.NewSlot[*state.Cluster, *finding]()

func (x *zooKeeperUnavailable) observe(e *event.Event, _ *state.Conn) {
	// A server without a quorum still answers four-letter words, which have no xid.
	isServed := e.LatencyMillis.Known && (e.Xid.Known || e.Op == "connect")
	isTurnedAway := e.Op == "connect" && e.Outcome == event.OutcomeUnanswered && !e.Lossy
	switch {
	case isServed:
		x.end()
	case isTurnedAway:
		x.fail(e)
	}
}

func (x *zooKeeperUnavailable) end() {
	o := find[zooKeeperOutage](&x.base, x.Clusters()[0], "")
	// The event of a write may come late.
	if o != nil && x.At > o.first {
		o.back = x.At
		o.span(x.At, x.At)
		o.close()
	}
}

func (x *zooKeeperUnavailable) fail(e *event.Event) {
	o, _ := openBlank[zooKeeperOutage](&x.base, x.Clusters()[0], "", x.At)
	o.note(e)
	o.clients.add(cmp.Or(e.Owner, netaddr.Host(e.Client)))
	if e.RequestBytes == 0 {
		o.unreachable.add(e.Server)
	} else {
		o.mute.add(e.Server)
	}
	if o.count >= unavailableAttempts && o.last-o.first >= unavailableTime {
		o.raise()
		*lastZooKeeperOutage.Of(o.cluster) = &o.finding
	}
}

func (o *zooKeeperOutage) describe() (msg, advice string) {
	return sentences(
			fmt.Sprintf("No ZooKeeper server that was seen served a client for %s: %s failed to connect %s", text.Duration(o.last-o.first), o.clients, times(o.count)),
			when(!o.unreachable.empty(), fmt.Sprintf("%s could not be reached", o.unreachable)),
			when(!o.mute.empty(), fmt.Sprintf("%s took connections but gave no session, as a server without a quorum does", o.mute)),
			choose(o.back != 0, "Clients are served again", "Until it is back, no leader can be elected and no topic changed")),
		"Ask each server for its state with the four-letter word srvr. More than half of an ensemble must be up, and reach each other on their quorum and election ports. " +
			"Do not restart brokers meanwhile: those that run keep serving their partitions."
}
