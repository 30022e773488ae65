package diagnose

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

// A wrong advertised address may show only as a client that asks where a
// topic's leaders are, and never goes there. This file follows such clients.

const (
	// seekPatience is how long a client may take to reach a leader. A lookup and
	// a handshake take milliseconds, and a lost SYN is sent again after 1 s.
	seekPatience = 3 * time.Second
	// insistentAsks is how many Metadata requests within insistence show that a
	// client needs the leaders. An admin tool asks once or twice, a monitor slowly.
	insistentAsks = 5
	insistence    = 10 * time.Second
)

// roster is the brokers as one listener advertises them.
type roster struct {
	// name is the first address that it ever listed.
	name      string
	brokers   []event.Advertised
	listeners []*listener
	// via is the address that last gave it out, to lastAsker.
	via, lastAsker string
	// followed is true once a client that was given it has reached a leader.
	followed bool
}

// works reports whether any of its addresses is known to lead to a broker.
func (r *roster) works() bool {
	return r.followed || slices.ContainsFunc(r.listeners, func(l *listener) bool { return l.answered != 0 })
}

// seeker is a client that has been told where its leaders are.
type seeker struct {
	client           *client
	name, topic, via string
	roster           *roster
	since            instant
	asks             int
	// producesOrConsumes is true if it has shown that it is no admin tool.
	producesOrConsumes bool
}

func (d *diagnoser) advertised(e *event.Event, c *conn) {
	if len(e.Advertised) == 0 {
		return
	}
	r := d.roster(e.Advertised)
	r.via = e.Broker
	r.lastAsker = clientName(e)
	if c.client.seeking != nil || len(e.Topics) == 0 || c.opened == 0 || c.lossy || r.works() || !leadsHere(e) {
		return
	}
	u := open[unreachable](d, unreachableListener, c.cluster, r.name, e)
	s := &seeker{client: c.client, name: clientName(e), topic: e.Topics[0], via: e.Broker, roster: r, since: d.at, asks: 1}
	c.client.seeking = s
	if len(u.seekers) < maxEvidence {
		u.seekers = append(u.seekers, s)
	}
	u.cite(placeOf(e))
	if u.dials == 0 {
		u.roster = r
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

func (d *diagnoser) roster(brokers []event.Advertised) *roster {
	r := d.listener(brokers[0].Address).roster
	if r != nil && slices.EqualFunc(r.brokers, brokers, func(a, b event.Advertised) bool { return a.BrokerID == b.BrokerID && a.Address == b.Address }) {
		for _, l := range r.listeners {
			l.seen = d.now
		}
		return r
	}
	listeners := make([]*listener, len(brokers))
	for i, a := range brokers {
		listeners[i] = d.listener(a.Address)
		r = cmp.Or(r, listeners[i].roster)
	}
	if r == nil {
		r = &roster{name: brokers[0].Address}
	}
	r.brokers = append(r.brokers[:0], brokers...)
	r.listeners = listeners
	for _, l := range listeners {
		l.roster = r
	}
	return r
}

// followSeeker learns what a client does after it was told of its leaders.
func (d *diagnoser) followSeeker(e *event.Event, c *conn) {
	s := c.client.seeking
	if s == nil {
		return
	}
	switch e.APIKey.Value {
	case apiVersions, saslHandshake, saslAuthenticate, getTelemetry, pushTelemetry:
	case metadata:
		s.asks++
		s.producesOrConsumes = s.producesOrConsumes || s.asks >= insistentAsks && d.at-s.since < insistence
	case initProducerID, findCoordinator:
		s.producesOrConsumes = true
	default:
		s.roster.followed = true
		c.client.seeking = nil
		return
	}
	// A new connection to the same address may be a second bootstrap.
	if e.Broker != s.via && c.opened > s.since {
		c.client.seeking = nil
	}
}

func (u *unreachable) reviewSeekers(d *diagnoser) {
	u.seekers = slices.DeleteFunc(u.seekers, func(s *seeker) bool {
		if s.client.seeking == s && (!d.sawAll(s.client, s.since) || d.now-s.since > u.kind.quiet) {
			s.client.seeking = nil
		}
		return s.client.seeking != s
	})
	if u.roster == nil || u.roster.works() || len(u.seekers) == 0 && !u.raised() {
		d.resolve(u)
		return
	}
	var stuck names
	for _, s := range u.seekers {
		// A client that has closed a connection since may have gone for good.
		until := d.now
		if s.client.left > s.since {
			until = s.client.left
		}
		if s.producesOrConsumes && until-s.since >= seekPatience {
			stuck.add(s.name)
			u.last = max(u.last, until)
		}
	}
	if len(stuck.list) > 0 {
		u.clients = stuck
		u.count = int64(len(stuck.list))
		u.impact = u.last - u.first
		u.cluster.disturbed = u.last
		d.raise(u)
	}
}
