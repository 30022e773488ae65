package probe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// mostNamed is how many brokers or partitions a finding names.
const mostNamed = 3

// ownDoing are the findings that would be about the probe as a client. What it
// was not allowed to see is among its problems instead.
var ownDoing = []string{"acl_denied", "connection_churn", "metadata_storm", "throttled", "unknown_topic", "upgrade_blocker"}

// Findings adapts the diagnosis of traffic to a probe's one look, and goes
// after it. That diagnosis waits for a failed dial to
// persist, which a probe does not stay to see.
func Findings(out event.Consumer) event.Consumer {
	return &look{Consumer: out, raised: map[string]bool{}, lagging: map[string]lagging{}}
}

type look struct {
	event.Consumer
	raised   map[string]bool
	failures []*event.Event
	// lagging is by partition.
	lagging map[string]lagging
	// now and origin are for the findings made here.
	now    time.Time
	origin event.Origin
}

type lagging struct {
	missing []int32
	offline bool
}

func (l *look) Event(e *event.Event) {
	l.now = e.Time
	l.origin.Tap = e.Tap
	l.origin.ClusterID = cmp.Or(e.ClusterID, l.origin.ClusterID)
	switch {
	// The under_replicated that is made here also knows of partitions without a leader.
	case e.Kind == event.Finding && (slices.Contains(ownDoing, string(e.FindingKind)) || e.FindingKind == "under_replicated"):
		return
	case e.Kind == event.Finding:
		l.raised[string(e.FindingKind)] = true
	case e.Kind == event.ConnectionFailed && e.BrokerID.Known:
		l.failures = append(l.failures, e.Clone())
	case e.Kind == event.PartitionState:
		l.partition(e)
	}
	l.Consumer.Event(e)
}

func (l *look) partition(e *event.Event) {
	name := e.PartitionName()
	p := l.lagging[name]
	if e.State != "reassigning" {
		p = lagging{slices.DeleteFunc(slices.Clone(e.Replicas), func(id int32) bool { return slices.Contains(e.ISR, id) }), e.Leader.Is(-1)}
	}
	// A replica that is being added has yet to catch up, which is in order.
	p.missing = slices.DeleteFunc(p.missing, func(id int32) bool { return slices.Contains(e.AddingReplicas, id) })
	delete(l.lagging, name)
	if p.offline || len(p.missing) > 0 {
		l.lagging[name] = p
	}
}

func (l *look) End() {
	if len(l.failures) > 0 && !l.raised["unreachable_listener"] && !l.raised["broker_down"] {
		l.reportUnreachable()
	}
	if len(l.lagging) > 0 {
		l.reportLagging()
	}
	l.Consumer.End()
}

func (l *look) finding(kind string, level event.Level, count int) *event.Event {
	return &event.Event{
		Time: l.now, Level: level, Kind: event.Finding, Count: event.Some(int64(count)), Origin: l.origin,
		Diagnosis: event.Diagnosis{FindingID: fmt.Sprintf("%s-%x", kind, l.now.UnixMilli()), FindingKind: event.FindingKind(kind), Confidence: "certain", Status: "ongoing", First: l.now, Last: l.now},
	}
}

func (l *look) reportUnreachable() {
	slices.SortFunc(l.failures, func(x, y *event.Event) int { return cmp.Compare(x.BrokerID.Value, y.BrokerID.Value) })
	var brokers []string
	for _, e := range l.failures {
		brokers = append(brokers, fmt.Sprintf("broker %d at %s (%s)", e.BrokerID.Value, e.Host, e.Reason))
	}
	f := l.finding("unreachable_listener", event.Error, len(brokers))
	first := l.failures[0]
	f.Broker = first.Host
	f.BrokerID = first.BrokerID
	f.Reason = first.Reason
	f.Msg = "The cluster sends its clients to " + text.Listed(brokers, mostNamed) + ", which cannot be reached from here."
	f.Advice = "Check that the broker is running, that no firewall is in the way, and that its advertised.listeners has a host and port that clients can reach."
	l.Consumer.Event(f)
}

func (l *look) reportLagging() {
	var offline []string
	missing := map[int32]bool{}
	names := slices.Sorted(maps.Keys(l.lagging))
	for _, name := range names {
		if l.lagging[name].offline {
			offline = append(offline, name)
		}
		for _, id := range l.lagging[name].missing {
			missing[id] = true
		}
	}
	f := l.finding("under_replicated", event.Warn, len(names))
	f.Msg = fmt.Sprintf("Replicas are out of sync in %s: %s.", text.Counted(len(names), "partition"), text.Listed(names, mostNamed))
	if len(missing) > 0 {
		f.Msg += " They are on brokers " + text.Numbers(slices.Sorted(maps.Keys(missing))) + "."
	}
	if offline != nil {
		f.Level = event.Error
		f.Msg = f.Msg + " Nothing can be written to or read from " + text.Listed(offline, mostNamed) + ", because there is no leader."
	}
	f.Advice = "This is normal for a short while after a restart, so ask again. If it stays, check that those brokers are running, and their disks and network."
	l.Consumer.Event(f)
}
