package journey

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

const (
	maxSteps = 200
	// After this many alike steps, the last one counts the rest.
	foldAfter = 3
	// The estimates of memory include the indexes, and the spare room of lists.
	journeyBytes = 700
	stepBytes    = 400
	recordBytes  = 600
	headerBytes  = 64
)

// journey is what is known of one record. It is zeroed once it is finished.
type journey struct {
	partition *tracedPartition
	fingerprint
	// record is nil until it matches.
	record *record
	queue  *queue
	// mergedInto is set when it proved to be a part of another.
	mergedInto *journey

	began   time.Time
	steps   []step
	crowded bool
	// offsets are where its copies are stored.
	offsets []int64
	// attempts counts its sends, of which first is the earliest and latest the last.
	attempts      int
	first, latest attempt
	acknowledged  bool
	// sequences are its keys in the partition's index.
	sequences []sequence
	// ended is true once its transaction's result is among the steps.
	ended bool
}

// record is the part of a record's event that its trace repeats.
type record struct {
	cluster string
	subject event.Subject
	payload event.Payload
}

type step struct {
	event.Step
	// untimed is true if Time only gives the step its place among the others.
	untimed bool
}

func recordOf(e *event.Event) *record {
	r := &record{cluster: e.ClusterID, subject: e.Subject, payload: e.Payload}
	r.subject.Group = ""
	r.payload.Headers = slices.Clone(e.Headers)
	r.payload.Direction = ""
	r.payload.Aborted = false
	return r
}

func stepAt(kind event.StepKind, at time.Time, o *event.Origin) step {
	origin := event.Origin{Conn: o.Conn, Client: o.Client, Broker: o.Broker, BrokerID: o.BrokerID, ClientID: o.ClientID, Tap: o.Tap, Packet: o.Packet, File: o.File}
	return step{Step: event.Step{Kind: kind, Time: at, Origin: origin}}
}

// current follows merges. It is nil for a journey that is finished.
func (j *journey) current() *journey {
	for j.mergedInto != nil {
		j = j.mergedInto
	}
	if j.queue == nil {
		return nil
	}
	return j
}

func (j *journey) size() int {
	size := journeyBytes + len(j.steps)*stepBytes
	if j.record == nil {
		return size
	}
	p := &j.record.payload
	size += recordBytes + len(p.Key.Value) + len(p.Value.Value) + len(p.DecodedKey.Saved) + len(p.DecodedValue.Saved)
	for _, h := range p.Headers {
		size += headerBytes + len(h.Key) + len(h.Value.Value)
	}
	return size
}

func (j *journey) leaveQueue() {
	j.queue.bytes -= j.size()
	j.queue = nil
}

func (j *journey) add(s step) {
	if j.began.IsZero() || s.Time.Before(j.began) {
		j.began = s.Time
	}
	alike := 0
	for i := range j.steps {
		old := &j.steps[i]
		if old.isLike(&s) {
			alike++
		}
		if alike == foldAfter {
			old.Count = max(old.Count, 1) + max(s.Count, 1)
			old.Last = cmp.Or(s.Last, s.Time)
			return
		}
	}
	if len(j.steps) >= maxSteps {
		j.crowded = true
		return
	}
	j.steps = append(j.steps, s)
	j.queue.bytes += stepBytes
}

func (s *step) isLike(other *step) bool {
	return s.Kind == other.Kind && s.ClientID == other.ClientID && s.Group == other.Group && s.Offset == other.Offset &&
		s.Error == other.Error && s.Broker == other.Broker && !other.Time.Before(s.Time)
}

// trace makes the event. Steps come out of order, and a reader may show its
// group late, so only now can it be said which are repeats.
func (t *Tracer) trace(j *journey) *event.Event {
	slices.SortStableFunc(j.steps, func(a, b step) int { return a.Time.Compare(b.Time) })
	e := &event.Event{Time: j.began, Level: event.Info, Kind: event.Trace, Origin: j.steps[0].Origin, Subject: j.record.subject, Payload: j.record.payload}
	e.ClusterID = j.record.cluster
	e.Topic = cmp.Or(e.Topic, j.partition.name)
	if len(j.offsets) > 0 {
		e.Offset = event.Some(slices.Min(j.offsets))
	}
	for _, s := range j.steps {
		if s.Kind == event.StepFetched && s.Group == "" {
			s.Group = t.memberships.groupOf(readerOf(&s.Origin), cmp.Or(e.Topic, e.TopicID))
		}
		relate(&s.Step, e.Steps)
		s.Duplicate = s.Offset.Known && s.Offset != e.Offset && slices.Contains(j.offsets, s.Offset.Value)
		s.ElapsedMillis = event.Millis(s.Time.Sub(j.began))
		if s.untimed {
			s.Time = time.Time{}
			s.Last = time.Time{}
			s.ElapsedMillis = event.Opt[float64]{}
		}
		e.Steps = append(e.Steps, s.Step)
	}
	if j.crowded {
		t.crowded++
	}
	if e.Topic == "" {
		t.unnamed++
	}
	if j.attempts == 0 {
		t.headless++
	}
	return e
}

// relate says what a step is in the light of the earlier ones.
func relate(s *event.Step, earlier []event.Step) {
	for i := range earlier {
		old := &earlier[i]
		sameRead := old.Kind == event.StepFetched && old.Offset == s.Offset && old.Group == s.Group &&
			(s.Group != "" || readerOf(&old.Origin) == readerOf(&s.Origin))
		switch {
		case s.Kind == event.StepSent && old.Kind == event.StepSent:
			s.Kind = event.StepResent
		case s.Kind == event.StepFetched && sameRead:
			s.Kind = event.StepRefetched
		case s.Kind == event.StepCommitted && sameRead:
			s.AfterMillis = event.Millis(s.Time.Sub(old.Time))
		}
	}
}
