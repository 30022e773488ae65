package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// One refusal is a finding: the same request will be refused every time.
var unsupportedVersion = &kind{"unsupported_version", event.Error, 5 * time.Minute}

type refusedVersion struct {
	finding
	calls names
	// why is empty if the broker answered with an error, and did not hang up.
	why    string
	tooNew bool
}

func callName(e *event.Event) string { return fmt.Sprintf("%s v%d", e.API, e.APIVersion.Value) }

func (d *diagnoser) openRefusedVersion(e *event.Event, c *conn) *refusedVersion {
	r := open[refusedVersion](d, unsupportedVersion, c.cluster, c.client.family, e)
	r.noteClient(e)
	r.calls.add(callName(e))
	return r
}

func (d *diagnoser) versionRefused(e *event.Event, c *conn) {
	// On ApiVersions the error is how a version is agreed.
	if !e.APIKey.Is(apiVersions) {
		d.raise(d.openRefusedVersion(e, c))
	}
}

// hungUpOnVersion reports whether a hang-up is explained by the version of the
// request, on a listener that answers others.
func (d *diagnoser) hungUpOnVersion(e *event.Event, c *conn) bool {
	l := c.listener
	version := e.APIVersion.Value
	highest, known := l.highestVersion(e.API)
	tooNew := known && version > highest && !e.APIKey.Is(apiVersions)
	if !e.APIKey.Known || l.answered == 0 || !tooNew && (l.before4 || !tooOld(e.APIKey.Value, version)) {
		return false
	}
	r := d.openRefusedVersion(e, c)
	floor, _ := kafka.Kafka4Floor(e.APIKey.Value)
	r.likely = true
	r.tooNew = tooNew
	r.why = choose(tooNew, fmt.Sprintf("That broker knows %s only up to v%d", e.API, highest), fmt.Sprintf("Kafka 4 accepts %s only from v%d", e.API, floor))
	d.raise(r)
	return true
}

func (r *refusedVersion) describe() (msg, advice string) {
	msg = sentences(fmt.Sprintf("%s sent %s, and %s %s %s", r.clients, r.calls, r.origin.BrokerName(),
		choose(r.why != "", "hung up without an answer", "refused it as unsupported"), r.often()), r.why, r.brokerSaid())
	switch {
	case r.why == "":
		return msg, "The client uses a feature that this cluster lacks or has not enabled. Turn it off in the client (such as group.protocol=consumer), or upgrade the cluster and enable it with kafka-features."
	case r.tooNew:
		return msg, "The client assumes a newer Kafka than the broker runs. Lower its version setting (Version in sarama, api_version in kafka-python), or upgrade the broker."
	}
	return msg, upgradeAdvice
}
