package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var unreachableListener = &kind{"unreachable_listener", event.Error, 5 * time.Minute}

const (
	// dialPatience lets a client try a name's other addresses first.
	dialPatience = time.Second
	// crashPatience applies when the other brokers can be reached, so that this
	// one may just have died. It is more than a cluster takes to notice that.
	crashPatience = 20 * time.Second
)

// unreachable is a list of advertised addresses that clients cannot get to.
// Its count is the number of failed dials, or else of clients that never came.
type unreachable struct {
	finding
	roster *roster
	// via is the address that gave the list out.
	via       string
	addresses names
	// listener is where the first dial went.
	listener *listener
	dials    int64
	reason   string
	// seekers have been given the list, and have not acted on it.
	seekers []*seeker
}

// dialedInVain takes a failed dial that points to a wrong address rather than
// a dead broker, and reports whether it is one.
func (d *diagnoser) dialedInVain(e *event.Event, c *cluster, l *listener) bool {
	r := cmp.Or(d.listener(e.Host).roster, l.roster)
	b := d.broker(c, e.BrokerID)
	justDropped := b.dropped != 0 && d.at-b.dropped < handOverTime && b.unreached == nil
	if e.Reason != "tls" && (r == nil || l.answered != 0 || justDropped) {
		return false
	}
	if r == nil {
		r = &roster{name: e.Host}
	}
	u := open[unreachable](d, unreachableListener, c, r.name, e)
	if u.dials == 0 {
		u.count = 0
		u.listener = l
		u.addresses = names{}
		u.via = cmp.Or(u.via, r.via)
		u.origin.Broker = e.Host
		u.origin.BrokerID = e.BrokerID
		u.problem.ErrorMessage = e.ErrorMessage
	}
	u.note(e)
	u.dials++
	u.addresses.add(e.Host)
	u.roster, u.reason, u.likely, b.unreached = r, e.Reason, false, u
	u.problem.Reason = e.Reason
	if len(u.clients.list) == 0 {
		u.clients.add(cmp.Or(r.lastAsker, clientName(e)))
	}
	return true
}

// dialSucceeded forgives a failure over one IP version if the other works.
func (d *diagnoser) dialSucceeded(e *event.Event) {
	if d.load[unreachableListener] == 0 {
		return
	}
	if u := d.broker(d.cluster(e), e.BrokerID).unreached; u != nil && !u.raised() && d.at-u.last < dialPatience {
		host, port := netaddr.Split(e.Broker)
		failedHost, failedPort := netaddr.Split(u.listener.address)
		if port == failedPort && strings.Contains(host, ":") != strings.Contains(failedHost, ":") {
			d.resolve(u)
		}
	}
}

// adoptDials gives an outage the failed dials that came before it was known.
func (d *diagnoser) adoptDials(o *outage, b *broker) {
	if u := b.unreached; u != nil && !u.closed && !u.raised() {
		o.first = min(o.first, u.first)
		o.evidence = u.evidence
		o.count = u.dials
		o.dials = u.dials
		o.reason = u.reason
		o.firstDial = u.first
		o.lastDial = u.last
		d.resolve(u)
	}
}

func (u *unreachable) review(d *diagnoser) {
	switch {
	case u.dials == 0:
		u.reviewSeekers(d)
	case u.listener.answered > u.last:
		d.resolve(u)
	case u.reason == "dns", u.reason == "tls":
		d.raise(u)
	case u.roster.works() && !u.sentToItself():
		if u.dials > 1 && d.waited(u.first, crashPatience) {
			d.raise(u)
		}
	case d.waited(u.first, dialPatience):
		d.raise(u)
	}
	u.impact = u.last - u.first
	u.finding.review(d)
}

// sentToItself reports whether a remote broker advertised a loopback address.
func (u *unreachable) sentToItself() bool {
	return isLoopback(u.origin.Broker) && u.via != "" && !isLoopback(u.via)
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
	case u.dials == 0:
		return sentences(told + ", but in " + text.Duration(u.last-u.first) + " never arrived there, and nothing was written or read"), advice
	case u.reason == "tls":
		return sentences(fmt.Sprintf("The TLS handshake with %s failed %s", where, u.often()), u.problem.ErrorMessage),
			"Check that this port speaks TLS, that ssl.truststore.location holds the issuer of the broker's certificate, and that the certificate names this host."
	case u.reason == "dns":
		return sentences(told, "The name does not resolve there: the lookup failed "+u.often()), advice
	case u.sentToItself():
		told += ", which to a client on another host or in another container is the client itself"
	case u.roster.works():
		advice = "The other brokers can be reached. Check that this one is running, that no firewall is in the way, and that its advertised.listeners has the right host and port."
	}
	return sentences(told, fmt.Sprintf("%s to connect %s%s", text.Counted(u.dials, "attempt"), failedHow(u.reason, u.dials), when(u.dials > 1, " in "+text.Duration(u.last-u.first)))), advice
}
