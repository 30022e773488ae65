package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var _ = register[unreachableListener](kind{
	name: "unreachable_listener", level: event.Error, rank: ofPartition,
	when: "An advertised address does not resolve or connect (after 20 s if the other brokers work), " +
		"or a producer or consumer is told of its leaders and has not reached them after 3 s.",
	events:  []event.Kind{event.ConnectionFailed, event.ConnectionOpen},
	allAPIs: true,
})

const (
	// dialTimeout lets a client try a name's other addresses first.
	dialTimeout = time.Second
	// crashTimeout applies when the other brokers can be reached, so that this
	// one may just have died. It is more than a cluster takes to notice that.
	crashTimeout = 20 * time.Second
)

type unreachableListener struct {
	base
	// seeking counts the clients that have been told of their leaders, and not gone there.
	seeking int
}

// unreachable is a list of advertised addresses that clients cannot get to.
// Its count is the number of failed dials, or else of clients that never came.
type unreachable struct {
	finding
	detector *unreachableListener
	list     *brokerList
	// via is the address that gave the list out.
	via       string
	addresses names
	// listener and broker are where the first dial went.
	listener *state.Listener
	broker   *state.Broker
	dials    state.Dials
	// seekers have been given the list, and have not acted on it.
	seekers []*seeker
}

var unreachableOf = state.NewSlot[*state.Broker, *unreachable]()

func (x *unreachableListener) observe(e *event.Event, c *state.Conn) {
	switch e.Kind {
	case event.ConnectionFailed:
		x.dialFailed(e)
	case event.ConnectionOpen:
		x.dialSucceeded(e, c)
	default:
		if x.seeking > 0 {
			x.followSeeker(e, c)
		}
		x.advertised(e, c)
	}
}

// dialFailed takes a failed dial that points to a wrong address rather than a dead broker.
func (x *unreachableListener) dialFailed(e *event.Event) {
	b := x.Broker(e)
	l := x.DialledListener(e)
	absence := b.Cluster.AbsenceAt(l, e.BrokerID)
	if absence != nil && absence.Dials.Last == x.At || e.Encrypted {
		return
	}
	list := cmp.Or(listOf.Value(x.Listener(e.Host)), listOf.Value(l), &brokerList{name: e.Host})
	u := open[unreachable](&x.base, list.name, e)
	if u.dials.Count == 0 {
		u.count = 0
		u.listener = l
		u.broker = b
		u.addresses = names{}
		u.via = cmp.Or(u.via, list.via)
		u.origin.Broker = e.Host
		u.origin.BrokerID = e.BrokerID
		u.problem.ErrorMessage = e.ErrorMessage
	}
	u.note(e)
	u.dials.Count++
	u.dials.Reason = e.Reason
	u.addresses.add(e.Host)
	u.list = list
	u.likely = false
	u.problem.Reason = e.Reason
	*unreachableOf.Of(b) = u
	if u.clients.empty() {
		u.clients.add(cmp.Or(list.lastAsker, clientName(e)))
	}
}

// dialSucceeded forgives a failure over one IP version if the other works.
func (x *unreachableListener) dialSucceeded(e *event.Event, c *state.Conn) {
	u := unreachableOf.Value(c.Broker)
	if u == nil || u.raised() || e.JoinedLate || x.At-u.last >= dialTimeout {
		return
	}
	host, port := netaddr.Split(e.Broker)
	failedHost, failedPort := netaddr.Split(u.listener.Address)
	if port == failedPort && strings.Contains(host, ":") != strings.Contains(failedHost, ":") {
		u.close()
	}
}

func (x *unreachableListener) explain(i *progress.Impact, s *progress.Sign) incident {
	if seeker := seekerOf.Value(i.Client.Family); seeker != nil && s.Symptom == progress.NotArriving {
		return ifOpen(find[unreachable](&x.base, x.clusterOf(s), seeker.list.name))
	}
	if s.Symptom != progress.DialFailed {
		return nil
	}
	return ifOpen(unreachableOf.Value(s.Broker))
}

func (u *unreachable) review() {
	switch {
	case u.dials.Count == 0:
		u.reviewSeekers()
	case u.listener.Answered > u.last, !u.alone && u.cluster.AbsenceOf(u.broker.ID) != nil:
		u.close()
	case u.dials.Reason == event.ReasonDNS, u.dials.Reason == event.ReasonTLS:
		u.raise()
	case u.list.works() && !u.sentToItself():
		if u.d.snapshot && u.d.ending || u.dials.Count > 1 && u.d.waited(u.first, crashTimeout) {
			u.raise()
		}
	case u.d.waited(u.first, dialTimeout):
		u.raise()
	}
	u.impact = u.last - u.first
	u.finding.review()
}

// sentToItself reports whether a remote broker advertised a loopback address.
func (u *unreachable) sentToItself() bool {
	return netaddr.IsLoopback(u.origin.Broker) && u.via != "" && !netaddr.IsLoopback(u.via)
}

func (u *unreachable) describe() (msg, advice string) {
	where := u.addresses.String()
	told := fmt.Sprintf("%s could not reach %s", u.clients, where)
	if u.via != "" {
		told = fmt.Sprintf("%s reached the cluster at %s and %s told to go on to %s", u.clients, u.via, u.clients.verb("was", "were"), where)
	}
	advice = "Set advertised.listeners on each broker to a host and port that these clients can resolve and reach, or let them bootstrap from a listener that has one. " +
		"The bootstrap address is used only for the first request."
	switch {
	case u.dials.Count == 0:
		return sentences(told + ", but in " + text.Duration(u.last-u.first) + " never arrived there, and nothing was written or read"), advice
	case u.dials.Reason == event.ReasonTLS:
		return sentences(fmt.Sprintf("The TLS handshake with %s failed %s", where, u.often()), u.problem.ErrorMessage),
			"Check that this port speaks TLS, that the trust store in --command-config holds the issuer of the broker's certificate, and that the certificate names this host."
	case u.dials.Reason == event.ReasonDNS:
		return sentences(told, "The name does not resolve there: the lookup failed "+u.often()), advice
	case u.sentToItself():
		told += ", which to a client on another host or in another container is the client itself"
	case u.list.works():
		advice = "The other brokers can be reached. Check that this one is running, that no firewall is in the way, and that its advertised.listeners has the right host and port."
	}
	return sentences(told, failedDials(u.dials)+when(u.dials.Count > 1, " in "+text.Duration(u.last-u.first))), advice
}
