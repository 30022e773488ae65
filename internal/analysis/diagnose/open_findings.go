package diagnose

import (
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

const (
	// suspectedPerFinding times the limit on findings bounds the open incidents of
	// one kind, so that noise of one kind cannot crowd out another.
	suspectedPerFinding = 10
	// maxParts bounds the cases that one finding follows on their own.
	maxParts = 100
)

type findingKey struct {
	kind    *kind
	cluster *state.Cluster
	subject string
}

// openFindings holds the open incidents, in the order in which they were opened.
type openFindings struct {
	incidents   []incident
	byKey       map[findingKey]incident
	raisedCount map[*kind]int
	// leftOutCount counts the incidents that would be findings but for the limit.
	leftOutCount map[*kind]int
}

func newOpenFindings() openFindings {
	return openFindings{byKey: map[findingKey]incident{}, raisedCount: map[*kind]int{}, leftOutCount: map[*kind]int{}}
}

// incidentPointer is a pointer to a struct that embeds a finding.
type incidentPointer[T any] interface {
	*T
	incident
}

// find returns one of a detector's open incidents, or nil.
func find[T any, P incidentPointer[T]](x *base, c *state.Cluster, subject string) P {
	// Most kinds have nothing open, and that is quicker to tell.
	if x.suspected == 0 {
		return nil
	}
	found, _ := x.byKey[findingKey{x.kind, c, subject}].(P)
	return found
}

// findingOf returns another detector's open finding, or nil.
func (d *diagnoser) findingOf(name event.FindingKind, c *state.Cluster, subject string) *finding {
	at := slices.IndexFunc(kinds, func(k *kind) bool { return k.name == name })
	if at < 0 {
		return nil
	}
	if found := d.byKey[findingKey{kinds[at], c, subject}]; found != nil && found.common().raised() {
		return found.common()
	}
	return nil
}

// openBlank returns the open incident on a subject, and starts one if there is
// none. Past the limit it is closed from the start.
func openBlank[T any, P incidentPointer[T]](x *base, c *state.Cluster, subject string, since state.Instant) (opened P, isNew bool) {
	if found := find[T, P](x, c, subject); found != nil {
		return found, false
	}
	opened = P(new(T))
	f := opened.common()
	*f = finding{findingKey: findingKey{x.kind, c, subject}, d: x.diagnoser, finder: x, self: opened, level: x.kind.level, first: since, last: since}
	f.closed = !x.Room(x.suspected, x.Limits.Findings.Times(suspectedPerFinding), "suspected cases of "+string(x.kind.name))
	if !f.closed {
		x.suspected++
		x.byKey[f.findingKey] = opened
		x.incidents = append(x.incidents, opened)
	}
	return opened, true
}

// open is openBlank for an incident that is about what an event is about.
func open[T any, P incidentPointer[T]](x *base, subject string, e *event.Event) P {
	opened, isNew := openBlank[T, P](x, x.Cluster(e), subject, x.At)
	if isNew {
		f := opened.common()
		f.origin = event.Origin{Client: e.Client, Broker: e.Broker, BrokerID: e.BrokerID, ClientID: e.ClientID, Principal: e.Principal}
		f.about = e.Subject
		f.problem = event.Problem{Error: e.Error, ErrorCode: e.ErrorCode, ErrorMessage: e.ErrorMessage}
		f.client = x.Client(e)
	}
	return opened
}

// openFor is openBlank for an incident that is about what a sign is about.
func openFor[T any, P incidentPointer[T]](x *base, subject string, i *progress.Impact, s *progress.Sign) P {
	opened, isNew := openBlank[T, P](x, x.clusterOf(s), subject, i.First)
	if isNew {
		f := opened.common()
		f.origin = originOf(i, s)
		f.about = subjectOf(i)
		f.client = i.Client
		f.sign = s
		if s.Symptom == progress.Refused {
			f.problem = problemOf(s.Code)
			f.problem.ErrorMessage = s.Message
		}
	}
	return opened
}

// ifOpen lets explain return what find found: a nil pointer is not a nil incident.
func ifOpen[T any, P incidentPointer[T]](found P) incident {
	if found == nil {
		return nil
	}
	return found
}

func problemOf(code int16) event.Problem {
	return event.Problem{Error: kafka.ErrorName(code), ErrorCode: event.Some(code)}
}

func (d *diagnoser) clusterOf(s *progress.Sign) *state.Cluster {
	if c := s.Cluster(); c != nil {
		return c
	}
	return d.Clusters()[0]
}

func (o *openFindings) forget(f *finding) {
	f.finder.suspected--
	delete(o.byKey, f.findingKey)
}

func (d *diagnoser) reviewFindings() {
	for _, i := range d.incidents {
		if f := i.common(); !f.closed {
			f.countHarm()
			i.review()
			f.update()
		}
	}
	d.incidents = slices.DeleteFunc(d.incidents, func(i incident) bool { return i.common().closed })
}
