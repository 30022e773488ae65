package diagnose

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

const (
	// maxEvidence is how many packet numbers a finding gives.
	maxEvidence = 8
	// updateInterval is the least time between two events that only add to the harm.
	updateInterval = 2 * time.Second
)

// incident is something that is suspected. It becomes a finding when its
// detector raises it, or when it explains an impact. Each embeds a finding.
type incident interface {
	common() *finding
	// review lets time decide: it may raise the incident, or close it.
	review()
	// describe says what happened, and what to do about it. Who was hurt is added.
	describe() (msg, advice string)
}

// finding is the part of an incident that every kind has.
type finding struct {
	findingKey
	d      *diagnoser
	finder *base
	self   incident
	// origin, about and problem name what it is about. They start as those of the
	// event or the sign that opened it.
	origin  event.Origin
	about   event.Subject
	problem event.Problem
	// server is the ZooKeeper server that it is about, if any.
	server string
	// client is the first that it concerned, or nil. Advice is in its library's words.
	client *state.Client
	// sign is the first that it explained, or nil.
	sign   *progress.Sign
	level  event.Level
	likely bool

	first, last state.Instant
	// noted spans the events that count counts.
	noted    struct{ first, last state.Instant }
	count    int64
	impact   time.Duration
	evidence evidence
	clients  names
	cause    *finding
	harm

	// id is empty until it is raised. alone is true if it stands without any impact.
	id    string
	alone bool
	// leftOut is true while the limit keeps it from being raised.
	leftOut bool
	// resolved may be undone if the same thing happens again, but closed is final.
	resolved, closed bool
	replacedBy       *finding
	sent             summary
	sentAt           state.Instant
}

// summary is what must differ for a finding to be worth sending again.
type summary struct {
	msg, causedBy string
	count         int64
	level         event.Level
	hurt          int
	resolved      bool
}

func (f *finding) common() *finding { return f }

func (f *finding) raised() bool { return f != nil && f.id != "" && f.replacedBy == nil }

// review resolves a finding when its victims are served again. One that hurt
// nobody has no such sign, and ends when it has been quiet.
func (f *finding) review() {
	switch {
	case f.hurting():
		f.resolved = false
	case f.d.Now-f.last >= f.kind.quiet:
		f.close()
	default:
		f.resolved = f.harmEnded != 0 && f.last <= f.harmEnded
	}
}

// note adds an event to the evidence.
func (f *finding) note(e *event.Event) {
	f.count++
	if f.count == 1 {
		f.noted.first = f.d.At
	}
	f.noted.last = max(f.noted.last, f.d.At)
	f.span(f.d.At, f.d.At)
	f.cite(state.PlaceOf(e))
}

// noteClient is note for an event whose client is among those affected.
func (f *finding) noteClient(e *event.Event) {
	f.note(e)
	f.clients.add(clientName(e))
}

func (f *finding) span(first, last state.Instant) {
	f.first = min(f.first, first)
	f.last = max(f.last, last)
}

// evidence is packets of one file: the first that had any.
type evidence struct {
	file    string
	packets []uint64
}

func (f *finding) cite(places ...state.Place) {
	v := &f.evidence
	for _, at := range places {
		if len(v.packets) == 0 {
			v.file = at.File
		}
		if len(v.packets) < maxEvidence && at.Packet != 0 && at.File == v.file && !slices.Contains(v.packets, at.Packet) {
			v.packets = append(v.packets, at.Packet)
		}
	}
}

// blame makes the finding one about a broker, and about nothing else.
func (f *finding) blame(b *state.Broker) {
	f.origin = b.Origin()
	f.about = event.Subject{}
	f.problem = event.Problem{}
}

// leaveOutBroker is for a finding in which it does not matter which broker was asked.
func (f *finding) leaveOutBroker() {
	f.origin.Broker = ""
	f.origin.BrokerID = event.Opt[int32]{}
}

// follows names another finding as this one's cause, if that one has been raised.
func (f *finding) follows(cause *finding) {
	if cause.raised() && cause != f {
		f.cause = cause
	}
}

func (f *finding) library() library {
	if f.client == nil {
		return library(identity.UnknownLibrary)
	}
	return library(f.client.Library)
}

// raise makes an incident a finding in its own right.
func (f *finding) raise() {
	f.alone = true
	if f.id == "" && f.admit() {
		f.send()
	}
}

// admit gives a finding its id, unless too many of its kind are open.
func (f *finding) admit() bool {
	d := f.d
	if f.closed {
		return false
	}
	if f.leftOut {
		d.leftOutCount[f.kind]--
	}
	f.leftOut = !d.Room(d.raisedCount[f.kind], d.Limits.Findings, ongoingOf(f.kind))
	if f.leftOut {
		d.leftOutCount[f.kind]++
		return false
	}
	d.raisedCount[f.kind]++
	f.id = d.newID(f.kind.name, f.cluster, f.subject, f.first)
	return true
}

// newID differs between taps and across restarts, which may share a report.
func (d *diagnoser) newID(kind event.FindingKind, c *state.Cluster, subject string, first state.Instant) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", d.Tap, c.ID, subject, first))
	return fmt.Sprintf("%s-%x", kind, sum[:5])
}

// close ends an incident, unless it is still hurting somebody. If it never became
// a finding, nothing is said.
func (f *finding) close() {
	if f.closed || f.hurting() {
		return
	}
	f.closed = true
	f.resolved = true
	f.d.forget(f)
	if f.id != "" {
		f.d.raisedCount[f.kind]--
		f.send()
	}
}

// update sends a finding whose standing has changed.
func (f *finding) update() {
	if f.id == "" || f.closed {
		return
	}
	grown := f.sent.hurt != f.hurtCount() || f.sent.level != f.currentLevel()
	if f.sentAt == 0 || f.d.ending || f.sent.resolved != f.resolved || grown && f.d.Now-f.sentAt >= updateInterval {
		f.send()
	}
}

func (f *finding) currentLevel() event.Level { return max(f.level, f.harmLevel()) }

func (f *finding) send() {
	msg, advice := f.self.describe()
	victims := f.allVictims()
	latest := summary{
		msg: sentences(msg, describeVictims(victims)), count: f.count, level: f.currentLevel(),
		hurt: f.hurtCount(), resolved: f.resolved,
	}
	if f.count == 0 {
		latest.count = f.impactCount
	}
	if f.cause.raised() {
		latest.causedBy = f.cause.id
	}
	if latest == f.sent && f.replacedBy == nil {
		return
	}
	f.sent = latest
	f.sentAt = f.d.Now
	e := event.Event{
		Time: state.TimeOf(f.d.Now), Level: latest.level, Kind: event.Finding, Msg: latest.msg, Count: event.Some(latest.count),
		Origin: f.origin, Subject: f.about, Problem: f.problem,
		Diagnosis: event.Diagnosis{
			FindingID: f.id, FindingKind: f.kind.name, Confidence: choose(f.likely, event.ConfidenceLikely, event.ConfidenceCertain),
			Status: choose(f.resolved, event.StatusResolved, event.StatusOngoing), Advice: advice, CausedBy: latest.causedBy,
			First: state.TimeOf(f.first), Last: state.TimeOf(f.last), Evidence: slices.Sorted(slices.Values(f.evidence.packets)),
		},
	}
	e.Tap = f.d.Tap
	e.ClusterID = f.cluster.ID
	e.MemberID = ""
	e.Server = f.server
	e.File = f.evidence.file
	if f.replacedBy != nil {
		e.ReplacedBy = f.replacedBy.id
	}
	nameVictims(&e, victims, f.impact)
	f.d.out.Event(&e)
}
