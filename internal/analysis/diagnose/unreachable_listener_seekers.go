package diagnose

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// A wrong advertised address may show only as a client that asks where a
// topic's leaders are, and never goes there. This file follows such clients.

const (
	// seekTimeout is how long a client may take to reach a leader. A lookup and
	// a handshake take milliseconds, and a lost SYN is sent again after 1 s.
	seekTimeout = 3 * time.Second
	// insistentAsks is how many Metadata requests within insistence show that a
	// client needs the leaders. An admin tool asks once or twice, a monitor slowly.
	insistentAsks = 5
	insistence    = 10 * time.Second
)

// brokerList is the brokers as one listener advertises them.
type brokerList struct {
	// name is the first address that it ever listed.
	name      string
	brokers   []event.Advertised
	listeners []*state.Listener
	// via is the address that last gave it out, to lastAsker.
	via, lastAsker string
	// followed is true once a client that was given it has reached a leader.
	followed bool
}

// works reports whether any of its addresses is known to lead to a broker.
func (r *brokerList) works() bool {
	return r.followed || slices.ContainsFunc(r.listeners, func(l *state.Listener) bool { return l.Answered != 0 })
}

// seeker is a client that has been told where its leaders are.
type seeker struct {
	client           *state.Client
	name, topic, via string
	list             *brokerList
	since            state.Instant
	asks             int
	// producesOrConsumes is true if it has shown that it is no admin tool.
	producesOrConsumes bool
}

var (
	listOf   = state.NewSlot[*state.Listener, *brokerList]()
	seekerOf = state.NewSlot[*state.Client, *seeker]()
)

func (x *unreachableListener) stopSeeking(s *seeker) {
	*seekerOf.Of(s.client) = nil
	x.seeking--
}

func (x *unreachableListener) advertised(e *event.Event, c *state.Conn) {
	if len(e.Advertised) == 0 {
		return
	}
	r := x.brokerList(e.Advertised)
	r.via = e.Broker
	r.lastAsker = clientName(e)
	if seekerOf.Value(c.Client.Family) != nil || len(e.Topics) == 0 || len(e.Errors) > 0 || c.Opened == 0 || c.Lost != 0 || r.works() || !leadsHere(e) {
		return
	}
	u := open[unreachable](&x.base, r.name, e)
	u.detector = x
	s := &seeker{client: c.Client.Family, name: clientName(e), topic: e.Topics[0], via: e.Broker, list: r, since: x.At, asks: 1}
	*seekerOf.Of(s.client) = s
	x.seeking++
	if len(u.seekers) < maxEvidence {
		u.seekers = append(u.seekers, s)
	}
	u.cite(state.PlaceOf(e))
	if u.dials.Count == 0 {
		u.list = r
		u.via = s.via
		u.likely = true
		u.about.Topic = s.topic
		u.clients.add(s.name)
		for _, a := range e.Advertised {
			u.addresses.add(when(a.Leads, a.Address))
		}
	}
}

// leadsHere reports whether the broker that answers is among the leaders. If
// it is not, the client may well go on to one that the tap cannot see.
func leadsHere(e *event.Event) bool {
	return !slices.ContainsFunc(e.Advertised, func(a event.Advertised) bool {
		return !a.Leads && (!e.BrokerID.Known || e.BrokerID.Value == a.BrokerID)
	})
}

func (x *unreachableListener) brokerList(brokers []event.Advertised) *brokerList {
	r := listOf.Value(x.Listener(brokers[0].Address))
	if r != nil && slices.EqualFunc(r.brokers, brokers, func(a, b event.Advertised) bool { return a.BrokerID == b.BrokerID && a.Address == b.Address }) {
		return r
	}
	listeners := make([]*state.Listener, len(brokers))
	for i, a := range brokers {
		listeners[i] = x.Listener(a.Address)
		r = cmp.Or(r, listOf.Value(listeners[i]))
	}
	if r == nil {
		r = &brokerList{name: brokers[0].Address}
	}
	r.brokers = append(r.brokers[:0], brokers...)
	r.listeners = listeners
	for _, l := range listeners {
		*listOf.Of(l) = r
	}
	return r
}

// followSeeker learns what a client does after it was told of its leaders.
func (x *unreachableListener) followSeeker(e *event.Event, c *state.Conn) {
	s := seekerOf.Value(c.Client.Family)
	if s == nil {
		return
	}
	switch key := e.APIKey.Value; {
	case kafka.IsHandshake(key):
	case key == kafka.Metadata:
		s.asks++
		s.producesOrConsumes = s.producesOrConsumes || s.asks >= insistentAsks && x.At-s.since < insistence
	case key == kafka.InitProducerID, key == kafka.FindCoordinator && len(e.Errors) == 0:
		s.producesOrConsumes = true
	case key == kafka.FindCoordinator:
	default:
		s.list.followed = true
		x.stopSeeking(s)
		return
	}
	// A new connection to the same address may be a second bootstrap.
	if e.Broker != s.via && c.Opened > s.since {
		x.stopSeeking(s)
	}
}

func (u *unreachable) reviewSeekers() {
	d := u.d
	u.seekers = slices.DeleteFunc(u.seekers, func(s *seeker) bool {
		if seekerOf.Value(s.client) == s && (!d.SawAll(s.client, s.since) || d.Now-s.since > u.kind.quiet) {
			u.detector.stopSeeking(s)
		}
		return seekerOf.Value(s.client) != s
	})
	if u.list == nil || u.list.works() || len(u.seekers) == 0 && !u.raised() {
		u.close()
		return
	}
	var stuck names
	for _, s := range u.seekers {
		// A client that has closed a connection since may have gone for good.
		until := d.Now
		if s.client.Left > s.since {
			until = s.client.Left
		}
		if s.producesOrConsumes && until-s.since >= seekTimeout {
			stuck.add(s.name)
			d.ledger.NeverArrived(s.client, d.Partition(d.Topic(u.cluster, s.topic, ""), -1), s.since, until)
			u.last = max(u.last, until)
		}
	}
	if len(stuck.list) > 0 {
		u.clients = stuck
		u.count = int64(len(stuck.list))
		u.impact = u.last - u.first
		u.cluster.Disturbed = u.last
		u.raise()
	}
}
