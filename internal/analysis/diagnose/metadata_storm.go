package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[metadataStorm](kind{
	name: "metadata_storm", level: event.Warn, quiet: time.Minute, aboutClient: true,
	when: "A client repeats Metadata 100 times within 20 s, with no error to explain that.",
	apis: []int16{kafka.Metadata},
})

const (
	// stormLookups within lookupWindow is 5 a second, where one in five minutes
	// is the default, and more than a client needs to learn its topics.
	stormLookups = 100
	lookupWindow = 20 * time.Second
	// repeatTime tells one client that asks again from many that ask once each.
	repeatTime = 2 * time.Second
)

type metadataStorm struct{ base }

var (
	lookupsOf    = state.NewSlot[*state.Client, rateWindow]()
	lastLookupOf = state.NewSlot[*state.Conn, state.Instant]()
)

func (x *metadataStorm) observe(e *event.Event, c *state.Conn) {
	last := lastLookupOf.Of(c)
	repeats := x.At-*last < repeatTime
	*last = x.At
	// A client that is told of an error, or cannot reach a leader, is right to ask again.
	if !repeats || len(e.Errors) > 0 || !e.LatencyMillis.Known || !x.Calm(c.Cluster) || len(c.Cluster.Silences) > 0 {
		return
	}
	if isHurt(c.Client) {
		return
	}
	w := lookupsOf.Of(c.Client.Family)
	if w.add(x.At, stormLookups, lookupWindow) {
		x.confirmRetries(w, e, c, describeMetadataStorm)
	}
}

func describeMetadataStorm(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s repeated its request for the cluster's metadata %d times in %s (%.0f per second), though no answer held an error.",
			w.clients, w.count, text.Duration(w.last-w.first), rate(w.count, w.last-w.first)),
		"Raise " + w.library().name(metadataAge) + " to some minutes, and look for code that lists topics or partitions for each record."
}
