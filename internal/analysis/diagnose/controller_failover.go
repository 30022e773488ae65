package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

// One change is a finding: a controller stays until it stops or loses touch. An
// election may take several rounds, which are one finding.
var _ = register[controllerFailover](kind{
	name: "controller_failover", level: event.Warn, quiet: 30 * time.Second,
	when:   "Another node becomes the controller.",
	events: []event.Kind{event.ControllerChange, event.Vote},
})

type controllerFailover struct{ base }

type failover struct {
	finding
	previous, current event.Opt[int32]
	planned           bool
}

var lastVoteIn = state.NewSlot[*state.Cluster, state.Instant]()

func (x *controllerFailover) observe(e *event.Event, _ *state.Conn) {
	c := x.Cluster(e)
	if e.Kind == event.Vote {
		*lastVoteIn.Of(c) = x.At
		return
	}
	// A controller announces itself to any voter that was away. Only a known
	// predecessor, the end of its znode, or a vote shows that it is new.
	if !e.PreviousController.Known && e.First.IsZero() && x.At-lastVoteIn.Value(c) > x.kind.quiet {
		return
	}
	f := open[failover](&x.base, "", e)
	f.note(e)
	f.previous = cmp.Or(f.previous, e.PreviousController)
	f.current = e.Controller
	f.origin = event.Origin{BrokerID: e.Controller}
	a := x.IdentifyAbsence(c, e.PreviousController)
	if a != nil && f.count == 1 && a.Since < x.At && x.At-a.Since < x.kind.quiet {
		f.first = a.Since
		f.impact = x.At - a.Since
	}
}

func (f *failover) review() {
	a := f.cluster.AbsenceOf(f.previous)
	f.planned = f.planned || a != nil && a.Orderly() || f.previous.Known && f.d.BrokerWithID(f.cluster, f.previous.Value).ShuttingDown != 0
	if a == nil && !f.previous.Known && len(f.cluster.Absences) > 0 {
		a = f.cluster.Absences[0]
	}
	f.follows(causeOfAbsence(a))
	f.follows(expiryBehind(a))
	if f.planned && f.cause == nil {
		f.follows(f.d.findingOf(event.FindingLeaderMove, f.cluster, ""))
	}
	if f.cause != nil || f.d.waited(f.last, state.DetectionTime) {
		f.raise()
	}
	if f.d.ending {
		f.close()
	}
	f.finding.review()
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
	case f.cause != nil && f.cause.kind.name == event.FindingZooKeeperSessionExpired:
		return msg, "This follows from the end of the former controller's ZooKeeper session, and needs no action of its own."
	case f.cause != nil:
		return msg, "This follows from the outage of the former controller. Controllers on nodes of their own (process.roles=controller) do not fail together with a broker."
	}
	return msg, "Unless the former controller was restarted, look in its log for long garbage collections, a slow disk or lost connections. " +
		"controller.quorum.fetch.timeout.ms (zookeeper.session.timeout.ms before KRaft) sets how long it may be silent."
}
