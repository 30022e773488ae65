package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var brokerDown = &kind{"broker_down", event.Error, time.Hour}

const (
	// downAfter is how long dials must keep failing. One failure may be a full
	// accept queue or a load balancer's hiccup; no broker restarts this fast.
	downAfter = time.Second
	// detectionTime is less than any cluster takes to notice a crash (9 s under
	// KRaft, 6 or 18 s under ZooKeeper). One that knows sooner was told.
	detectionTime = 3 * time.Second
	// handOverTime is how long before its end a broker may start to shut down.
	handOverTime = 30 * time.Second
	// aftermath is how long after its return news of an outage still arrives.
	aftermath = 15 * time.Second
	// maxOutages bounds the outages of a cluster, which are searched in turn.
	maxOutages = 256
)

// outage is a broker's absence. It is no finding if the broker left in order.
type outage struct {
	finding
	// listeners are the addresses whose dials failed.
	listeners            []*listener
	dials                int64
	firstDial, lastDial  instant
	hungUp               bool
	reason               string
	removed, back        instant
	fenced               bool
	announced, handedOff bool
	seenAlive            bool
	// stillLeading is true if the cluster sent clients to it after it had gone.
	stillLeading bool
	moves        int64
	delays       delays
}

// shutDown reports whether the traffic shows an orderly end. Unless the broker
// was seen alive just before it, a crash long ago would look the same.
func (o *outage) shutDown() bool { return o.announced || o.orderly() && o.seenAlive }

// orderly reports whether nothing speaks against a shutdown on purpose.
func (o *outage) orderly() bool {
	toldCluster := o.removed != 0 && o.removed-o.first < detectionTime && o.delays.longest() < detectionTime
	return o.announced || !o.fenced && !o.stillLeading && (o.handedOff || toldCluster)
}

// outageOf returns a broker's open outage, or nil.
func (c *cluster) outageOf(id event.Opt[int32]) *outage {
	for _, o := range c.outages {
		if id.Known && o.origin.BrokerID == id {
			return o
		}
	}
	return nil
}

// outageAt returns the outage that an address is part of, or nil.
func (c *cluster) outageAt(l *listener, id event.Opt[int32]) *outage {
	if o := c.outageOf(id); o != nil {
		return o
	}
	for _, o := range c.outages {
		// Ports of one host that fall silent together are one process.
		together := (!id.Known || !o.origin.BrokerID.Known) && (l.dropped == 0 || (l.dropped-o.first).Abs() < detectionTime)
		if slices.Contains(o.listeners, l) || together && netaddr.Host(o.origin.Broker) == netaddr.Host(l.address) {
			return o
		}
	}
	return nil
}

// identify returns a broker's outage, which may so far have lacked an id.
func (d *diagnoser) identify(c *cluster, id event.Opt[int32]) *outage {
	o := c.outageOf(id)
	if i := slices.IndexFunc(c.outages, func(o *outage) bool { return !o.origin.BrokerID.Known && o.back == 0 }); o == nil && i >= 0 && id.Known {
		o = c.outages[i]
		o.origin.BrokerID = id
	}
	return o
}

func (d *diagnoser) openOutage(e *event.Event, c *cluster, start instant) *outage {
	o := open[outage](d, brokerDown, c, e.BrokerName(), e)
	if o.count > 0 {
		return o
	}
	b := d.broker(c, e.BrokerID)
	o.origin = event.Origin{Broker: cmp.Or(e.Address, e.Broker, e.Host), BrokerID: e.BrokerID}
	o.problem = event.Problem{}
	o.first = start
	o.likely = true
	o.handedOff = b.handedOver != 0 && b.handedOver < start && start-b.handedOver < handOverTime
	o.seenAlive = start < d.at || b.refused != 0 && start-b.refused < handOverTime
	if d.at-c.delayedAt < detectionTime {
		o.delays.add(c.lastDelay)
		o.first = min(o.first, c.delayedAt-c.lastDelay.length)
	}
	if !o.closed && d.room(len(c.outages), maxOutages, "brokers that are down") {
		c.outages = append(c.outages, o)
	}
	return o
}

func (d *diagnoser) dialFailed(e *event.Event) {
	c := d.cluster(e)
	l := d.listener(cmp.Or(e.Broker, e.Host))
	c.disturbed = d.at
	o := c.outageAt(l, e.BrokerID)
	if o == nil {
		if d.dialedInVain(e, c, l) {
			return
		}
		start := d.at
		hungUp := l.dropped != 0 && d.at-l.dropped < time.Minute
		if hungUp {
			start = min(start, l.dropped)
		}
		o = d.openOutage(e, c, start)
		o.hungUp = hungUp
	}
	if len(o.listeners) < maxNames && !slices.Contains(o.listeners, l) {
		o.listeners = append(o.listeners, l)
	}
	o.note(e)
	o.dials++
	o.firstDial = cmp.Or(o.firstDial, d.at)
	o.lastDial = d.at
	o.reason = e.Reason
	o.origin.BrokerID = cmp.Or(o.origin.BrokerID, e.BrokerID)
	if o.removed == 0 && d.at > o.back {
		o.back = 0
	}
}

func (d *diagnoser) brokerChanged(e *event.Event) {
	c := d.cluster(e)
	b := d.broker(c, e.BrokerID)
	switch e.Change {
	case "shutting_down":
		b.shuttingDown = d.at
	case "fenced", "gone":
		c.disturbed = d.at
		o := d.identify(c, e.BrokerID)
		if o == nil {
			start := d.at
			if b.dropped != 0 && d.at-b.dropped < handOverTime {
				start = b.dropped
			}
			o = d.openOutage(e, c, start)
			o.hungUp = start != d.at
			d.adoptDials(o, b)
		}
		o.note(e)
		o.removed = cmp.Or(o.removed, d.at)
		o.back = 0
		o.fenced = o.fenced || e.Change == "fenced"
		o.announced = o.announced || b.shuttingDown != 0
		o.likely = false
	case "registered", "unfenced":
		b.shuttingDown = 0
		if o := c.outageOf(e.BrokerID); o != nil && (e.Change == "unfenced" || o.back == 0) {
			o.back = d.at
			o.cite(placeOf(e))
		}
	}
}

// stillListed notes that a Metadata answer names a silent broker as a leader.
func (d *diagnoser) stillListed(e *event.Event, c *cluster) {
	for i := 0; len(c.outages) > 0 && i < len(e.Advertised); i++ {
		a := &e.Advertised[i]
		if o := c.outageOf(event.Some(a.BrokerID)); o != nil && a.Leads && o.removed == 0 && o.back == 0 && o.lastDial-o.first >= downAfter {
			o.stillLeading = true
		}
	}
}

// heldUp lays a client's wait to the outages under way. Writes to healthy
// brokers wait too, until the dead one has left the in-sync replicas.
func (d *diagnoser) heldUp(c *cluster, wait delay) {
	if d.at-c.delayedAt >= detectionTime || wait.length > c.lastDelay.length {
		c.lastDelay = wait
		c.delayedAt = d.at
	}
	for _, o := range c.outages {
		// Once the cluster has dropped the broker, a new wait has another cause.
		if end := cmp.Or(o.removed, o.back); end == 0 || d.at-wait.length < end {
			o.delays.add(wait)
			o.last = max(o.last, d.at)
		}
	}
}

func (o *outage) review(d *diagnoser) {
	c := o.cluster
	o.announced = o.announced || o.back == 0 && d.broker(c, o.origin.BrokerID).shuttingDown != 0
	for _, l := range o.listeners {
		if o.back == 0 && o.removed == 0 && l.answered > o.lastDial {
			o.back = l.answered
		}
	}
	o.last = max(o.last, o.back)
	o.impact = o.delays.longest()
	persists := o.lastDial-o.firstDial >= downAfter || d.ending && o.back == 0 && (o.dials > 1 || o.hungUp && o.dials > 0)
	answering := o.back == 0 && slices.ContainsFunc(o.listeners, func(l *listener) bool { return l.answered > o.firstDial })
	if !o.orderly() && (o.removed != 0 || persists && !answering && d.waited(o.first, detectionTime)) {
		d.raise(o)
	}
	if o.back != 0 && d.waited(o.back, aftermath) {
		d.resolve(o)
	}
	o.finding.review(d)
	if o.closed {
		c.outages = slices.DeleteFunc(c.outages, func(other *outage) bool { return other == o })
	}
}

func (o *outage) describe() (msg, advice string) {
	name := capital(o.origin.BrokerName())
	if o.origin.BrokerID.Known && o.origin.Broker != "" {
		name += " (" + o.origin.Broker + ")"
	} else if !o.origin.BrokerID.Known {
		name = "The broker at " + name
	}
	signs := []string{
		when(o.hungUp, "it dropped its connections"),
		when(o.dials > 0, fmt.Sprintf("%s to connect %s", text.Counted(o.dials, "attempt"), failedHow(o.reason, o.dials))),
		when(o.removed != 0, "the cluster gave it up"+when(o.removed > o.first, " after "+text.Duration(o.removed-o.first))),
	}
	signs = slices.DeleteFunc(signs, func(sign string) bool { return sign == "" })
	parts := []string{
		name + choose(o.removed != 0, " went down without an orderly shutdown: ", " is not answering: ") + enumerate(signs),
		when(o.moves > 0, text.Counted(o.moves, "partition")+" got a new leader"),
	}
	for _, wait := range o.delays {
		parts = append(parts, fmt.Sprintf("%s could not %s for %s", wait.who, choose(wait.write, "write", "read"), text.Duration(wait.length)))
	}
	parts = append(parts, choose(o.back != 0, "It was back after "+text.Duration(o.back-o.first), "The traffic does not show it coming back"))
	return sentences(parts...), "Check that the broker's process and host are up, and read the end of its log and the kernel's (out of memory, disk). " +
		"Stop brokers with SIGTERM and time to finish, so that they hand their partitions over first. " +
		"After a crash, writes wait until the cluster notices: broker.session.timeout.ms (zookeeper.session.timeout.ms before KRaft) sets how long that takes."
}

func failedHow(reason string, attempts int64) string {
	switch reason {
	case "refused":
		return choose(attempts == 1, "was refused", "were refused")
	case "timeout":
		return "timed out"
	case "dns":
		return "failed because the name does not resolve"
	case "tls":
		return "failed in the TLS handshake"
	}
	return "failed"
}
