package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

var _ = register[requestTooLarge](kind{
	name: "request_too_large", level: event.Error, rank: proven,
	when:   "A broker hangs up after the first bytes of a very large request.",
	events: []event.Kind{event.ConnectionClose},
})

// defaultRequestLimit is that of socket.request.max.bytes.
const defaultRequestLimit = 100 << 20

type requestTooLarge struct{ base }

type oversized struct {
	finding
	api  string
	size int64
}

func (x *requestTooLarge) observe(e *event.Event, c *state.Conn) {
	if c.HangUp != state.RequestTooLarge {
		return
	}
	o := open[oversized](&x.base, c.Client.Family.Name(), e)
	o.noteClient(e)
	o.api = e.API
	o.size = max(o.size, c.Waiting.Bytes)
	// A smaller request may have met a broker that was just stopping.
	o.likely = o.size <= defaultRequestLimit
	if !o.likely || o.count > 1 && o.last-o.first > oneAnswer && len(c.Cluster.Absences) == 0 {
		o.raise()
	}
}

func (x *requestTooLarge) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.HungUpFor(state.RequestTooLarge) {
		return nil
	}
	o := find[oversized](&x.base, s.Conn.Cluster, i.Client.Family.Name())
	if o == nil || !o.raised() {
		return nil
	}
	return o
}

func (o *oversized) describe() (msg, advice string) {
	return sentences(fmt.Sprintf("%s began a %s request of %.1f MiB, and %s hung up after its first bytes, %s", o.clients, o.api, float64(o.size)/(1<<20), o.origin.BrokerName(), o.often()),
			"That is how a broker refuses a request over its socket.request.max.bytes"),
		"Send smaller requests: " + either(o.library().offer("lower", requestSize), "put fewer records in each") + ". The broker's socket.request.max.bytes is 100 MiB by default, and less on most hosted services."
}
