package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var metadataStorm = &kind{"metadata_storm", event.Warn, time.Minute}

const (
	// stormLookups within lookupWindow is 5 a second, where one in five minutes
	// is the default, and more than a client needs to learn its topics.
	stormLookups = 100
	lookupWindow = 20 * time.Second
	// repeatTime tells one client that asks again from many that ask once each.
	repeatTime = 2 * time.Second
)

func (d *diagnoser) countMetadata(e *event.Event, c *conn) {
	repeats := d.at-c.askedMetadata < repeatTime
	c.askedMetadata = d.at
	// A client that is told of an error, or cannot reach a leader, is right to ask again.
	if h := &c.client.lookups; repeats && len(e.Errors) == 0 && d.calm(c.cluster) && h.tally(d.at, stormLookups, lookupWindow) {
		d.confirm(h, metadataStorm, e, c, describeMetadataStorm)
	}
}

func describeMetadataStorm(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s repeated its request for the cluster's metadata %d times in %s (%.0f a second), though no answer held an error.",
			w.clients, w.count, text.Duration(w.last-w.first), rate(w.count, w.last-w.first)),
		"Raise the client's metadata.max.age.ms (topic.metadata.refresh.interval.ms in librdkafka; the default is 300000), and look for code that lists topics or partitions for each record."
}
