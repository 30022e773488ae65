package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// One change is a finding: a controller keeps its office until it stops or
// loses touch. An election may take several rounds, which are one finding.
var controllerFailover = &kind{"controller_failover", event.Warn, 30 * time.Second}

type failover struct {
	finding
	previous, current event.Opt[int32]
	planned           bool
}

func (d *diagnoser) controllerChanged(e *event.Event) {
	c := d.cluster(e)
	// A controller announces itself to any voter that was away. Only a known
	// predecessor or a vote shows that it is new.
	if !e.PreviousController.Known && d.at-c.voted > controllerFailover.quiet {
		return
	}
	f := open[failover](d, controllerFailover, c, "", e)
	f.note(e)
	f.previous = cmp.Or(f.previous, e.PreviousController)
	f.current = e.Controller
	f.origin = event.Origin{BrokerID: e.Controller}
	if o := d.identify(c, e.PreviousController); o != nil && f.count == 1 && o.first < d.at && d.at-o.first < f.kind.quiet {
		f.first = o.first
		f.impact = d.at - o.first
	}
}

func (f *failover) review(d *diagnoser) {
	o := f.cluster.outageOf(f.previous)
	f.planned = f.planned || o != nil && o.shutDown() || d.broker(f.cluster, f.previous).shuttingDown != 0
	if o == nil && !f.previous.Known && len(f.cluster.outages) > 0 {
		o = f.cluster.outages[0]
	}
	if o != nil && o.raised() {
		f.cause = &o.finding
	} else if m := find[*leaderMove](d, leaderMoved, f.cluster, ""); f.planned && m != nil && m.shutDown && m.raised() {
		f.cause = &m.finding
	}
	if f.cause != nil || d.waited(f.last, detectionTime) {
		d.raise(f)
	}
	if d.ending {
		d.resolve(f)
	}
	f.finding.review(d)
}

func (f *failover) describe() (msg, advice string) {
	what := fmt.Sprintf("Node %d took over as the cluster's controller", f.current.Value)
	if f.previous.Known && f.previous != f.current {
		what += fmt.Sprintf(" from node %d%s", f.previous.Value, when(f.planned, ", which was shut down in an orderly way"))
	}
	msg = sentences(what,
		when(f.count > 1, "The controller changed "+f.often()),
		when(f.impact > 0, "For "+text.Duration(f.impact)+" there was none, so no leader could be elected and no topic changed"))
	switch {
	case f.planned:
		return msg, "Nothing, if the shutdown was meant. In a rolling restart, stop the controller last, so that it moves only once."
	case f.cause != nil:
		return msg, "This follows from the outage of the former controller. Controllers on nodes of their own (process.roles=controller) do not fail together with a broker."
	}
	return msg, "Unless the former controller was restarted, look in its log for long garbage collections, a slow disk or lost connections. " +
		"controller.quorum.fetch.timeout.ms (zookeeper.session.timeout.ms before KRaft) sets how long it may be silent."
}
