package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[throttled](kind{
	name: "throttled", level: event.Warn, rank: proven, quiet: time.Minute, aboutClient: true,
	when:   "A client's waits for a quota add up to 500 ms.",
	events: []event.Kind{event.Throttle},
})

// throttleTotal is how much waiting makes a finding. Below it, a quota is only
// smoothing a burst, and nobody would notice.
const throttleTotal = 500 * time.Millisecond

type throttled struct{ base }

type throttling struct {
	finding
	longest time.Duration
	// until is the end of the last pause.
	until state.Instant
	api   string
}

// pausedUntil is the end of the pauses that were counted for a connection.
var pausedUntil = state.NewSlot[*state.Conn, state.Instant]()

func (x *throttled) observe(e *event.Event, c *state.Conn) {
	wait := state.Millis(e.ThrottleMillis)
	if wait > state.LongestThrottle {
		return
	}
	t := open[throttling](&x.base, c.Client.Family.Name(), e)
	t.noteClient(e)
	// Pauses of one connection that overlap are waited out together.
	counted := pausedUntil.Of(c)
	t.impact += max(x.At+wait-max(x.At, *counted), 0)
	*counted = max(*counted, x.At+wait)
	t.until = max(t.until, *counted)
	if wait > t.longest {
		t.longest = wait
		t.api = e.API
	}
	if len(e.Topics) == 1 && t.count == 1 {
		t.about.Topic = e.Topics[0]
	}
	if t.impact >= throttleTotal {
		t.raise()
	}
}

func (x *throttled) explain(i *progress.Impact, s *progress.Sign) incident {
	// A client that obeys a pause is only quiet.
	quiet := s.Symptom == progress.NotFetching || s.Symptom == progress.Empty || s.Symptom == progress.NotCommitting
	if !quiet && s.Symptom != progress.Throttled {
		return nil
	}
	t := find[throttling](&x.base, x.clusterOf(s), i.Client.Family.Name())
	if t == nil || quiet && t.until < s.Since+s.Length/2 {
		return nil
	}
	return t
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
