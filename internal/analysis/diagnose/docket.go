package diagnose

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
)

const (
	// maxCases bounds the open cases of one kind, so that noise of one kind
	// cannot crowd out another.
	maxCases = 10_000
	// maxOngoing bounds the ongoing findings of one kind. Nobody reads more.
	maxOngoing = 100
	// maxEvidence is how many packet numbers a finding gives.
	maxEvidence = 8
)

// kind is what all findings of one kind share.
type kind struct {
	name  string
	level event.Level
	// quiet is how long without a sign of it ends an incident.
	quiet time.Duration
}

// incident is a case: something that is suspected, and becomes a finding if it
// is raised. Each embeds a finding.
type incident interface {
	file() *finding
	// review lets time decide: it may raise the case, or close it.
	review(d *diagnoser)
	// describe says what happened, and what to do about it.
	describe() (msg, advice string)
}

type caseKey struct {
	kind    *kind
	cluster *cluster
	subject string
}

// finding is the part of a case that every kind has.
type finding struct {
	caseKey
	self incident
	// origin, subject and problem name what it is about. They start as those of
	// the event that opened it.
	origin  event.Origin
	about   event.Subject
	problem event.Problem
	level   event.Level
	likely  bool

	first, last instant
	count       int64
	impact      time.Duration
	evidence    evidence
	clients     names
	cause       *finding

	// id is empty until it is raised, and sent is what was last said of it.
	id     string
	sent   summary
	closed bool
}

type summary struct {
	msg      string
	count    int64
	causedBy string
}

func (f *finding) file() *finding { return f }

func (f *finding) raised() bool { return f.id != "" }

// review closes a case that has been quiet.
func (f *finding) review(d *diagnoser) {
	if d.now-f.last >= f.kind.quiet {
		d.resolve(f.self)
	}
}

// note adds an event to the evidence.
func (f *finding) note(e *event.Event) {
	at := instant(e.Time.UnixNano())
	f.count++
	f.first = min(f.first, at)
	f.last = max(f.last, at)
	f.cite(placeOf(e))
}

// noteClient is note for an event whose client is among those affected.
func (f *finding) noteClient(e *event.Event) {
	f.note(e)
	f.clients.add(clientName(e))
}

// place is where a packet is. Each file numbers its own.
type place struct {
	file   string
	packet uint64
}

func placeOf(e *event.Event) place { return place{e.File, e.Packet} }

// evidence is packets of one file: the first that had any.
type evidence struct {
	file    string
	packets []uint64
}

func (f *finding) cite(at place) {
	v := &f.evidence
	if len(v.packets) == 0 {
		v.file = at.file
	}
	if len(v.packets) < maxEvidence && at.packet != 0 && at.file == v.file && !slices.Contains(v.packets, at.packet) {
		v.packets = append(v.packets, at.packet)
	}
}

// docket holds the open cases, in the order in which they were opened.
type docket struct {
	cases   []incident
	byKey   map[caseKey]incident
	load    map[*kind]int
	ongoing map[*kind]int
	// limitsHit holds when each limit was last reported.
	limitsHit map[string]instant
}

func newDocket() docket {
	return docket{byKey: map[caseKey]incident{}, load: map[*kind]int{}, ongoing: map[*kind]int{}, limitsHit: map[string]instant{}}
}

// find returns an open case, or nil.
func find[T incident](d *diagnoser, k *kind, c *cluster, subject string) T {
	found, _ := d.byKey[caseKey{k, c, subject}].(T)
	return found
}

// open returns the open case on a subject, which e starts if there is none.
// Past the limit the case is closed from the start.
func open[T any, P interface {
	*T
	incident
}](d *diagnoser, k *kind, c *cluster, subject string, e *event.Event) P {
	if found := find[P](d, k, c, subject); found != nil {
		return found
	}
	i := P(new(T))
	o := &e.Origin
	f := i.file()
	*f = finding{caseKey: caseKey{k, c, subject}, self: i, about: e.Subject, level: k.level, first: d.at, last: d.at}
	f.origin = event.Origin{Client: o.Client, Broker: o.Broker, BrokerID: o.BrokerID, ClientID: o.ClientID, Principal: o.Principal}
	f.problem = event.Problem{Error: e.Error, ErrorCode: e.ErrorCode, ErrorMessage: e.ErrorMessage}
	f.closed = !d.room(d.load[k], maxCases, "suspected cases of "+k.name)
	if !f.closed {
		d.load[k]++
		d.byKey[f.caseKey] = i
		d.cases = append(d.cases, i)
	}
	return i
}

// room reports whether one more fits under a limit, and says so if not.
func (d *diagnoser) room(have, limit int, what string) bool {
	const reminder = 10 * time.Minute
	if have < limit {
		return true
	}
	if last, hit := d.limitsHit[what]; !hit || d.now-last >= reminder {
		d.limitsHit[what] = d.now
		e := event.Event{Time: toTime(d.now), Level: event.Warn, Kind: event.Gap, Origin: event.Origin{Tap: d.tap}}
		e.Cause = "limit"
		e.Reason = fmt.Sprintf("more than %d %s; the others are left out of the findings", limit, what)
		d.out.Event(&e)
	}
	return false
}

func (d *diagnoser) review() {
	if len(d.cases) == 0 {
		return
	}
	for _, i := range d.cases {
		if !i.file().closed {
			i.review(d)
		}
	}
	d.cases = slices.DeleteFunc(d.cases, func(i incident) bool { return i.file().closed })
}

// raise makes a case a finding, unless it is one already.
func (d *diagnoser) raise(i incident) {
	f := i.file()
	if f.raised() || f.closed || !d.room(d.ongoing[f.kind], maxOngoing, "ongoing findings of "+f.kind.name) {
		return
	}
	d.ongoing[f.kind]++
	// Ids differ between taps and across restarts, which may share a report.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", d.tap, f.cluster.id, f.subject, f.first))
	f.id = fmt.Sprintf("%s-%x", f.kind.name, sum[:5])
	d.send(i)
}

// update sends an ongoing finding again if it has changed.
func (d *diagnoser) update(i incident) {
	if f := i.file(); f.raised() && !f.closed {
		d.send(i)
	}
}

// resolve closes a case. If it never became a finding, nothing is said.
func (d *diagnoser) resolve(i incident) {
	f := i.file()
	if f.closed {
		return
	}
	f.closed = true
	d.load[f.kind]--
	delete(d.byKey, f.caseKey)
	if f.raised() {
		d.ongoing[f.kind]--
		d.send(i)
	}
}

func (d *diagnoser) send(i incident) {
	f := i.file()
	msg, advice := i.describe()
	latest := summary{msg: msg, count: f.count}
	if f.cause != nil {
		latest.causedBy = f.cause.id
	}
	if latest == f.sent && !f.closed {
		return
	}
	f.sent = latest
	e := event.Event{
		Time: toTime(d.now), Level: f.level, Kind: event.Finding, Msg: msg, Count: event.Some(f.count),
		Origin: f.origin, Subject: f.about, Problem: f.problem,
		Diagnosis: event.Diagnosis{
			FindingID: f.id, FindingKind: event.FindingKind(f.kind.name), Confidence: event.Confidence(choose(f.likely, "likely", "certain")), Status: event.Status(choose(f.closed, "resolved", "ongoing")),
			Advice: advice, First: toTime(f.first), Last: toTime(f.last), Evidence: slices.Sorted(slices.Values(f.evidence.packets)), CausedBy: latest.causedBy,
		},
	}
	e.Tap = d.tap
	e.ClusterID = f.cluster.id
	e.MemberID = ""
	e.File = f.evidence.file
	if f.impact > 0 {
		e.ImpactMillis = event.Millis(f.impact)
	}
	d.out.Event(&e)
}

func toTime(at instant) time.Time { return time.Unix(0, int64(at)).UTC() }

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
