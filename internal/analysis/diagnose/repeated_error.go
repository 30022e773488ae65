package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

var _ = register[repeatedError](kind{
	name: "repeated_error", level: event.Warn, quiet: time.Minute, aboutClient: true,
	when:   "A client gets the same error 5 times over 10 s, and no other finding tells of it.",
	events: []event.Kind{event.APIError, event.LeaderError},
})

const (
	repeatedErrors = 5
	repeatedSpan   = 10 * time.Second
	// oneAnswer is the time within which errors are taken for parts of one answer.
	oneAnswer = time.Millisecond
)

// repeatedError catches the failures that stop no writing or reading: commits,
// admin requests, and the calls between brokers.
type repeatedError struct{ base }

type errorRun struct {
	finding
	api string
	// covered is true if an impact or another finding tells of it.
	covered bool
	checked state.Instant
}

func (x *repeatedError) observe(e *event.Event, c *state.Conn) {
	code := e.ErrorCode.Value
	// Metadata tells of all that is wrong in a cluster, whoever asks.
	if e.Routine || e.Injected || e.APIKey.Is(kafka.Metadata) || kafka.IsDenial(code) || code == kafka.UnsupportedVersion || code == kafka.RebootstrapRequired {
		return
	}
	r := open[errorRun](&x.base, fmt.Sprint(c.Client.Family.Name(), " ", e.API, " ", code), e)
	r.api = e.API
	if r.count == 0 || x.At-r.last > oneAnswer {
		r.noteClient(e)
	}
}

func (r *errorRun) review() {
	if r.count >= repeatedErrors && !r.raised() && (r.last-r.checked >= repeatedSpan/4 || r.last-r.first >= repeatedSpan) {
		r.checked = r.last
		r.covered = r.covered || r.isCovered()
		if !r.covered && r.last-r.first >= repeatedSpan {
			r.raise()
		}
	}
	r.finding.review()
}

func (r *errorRun) isCovered() bool {
	if len(r.cluster.Absences)+len(r.cluster.Silences) > 0 {
		return true
	}
	for _, other := range r.d.incidents {
		f := other.common()
		if f.raised() && f.kind != r.kind && (f.problem.ErrorCode == r.problem.ErrorCode || f.about.Group != "" && f.about.Group == r.about.Group) {
			return true
		}
	}
	return impactCountsOf.Value(r.client.Family).family > 0
}

func (r *errorRun) describe() (msg, advice string) {
	about := ""
	for _, name := range withoutEmpty([]string{r.about.Group, r.about.TransactionalID, r.about.Topic, r.about.Resource}) {
		about = " about " + name
	}
	what := fmt.Sprintf("%s requests of %s%s failed %s with %s", r.api, r.clients, about, r.often(), errorWithMeaning(r.problem.ErrorCode.Value))
	return sentences(what, r.brokerSaid()), "Retrying does not help here. Look for this error in the client's log, and for the request in the log of " + r.origin.BrokerName() + "."
}
