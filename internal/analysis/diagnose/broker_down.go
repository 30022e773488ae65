package diagnose

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[brokerDown](kind{
	name: "broker_down", level: event.Error, rank: ofBroker, quiet: time.Hour,
	when: "Dials to a broker that used to answer fail for 1 s, or the cluster drops a broker that was not shut down in order.",
})

// downAfter is how long dials must keep failing. One failure may be a full
// accept queue or a load balancer's hiccup; no broker restarts this fast.
const downAfter = time.Second

type brokerDown struct{ base }

type outage struct {
	finding
	absence *state.Absence
}

// outageOf holds an absence's finding, also for the detectors of its consequences.
var outageOf = state.NewSlot[*state.Absence, *finding]()

// causeOfAbsence returns the finding on a broker's absence, or nil.
func causeOfAbsence(a *state.Absence) *finding {
	if a == nil {
		return nil
	}
	if a.Silence != nil && findingOnSilence.Value(a.Silence).raised() {
		return findingOnSilence.Value(a.Silence)
	}
	return outageOf.Value(a)
}

func (x *brokerDown) review() {
	for _, c := range x.Clusters() {
		for _, a := range c.Absences {
			if x.isOutage(a) {
				x.outage(a).raise()
			}
		}
	}
}

// isOutage is false for a shutdown in order, and for a silence that has its own finding.
func (x *brokerDown) isOutage(a *state.Absence) bool {
	if a.SessionExpired && !a.Orderly() {
		return true
	}
	if a.Orderly() || a.HandedOver() || a.Silence != nil && !a.ProcessEnded() && (a.Silence.Own || isSilent(a.Silence)) {
		return false
	}
	dials := a.Dials
	if a.Removed != 0 {
		// A broker that is only missing from a list may have been retired.
		return a.Unannounced() || dials.Count > 0 || a.HungUp
	}
	persists := dials.Last-dials.First >= downAfter || x.ending && a.Back == 0 && (dials.Count > 1 || a.HungUp && dials.Count > 0)
	answering := a.Back == 0 && a.Answering() || a.AnsweredOthers
	return persists && !answering && x.waited(a.Since, state.DetectionTime)
}

func (x *brokerDown) outage(a *state.Absence) *outage {
	if known := outageOf.Value(a); known != nil {
		return known.self.(*outage)
	}
	o, _ := openBlank[outage](&x.base, a.Broker.Cluster, a.Broker.Name()+" "+a.Since.String(), a.Since)
	o.absence = a
	o.refresh()
	*outageOf.Of(a) = &o.finding
	return o
}

func (x *brokerDown) explain(i *progress.Impact, s *progress.Sign) incident {
	for _, a := range x.clusterOf(s).Absences {
		if followsFrom(a, i, s) && (outageOf.Value(a).raised() || x.isOutage(a)) {
			return x.outage(a)
		}
	}
	return nil
}

// followsFrom reports whether a broker's absence can account for a sign. Writes
// to healthy brokers wait too, until it has left the in-sync replicas.
func followsFrom(a *state.Absence, i *progress.Impact, s *progress.Sign) bool {
	if !a.During(i.First, i.Last) || !s.IsClusterTrouble() && s.Symptom != progress.Joining {
		return false
	}
	if s.Broker == nil || a.Concerns(s.Broker) || s.Symptom == progress.Refused {
		return true
	}
	return s.WaitsForReplicas() && (a.Removed == 0 || s.Since < a.Removed)
}

func (o *outage) refresh() {
	a := o.absence
	o.blame(a.Broker)
	o.follows(expiryBehind(a))
	o.span(a.Since, a.Last)
	o.cite(a.Places...)
	o.count = a.Dials.Count + choose[int64](a.Removed != 0, 1, 0)
	o.likely = a.Removed == 0
}

func (o *outage) review() {
	o.refresh()
	o.resolved = o.absence.Back != 0 && !o.hurting() && o.d.waited(o.absence.Back, state.DetectionTime)
	if o.absence.Expired {
		o.close()
	}
}

func (o *outage) describe() (msg, advice string) {
	a := o.absence
	what := " could not be reached: "
	switch {
	case a.Crashed():
		what = " went down without an orderly shutdown: "
	case a.Removed != 0:
		what = " went down: "
	}
	msg = sentences(
		brokerWithAddress(a.Broker)+what+enumerate(
			when(a.HungUp, "it dropped its connections"),
			failedDials(a.Dials),
			when(a.SessionExpired, "its ZooKeeper session expired"),
			when(a.Removed != 0, "the cluster gave it up"+when(a.Removed > a.Since, " after "+text.Duration(a.Removed-a.Since)))),
		when(!a.Crashed() && !a.Orderly() && !a.SessionExpired, "The traffic does not show whether it crashed, was stopped or was cut off"),
		when(a.Orderly(), "It had been shut down in an orderly way"),
		when(a.Moves > 0, text.Counted(a.Moves, "partition")+" got a new leader"),
		choose(a.Back != 0, "It was back after "+text.Duration(a.Back-a.Since), "The traffic does not show it coming back"))
	return msg, "Check that the broker's process and host are up, and read the end of its log and the kernel's (out of memory, disk). " +
		"Stop brokers with SIGTERM and time to finish, so that they hand their partitions over first. " +
		"After a crash, writes wait until the cluster notices: broker.session.timeout.ms (zookeeper.session.timeout.ms before KRaft) sets how long that takes."
}
