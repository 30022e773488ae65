package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var throttledKind = &kind{"throttled", event.Warn, time.Minute}

// throttleTotal is how much waiting makes a finding. Below it, a quota is only
// smoothing a burst, and nobody would notice.
const throttleTotal = 500 * time.Millisecond

type throttling struct {
	finding
	longest time.Duration
	api     string
}

func (d *diagnoser) throttled(e *event.Event, c *conn) {
	wait := time.Duration(e.ThrottleMillis.Value) * time.Millisecond
	if wait > 24*time.Hour {
		return // no quota asks for that: the number is noise
	}
	t := open[throttling](d, throttledKind, c.cluster, c.client.family, e)
	t.noteClient(e)
	// Pauses of one connection that overlap are waited out together.
	t.impact += max(d.at+wait-max(d.at, c.mutedUntil), 0)
	c.mutedUntil = max(c.mutedUntil, d.at+wait)
	if wait > t.longest {
		t.longest = wait
		t.api = e.API
	}
	if len(e.Topics) == 1 && t.count == 1 {
		t.about.Topic = e.Topics[0]
	}
	if t.impact >= throttleTotal {
		d.raise(t)
	}
}

func (t *throttling) describe() (msg, advice string) {
	quota := cmp.Or(map[string]string{
		"Produce": "producer_byte_rate", "Fetch": "consumer_byte_rate", "ShareFetch": "consumer_byte_rate",
		"CreateTopics": "controller_mutation_rate", "CreatePartitions": "controller_mutation_rate", "DeleteTopics": "controller_mutation_rate",
	}[t.api], "request_percentage")
	return fmt.Sprintf("%s went over a quota on %s requests, and %s made to wait %s: %s in all%s.", t.clients, t.api, t.clients.verb("was", "were"), times(t.count),
			text.Duration(t.impact), when(t.count > 1, ", and up to "+text.Duration(t.longest)+" at a time")),
		fmt.Sprintf("Raise %s for this user or client id with kafka-configs, or slow the client down.%s", quota,
			when(quota != "request_percentage", " If that quota is not set, it is request_percentage."))
}
