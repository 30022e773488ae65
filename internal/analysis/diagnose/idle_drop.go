package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// It comes back only after each long silence, so the quiet time is long too.
var idleDrop = &kind{"idle_drop", event.Warn, time.Hour}

const (
	// idleSilence is the least silence that can be to blame. Heartbeats and
	// fetches come more often, and no firewall forgets a connection sooner.
	idleSilence = 10 * time.Second
	// answerPatience is how long a request must have gone unanswered, if no
	// reset came. Less may be a client that simply closed.
	answerPatience = 2 * time.Second
	// reconnectTime is how long the client is given to reach the broker again.
	reconnectTime = 30 * time.Second
)

// idleDrops holds a cluster's connections that were dead after a silence.
type idleDrops struct {
	finding
	// suspects count once the client has got through on a new connection, which
	// shows that the broker was not the one at fault.
	suspects []idleSuspect
	shortest time.Duration
	resets   int64
	worst    string
}

type idleSuspect struct {
	origin   event.Origin
	name     string
	client   *client
	listener *listener
	sent     instant
	idle     time.Duration
	reset    bool
}

// arrivedAt returns when the client was first answered on a new connection to
// a listener after a time, or 0.
func (c *client) arrivedAt(l *listener, after instant) instant {
	for _, a := range c.arrivals {
		if a.listener == l && a.at > after {
			return a.at
		}
	}
	return 0
}

func (d *diagnoser) lostAfterIdling(e *event.Event, c *conn) {
	idle := millis(e.IdleMillis.Value)
	reset := e.ClosedBy == "broker" && e.Reset.Value
	silent := e.ClosedBy != "broker" && d.at-c.waitingSince >= answerPatience && !e.APIKey.Is(joinGroup)
	if idle < idleSilence || !c.answered || c.waitingSince == 0 || !reset && !silent {
		return
	}
	if i := open[idleDrops](d, idleDrop, c.cluster, "", e); len(i.suspects) < maxOngoing {
		s := idleSuspect{e.Origin, clientName(e), c.client, c.listener, c.waitingSince, idle, reset}
		s.origin.RequestPacket = c.waitingPacket
		i.suspects = append(i.suspects, s)
	}
}

func (i *idleDrops) review(d *diagnoser) {
	waiting := i.suspects[:0]
	for _, s := range i.suspects {
		switch arrived := s.client.arrivedAt(s.listener, s.sent); {
		case i.cluster.outageAt(s.listener, s.origin.BrokerID) != nil:
		case arrived != 0:
			i.confirm(s, arrived)
		case d.now-s.sent < reconnectTime:
			waiting = append(waiting, s)
		}
	}
	i.suspects = waiting
	if i.count > 0 {
		d.raise(i)
	} else if len(waiting) == 0 {
		d.resolve(i)
	}
	i.finding.review(d)
}

func (i *idleDrops) confirm(s idleSuspect, arrived instant) {
	i.count++
	if i.count == 1 {
		i.first = s.sent
		i.last = arrived
		i.shortest = s.idle
		i.likely = true
		i.origin.Client = s.origin.Client
		i.origin.ClientID = s.origin.ClientID
		i.origin.Broker = s.origin.Broker
		i.origin.BrokerID = s.origin.BrokerID
	}
	i.first = min(i.first, s.sent)
	i.last = max(i.last, arrived)
	i.shortest = min(i.shortest, s.idle)
	i.clients.add(s.name)
	i.cite(place{s.origin.File, s.origin.RequestPacket})
	if s.reset {
		i.resets++
		i.cite(place{s.origin.File, s.origin.Packet})
	}
	if arrived-s.sent > i.impact {
		i.impact = arrived - s.sent
		i.worst = s.name
	}
}

func (i *idleDrops) describe() (msg, advice string) {
	fate := fmt.Sprintf("was reset on %d and never answered on %d", i.resets, i.count-i.resets)
	if i.resets == 0 || i.resets == i.count {
		fate = choose(i.resets == 0, "was never answered", "was met with a reset")
	}
	return sentences(
			fmt.Sprintf("%s of %s died while idle for %s%s: the next request %s, though a new connection to the same broker worked",
				text.Counted(i.count, "connection"), i.clients, text.Duration(i.shortest), when(i.count > 1, " or more"), fate),
			fmt.Sprintf("%s lost %s", i.worst, text.Duration(i.impact))),
		fmt.Sprintf("A firewall, NAT or load balancer on the way forgets idle connections. Set the client's connections.max.idle.ms below its timeout, which is under %s, or raise that timeout.", text.Duration(i.shortest))
}
