package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var connectionChurn = &kind{"connection_churn", event.Warn, 5 * time.Minute}

// churnVisits within churnWindow is more than a client needs to find its
// brokers, or a health check makes. Only connections that follow one another
// count, so neither a large cluster nor a fleet that starts at once adds up.
const (
	churnVisits = 25
	churnWindow = time.Minute
)

func (d *diagnoser) countVisit(e *event.Event, c *conn) {
	h := &c.client.visits
	// A client that is refused, or cannot reach a leader, is right to try again.
	if c.opened == 0 || d.at-c.opened > churnWindow || !c.working || c.failed || !d.calm(c.cluster) {
		return
	}
	full := c.opened >= h.last && h.tally(d.at, churnVisits, churnWindow)
	h.units++
	if full {
		d.confirm(h, connectionChurn, e, c, describeChurn)
	}
}

func describeChurn(w *waste) (msg, advice string) {
	return fmt.Sprintf("%s connected, did a little work and disconnected %d times in %s, using %s. Each time repeats the handshake, the login and the search for leaders.",
			w.clients, w.count, text.Duration(w.last-w.first), text.Counted(w.units, "connection")),
		"Create one producer or consumer when the program starts and keep it, rather than one for each message. If it does keep one, raise its connections.max.idle.ms."
}
