package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[slowBroker](kind{
	name: "slow_broker", level: event.Warn, rank: ofPartition, quiet: 30 * time.Second,
	when: "In 3 windows of 5 s in a row, a fifth of a broker's answers take 250 ms; and it is 5 times slower than another, or those answers average 500 ms. " +
		"Long polls and the time behind the client's own requests do not count.",
	apis: []int16{kafka.Produce, kafka.Metadata, kafka.OffsetCommit, kafka.Heartbeat, kafka.ConsumerGroupHeartbeat},
})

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
	maxSlow   = 256
)

type slowBroker struct{ base }

// timing sums up some answers.
type timing struct {
	answers, slow int64
	// own counts the slow answers that waited for no other broker.
	own                       int64
	total, slowTotal, slowest time.Duration
	// first and last are of the slow answers, and place is of the slowest.
	first, last state.Instant
	place       state.Place
}

func (t *timing) add(next timing) {
	if t.slow == 0 {
		t.first = next.first
	}
	if next.slowest > t.slowest {
		t.slowest = next.slowest
		t.place = next.place
	}
	t.answers += next.answers
	t.slow += next.slow
	t.own += next.own
	t.total += next.total
	t.slowTotal += next.slowTotal
	t.last = max(t.last, next.last)
}

// pace is how fast a broker serves the requests that should not wait.
type pace struct {
	started state.Instant
	window  timing
	// mean is of the last full window.
	mean time.Duration
	// run sums the slow windows in a row that no finding has counted yet.
	run     timing
	windows int
}

var (
	paceOf     = state.NewSlot[*state.Broker, pace]()
	quickestIn = state.NewSlot[*state.Cluster, *pace]()
)

// slowness holds a cluster's slow brokers: one slow follower slows them all.
type slowness struct {
	finding
	// brokers begin with the one to blame.
	brokers []slowOne
	others  time.Duration
}

type slowOne struct {
	timing
	broker *state.Broker
}

func (x *slowBroker) observe(e *event.Event, c *state.Conn) {
	if !e.LatencyMillis.Known {
		return
	}
	p := paceOf.Of(c.Broker)
	if (x.At - p.started).Abs() >= paceWindow {
		x.closeWindow(e, c, p)
	}
	service := x.At - c.Started
	if service < slowAnswer {
		p.window.answers++
		p.window.total += service
		return
	}
	// Old brokers throttle by holding the answer back.
	if len(e.Errors) > 0 || e.ThrottleMillis.Value > 0 || c.Loss().During(c.Started, x.At) {
		return
	}
	answer := timing{answers: 1, slow: 1, total: service, slowTotal: service, slowest: service, first: c.Started, last: x.At, place: state.PlaceOf(e)}
	if !e.Acks.Is(-1) && !e.APIKey.Is(kafka.OffsetCommit) {
		answer.own = 1
	}
	p.window.add(answer)
}

func (x *slowBroker) closeWindow(e *event.Event, c *state.Conn, p *pace) {
	w := p.window
	stale := x.At-p.started > x.kind.quiet
	p.started = x.At
	p.window = timing{}
	if w.answers == 0 {
		return
	}
	p.mean = w.total / time.Duration(w.answers)
	quickest := quickestIn.Of(c.Cluster)
	if q := *quickest; q == nil || p.mean < q.mean || x.At-q.started > x.kind.quiet {
		*quickest = p
	}
	failingOver := slices.ContainsFunc(c.Cluster.Absences, func(a *state.Absence) bool { return a.Back == 0 && (a.Removed == 0 || w.first < a.Removed) })
	if w.slow*slowShare < w.answers || stale || failingOver {
		p.run = timing{}
		p.windows = 0
		return
	}
	p.run.add(w)
	p.windows++
	standsOut := (*quickest).mean*slowerBy <= p.mean
	if p.windows < slowWindows || !standsOut && p.run.slowTotal < farAnswer*time.Duration(p.run.slow) {
		return
	}
	s := open[slowness](&x.base, "", e)
	if standsOut {
		s.others = max((*quickest).mean, 1)
	}
	s.add(c, p.run)
	p.run = timing{}
	s.raise()
}

func (x *slowBroker) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Waiting {
		return nil
	}
	found := find[slowness](&x.base, x.clusterOf(s), "")
	if found == nil || !slices.ContainsFunc(found.brokers, func(b slowOne) bool { return b.broker == s.Broker }) {
		return nil
	}
	return found
}

func (s *slowness) add(c *state.Conn, run timing) {
	i := slices.IndexFunc(s.brokers, func(b slowOne) bool { return b.broker == c.Broker })
	if i < 0 {
		i = len(s.brokers)
		if i >= maxSlow {
			return
		}
		s.brokers = append(s.brokers, slowOne{broker: c.Broker})
	}
	s.brokers[i].add(run)
	b := s.brokers[i]
	worst := s.brokers[0]
	if b.own > worst.own || b.own == worst.own && b.slowTotal > worst.slowTotal {
		s.brokers[0] = b
		s.brokers[i] = worst
	}
	s.blame(s.brokers[0].broker)
	s.count += run.slow
	s.span(run.first, run.last)
	s.impact = max(s.impact, run.slowest)
	s.clients.add(c.Client.Name())
	s.cite(run.place)
}

func (s *slowness) describe() (msg, advice string) {
	worst := s.brokers[0]
	var also names
	for _, b := range s.brokers[1:] {
		also.add(b.broker.Name())
	}
	msg = sentences(
		fmt.Sprintf("%s was slow for %s: %d of %d requests took over %s, on average %s and at worst %s", capital(worst.broker.Name()), text.Duration(worst.last-worst.first),
			worst.slow, worst.answers, text.Duration(slowAnswer), text.Duration(worst.slowTotal/time.Duration(worst.slow)), text.Duration(worst.slowest)),
		when(s.others > 0, "The quickest broker took "+text.Duration(s.others)),
		when(!also.empty(), capital(also.String())+also.verb(" was", " were")+" slow too"),
		"Among those who waited: "+s.clients.String())
	return msg, when(worst.own == 0, "Only requests that wait for replication (acks=all, commits) were slow, so the cause may be a follower of this broker. ") +
		"Look on the broker's host for long garbage collections, a CPU limit, a saturated disk or network. If its request queue is long, raise num.io.threads or move partitions away."
}
