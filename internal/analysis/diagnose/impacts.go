package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

// causeTimeout is how long a new impact may wait for its cause to show, before
// it gets the general finding.
const causeTimeout = 1500 * time.Millisecond

// reminderInterval is how often an impact that goes on is sent again.
const reminderInterval = 30 * time.Second

// impact is an impact of the ledger, with its explanation.
type impact struct {
	*progress.Impact
	id string
	// findings explain it, the main cause first.
	findings []*finding
	// sign is the one that covers most of its time, and explained the one that did
	// when it last got its findings.
	sign, explained                  *progress.Sign
	established, nextAttempt, sentAt state.Instant
	sentFinding                      *finding
}

func (d *diagnoser) follow(i *progress.Impact) {
	d.impacts = append(d.impacts, &impact{Impact: i, established: d.Now})
	countImpact(i.Client, 1)
}

// impactCounts are the impacts that go on: a client's own, and those of the family that it stands for.
type impactCounts struct{ own, family int }

var impactCountsOf = state.NewSlot[*state.Client, impactCounts]()

func isHurt(c *state.Client) bool { return impactCountsOf.Value(c).own > 0 }

func countImpact(c *state.Client, change int) {
	impactCountsOf.Of(c).own += change
	impactCountsOf.Of(c.Family).family += change
}

func (d *diagnoser) explainImpacts() {
	for _, i := range d.impacts {
		if d.Now >= i.nextAttempt || i.Over || d.ending {
			i.nextAttempt = d.Now + i.explainAfter(d.Now)
			d.explain(i)
		}
	}
}

// explainAfter is long for an impact that is old, or whose client has gone. Their cause seldom changes.
func (i *impact) explainAfter(now state.Instant) time.Duration {
	const longest = 10 * time.Second
	if i.Client.Conns == 0 && now-max(i.Last, i.established) >= longest {
		return longest
	}
	return min((now-i.established)/16, longest)
}

func (d *diagnoser) explain(i *impact) {
	signs := i.Signs()
	i.sign = signs[0]
	var causes []*finding
	for _, s := range troubleBeforeBackoff(signs) {
		// A minor sign may still be the only one that says anything: a hang-up, and then silence.
		minor := isMinor(s, i.sign)
		// A client that is quiet after a broker's trouble is backing off.
		quiet := s.Symptom >= progress.Joining
		if minor && (len(causes) > 0 || quiet) || quiet && len(causes) > 0 && causes[0].kind.rank <= ofBroker {
			continue
		}
		if f := d.causeOf(i.Impact, s); f != nil && !slices.Contains(causes, f) {
			causes = append(causes, f)
		}
	}
	if len(causes) == 0 {
		if i.keepsItsCause() || !i.Over && !d.waited(i.established, causeTimeout) {
			return
		}
		// What explained an earlier part of the harm stays true.
		causes = append(causes, d.general.cover(i.Impact, i.sign))
		causes = append(causes, slices.DeleteFunc(slices.Clone(i.findings), func(f *finding) bool { return f.kind == unexplainedKind })...)
	}
	i.explained = i.sign
	for _, f := range causes {
		f.take(i)
	}
	for _, f := range i.findings {
		if !slices.Contains(causes, f) {
			f.release(i, causes[0])
		}
	}
	i.findings = causes
}

// isMinor is true for a sign that covers too small a part of the harm to explain it.
func isMinor(s, longest *progress.Sign) bool {
	return s.Length*3 < longest.Length && longest.Length >= time.Second
}

// troubleBeforeBackoff puts the cluster's trouble before the longest sign, if that
// is only a quiet time that followed it, no longer than a client backs off.
func troubleBeforeBackoff(signs []*progress.Sign) []*progress.Sign {
	quiet := signs[0]
	if quiet.Symptom < progress.Joining || quiet.Symptom > progress.Vacated || quiet.Length > progress.LongestBackoff {
		return signs
	}
	at := slices.IndexFunc(signs, func(s *progress.Sign) bool {
		return s.IsClusterTrouble() && s.Since < quiet.Since && !isMinor(s, quiet)
	})
	if at < 0 {
		return signs
	}
	return slices.Concat(signs[at:at+1], signs[:at], signs[at+1:])
}

// keepsItsCause is true if the harm looks as it did when it was explained. What
// showed the cause may have been forgotten since.
func (i *impact) keepsItsCause() bool {
	before := i.explained
	now := i.sign
	return before != nil && (before.Symptom == now.Symptom && before.Code == now.Code || before.IsClusterTrouble() && now.IsClusterTrouble())
}

func (d *diagnoser) causeOf(i *progress.Impact, s *progress.Sign) *finding {
	for _, detector := range d.explainers {
		cause := detector.explain(i, s)
		if cause == nil {
			continue
		}
		f := cause.common()
		if f.closed || f.id == "" && !f.admit() {
			continue
		}
		if f.sign == nil {
			f.sign = s
		}
		f.cite(s.Place)
		return f
	}
	return nil
}

// hurts reports whether a test holds for an impact that goes on.
func (d *diagnoser) hurts(test func(*progress.Impact) bool) bool {
	return slices.ContainsFunc(d.impacts, func(i *impact) bool { return test(i.Impact) })
}

func (d *diagnoser) sendImpacts() {
	d.impacts = slices.DeleteFunc(d.impacts, func(i *impact) bool {
		if len(i.findings) > 0 && (i.sentFinding != i.findings[0] || d.Now-i.sentAt >= reminderInterval || i.Over || d.ending) {
			d.sendImpact(i)
		}
		if i.Over {
			countImpact(i.Client, -1)
		}
		return i.Over
	})
}

func (d *diagnoser) sendImpact(i *impact) {
	cluster := d.clusterOf(i.sign)
	if i.id == "" {
		i.id = d.newID(i.Kind, cluster, fmt.Sprint(i.Client.Client, i.sign.Symptom, i.sign.Code), i.First)
	}
	i.sentFinding = i.findings[0]
	i.sentAt = d.Now
	e := &d.impactEvent
	*e = event.Event{
		Time: state.TimeOf(d.Now), Level: event.Warn, Kind: event.Impact, Msg: sentences(victimOf(i.Impact).String()),
		Origin: originOf(i.Impact, i.sign), Subject: subjectOf(i.Impact),
		Diagnosis: event.Diagnosis{
			ImpactID: i.id, FindingID: i.sentFinding.id, FindingKind: i.Kind, Status: choose(i.Over, event.StatusResolved, event.StatusOngoing),
			First: state.TimeOf(i.First), Last: state.TimeOf(i.Last),
		},
	}
	e.Tap = d.Tap
	e.ClusterID = cluster.ID
	e.DurationMillis = event.Millis(i.Length())
	e.Topics = i.Topics
	if i.Records > 0 {
		e.Records = event.Some(i.Records)
	}
	d.out.Event(e)
}

// originOf names an impact's client, and the broker that it waited on.
func originOf(i *progress.Impact, s *progress.Sign) event.Origin {
	origin := event.Origin{Client: i.Client.Host, ClientID: i.Client.ID}
	if s.Conn != nil {
		origin.Client = s.Conn.Address
	}
	if s.Broker != nil && s.Symptom < progress.Joining {
		origin.Broker = s.Broker.Address
		origin.BrokerID = s.Broker.ID
	}
	return origin
}

func subjectOf(i *progress.Impact) (about event.Subject) {
	if len(i.Topics) == 1 {
		about = i.Partitions[0].Subject()
	}
	if i.PartitionCount > 1 {
		about.Partition = event.Opt[int32]{}
	}
	if i.Group != nil {
		about.Group = i.Group.Name
	}
	return about
}
