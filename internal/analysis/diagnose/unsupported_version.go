package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// One refusal is a finding: the same request will be refused every time.
var _ = register[unsupportedVersion](kind{
	name: "unsupported_version", level: event.Error, rank: proven,
	when:   "A request is refused with error 35, or the broker hangs up on a version that it lacks.",
	events: []event.Kind{event.APIError, event.ConnectionClose},
})

type unsupportedVersion struct{ base }

type refusedVersion struct {
	finding
	calls names
	// why is empty if the broker answered with an error, and did not hang up.
	why    string
	tooNew bool
	// restored is the release that accepts the version again, if any.
	restored string
}

func (x *unsupportedVersion) observe(e *event.Event, c *state.Conn) {
	hungUp := e.Kind == event.ConnectionClose && (c.HangUp == state.VersionTooOld || c.HangUp == state.VersionTooNew)
	// On ApiVersions the error is how a version is agreed.
	refused := e.ErrorCode.Is(kafka.UnsupportedVersion) && !e.APIKey.Is(kafka.APIVersions) && !e.Routine
	if !hungUp && !refused {
		return
	}
	r := open[refusedVersion](&x.base, c.Client.Family.Name(), e)
	r.noteClient(e)
	r.calls.add(callName(e))
	if hungUp {
		r.explainHangUp(e, c)
	}
	r.raise()
}

func (r *refusedVersion) explainHangUp(e *event.Event, c *state.Conn) {
	lowest, highest, listed := c.Listener.Versions(e.API)
	floor, _ := kafka.Kafka4Floor(e.APIKey.Value)
	r.likely = true
	r.tooNew = c.HangUp == state.VersionTooNew
	switch {
	case r.tooNew:
		r.why = fmt.Sprintf("That broker knows %s only up to v%d", e.API, highest)
	case listed && e.APIVersion.Value < lowest:
		r.why = fmt.Sprintf("That broker accepts %s only from v%d", e.API, lowest)
		r.restored = kafka.RestoredIn(e.APIKey.Value, e.APIVersion.Value)
	default:
		r.why = fmt.Sprintf("Kafka 4 accepts %s only from v%d", e.API, floor)
	}
}

func (x *unsupportedVersion) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.HungUpFor(state.VersionTooOld) && !s.HungUpFor(state.VersionTooNew) && !s.IsError(kafka.UnsupportedVersion) {
		return nil
	}
	return ifOpen(find[refusedVersion](&x.base, s.Conn.Cluster, i.Client.Family.Name()))
}

func (r *refusedVersion) describe() (msg, advice string) {
	msg = sentences(fmt.Sprintf("%s sent %s, and %s %s %s", r.clients, r.calls, r.origin.BrokerName(),
		choose(r.why != "", "hung up without an answer", "refused it as unsupported"), r.often()), r.why, r.brokerSaid())
	switch {
	case r.why == "":
		return msg, "The client uses a feature that this cluster lacks or has not enabled, such as the new group protocol. Turn it off in the client, or upgrade the cluster and enable it with kafka-features."
	case r.tooNew:
		return msg, "The client assumes a newer Kafka than the broker runs. Lower " + r.library().name(protocolVersion) + ", or upgrade the broker."
	}
	return msg, sentences(r.library().upgradeAdvice(), when(r.restored != "", "Or upgrade the broker: Kafka "+r.restored+" and later accept this version again"))
}

func (l library) upgradeAdvice() string {
	pin := l.offer("check", protocolVersion)
	return sentences("Upgrade the client's library to one made for Kafka 2.1 or later", when(pin != "", "If it is one already, "+pin+", which can pin an old protocol"))
}
