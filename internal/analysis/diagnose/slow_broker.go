package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var slowBroker = &kind{"slow_broker", event.Warn, 30 * time.Second}

const (
	// slowAnswer is many times what a loaded broker needs.
	slowAnswer = 250 * time.Millisecond
	// A window is slow if one answer in slowShare is, and slowWindows of them in a
	// row make a finding. A cold start, one pause or one failover is shorter.
	paceWindow  = 5 * time.Second
	slowShare   = 5
	slowWindows = 3
	// A distant cluster is slow everywhere. So a broker must take slowerBy times as
	// long as another, or its slow answers farAnswer, which no distance explains.
	slowerBy  = 5
	farAnswer = 500 * time.Millisecond
)

// timing sums up some answers.
type timing struct {
	answers, slow int64
	// own counts the slow answers that waited for no other broker.
	own                      int64
	total, slowTotal, utmost time.Duration
	// first and last are of the slow answers, and packet is of the slowest.
	first, last instant
	packet      place
}

func (t *timing) add(next timing) {
	if t.slow == 0 {
		t.first = next.first
	}
	if next.utmost > t.utmost {
		t.utmost = next.utmost
		t.packet = next.packet
	}
	t.answers += next.answers
	t.slow += next.slow
	t.own += next.own
	t.total += next.total
	t.slowTotal += next.slowTotal
	t.last = max(t.last, next.last)
}

// pace is how fast a listener answers the requests that should not wait.
type pace struct {
	started instant
	window  timing
	// mean is of the last full window.
	mean time.Duration
	// run sums the slow windows in a row that no finding has counted yet.
	run     timing
	windows int
}

// slowness holds a cluster's slow brokers: one slow follower slows them all.
type slowness struct {
	finding
	brokers []slowListener
	others  time.Duration
}

type slowListener struct {
	timing
	address string
	id      event.Opt[int32]
}

func (d *diagnoser) timeAnswer(e *event.Event, c *conn, latency time.Duration) {
	p := &c.listener.pace
	if (d.at - p.started).Abs() >= paceWindow {
		d.closeWindow(e, c)
	}
	latency = max(min(latency, d.at-max(c.heldUntil, c.mutedUntil)), 0)
	if latency < slowAnswer {
		p.window.answers++
		p.window.total += latency
		return
	}
	// Old brokers throttle by holding the answer back.
	if len(e.Errors) > 0 || e.ThrottleMillis.Value > 0 {
		return
	}
	answer := timing{answers: 1, slow: 1, total: latency, slowTotal: latency, utmost: latency, first: d.at - latency, last: d.at, packet: placeOf(e)}
	if !e.Acks.Is(-1) && !e.APIKey.Is(offsetCommit) {
		answer.own = 1
	}
	p.window.add(answer)
}

func (d *diagnoser) closeWindow(e *event.Event, c *conn) {
	p := &c.listener.pace
	cl := c.cluster
	w := p.window
	stale := d.at-p.started > slowBroker.quiet
	p.started = d.at
	p.window = timing{}
	if w.answers == 0 {
		return
	}
	p.mean = w.total / time.Duration(w.answers)
	if q := cl.quickest; q == nil || p.mean < q.pace.mean || d.at-q.pace.started > slowBroker.quiet {
		cl.quickest = c.listener
	}
	failingOver := slices.ContainsFunc(cl.outages, func(o *outage) bool { return o.back == 0 && (o.removed == 0 || w.first < o.removed) })
	if w.slow*slowShare < w.answers || stale || failingOver {
		p.run = timing{}
		p.windows = 0
		return
	}
	p.run.add(w)
	p.windows++
	standsOut := cl.quickest.pace.mean*slowerBy <= p.mean
	if p.windows < slowWindows || !standsOut && p.run.slowTotal < farAnswer*time.Duration(p.run.slow) {
		return
	}
	s := open[slowness](d, slowBroker, cl, "", e)
	if standsOut {
		s.others = max(cl.quickest.pace.mean, 1)
	}
	s.add(e, p.run)
	p.run = timing{}
	d.raise(s)
}

func (s *slowness) add(e *event.Event, run timing) {
	i := slices.IndexFunc(s.brokers, func(b slowListener) bool { return b.address == e.Broker })
	if i < 0 {
		i = len(s.brokers)
		if i >= maxOutages {
			return
		}
		s.brokers = append(s.brokers, slowListener{address: e.Broker})
	}
	s.brokers[i].add(run)
	s.brokers[i].id = e.BrokerID
	// The first is the one to blame.
	if b, worst := s.brokers[i], s.brokers[0]; b.own > worst.own || b.own == worst.own && b.slowTotal > worst.slowTotal {
		s.brokers[0], s.brokers[i] = b, worst
	}
	s.origin = event.Origin{Broker: s.brokers[0].address, BrokerID: s.brokers[0].id}
	s.about = event.Subject{}
	s.count += run.slow
	s.first = min(s.first, run.first)
	s.last = max(s.last, run.last)
	s.impact = max(s.impact, run.utmost)
	s.clients.add(clientName(e))
	s.cite(run.packet)
}

func (s *slowness) describe() (msg, advice string) {
	worst := s.brokers[0]
	var also names
	for _, b := range s.brokers[1:] {
		also.add((&event.Origin{Broker: b.address, BrokerID: b.id}).BrokerName())
	}
	msg = sentences(
		fmt.Sprintf("%s was slow for %s: %d of %d requests took over %s, on average %s and at worst %s", capital(s.origin.BrokerName()), text.Duration(worst.last-worst.first),
			worst.slow, worst.answers, text.Duration(slowAnswer), text.Duration(worst.slowTotal/time.Duration(worst.slow)), text.Duration(worst.utmost)),
		when(s.others > 0, "The quickest broker took "+text.Duration(s.others)),
		when(len(also.list) > 0, capital(also.String())+also.verb(" was", " were")+" slow too"),
		"Among those who waited: "+s.clients.String())
	return msg, when(worst.own == 0, "Only requests that wait for replication (acks=all, commits) were slow, so the cause may be a follower of this broker. ") +
		"Look on the broker's host for long garbage collections, a CPU limit, a saturated disk or network. If its request queue is long, raise num.io.threads or move partitions away."
}
