package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[connectionChurn](kind{
	name: "connection_churn", level: event.Warn, aboutClient: true,
	when:   "A client connects, does a little work and disconnects 25 times, one after another, within a minute.",
	events: []event.Kind{event.ConnectionClose},
})

// churnVisits within churnWindow is more than a client needs to find its
// brokers, or a health check makes. Only connections that follow one another
// count, so neither a large cluster nor a fleet that starts at once adds up.
const (
	churnVisits = 25
	churnWindow = time.Minute
)

type connectionChurn struct{ base }

// visits counts a client's short connections, and apart from them those on which
// it wrote or read. One run of a producer makes one of those, after a bootstrap.
type visits struct {
	all, useful rateWindow
	// runs and connections are the totals since the client began to churn.
	runs, connections int64
}

var visitsOf = state.NewSlot[*state.Client, visits]()

func (x *connectionChurn) observe(e *event.Event, c *state.Conn) {
	// A client that is refused, or cannot reach a leader, is right to try again.
	if e.ClosedBy != event.PartyClient || c.Opened == 0 || x.At-c.Opened > churnWindow || !c.Working || c.Failed || !x.Calm(c.Cluster) || e.Unanswered.Value > 0 && c.Stall != nil {
		return
	}
	if isHurt(c.Client) {
		return
	}
	v := visitsOf.Of(c.Client.Family)
	if x.At-v.all.last > churnWindow {
		*v = visits{}
	}
	v.connections++
	if c.Carried && c.Opened >= v.useful.last {
		v.runs++
		v.useful.last = x.At
	}
	if c.Opened >= v.all.last && v.all.add(x.At, churnVisits, churnWindow) {
		x.confirmRetries(&v.all, e, c, v.describe)
	}
}

func (v *visits) describe(w *waste) (msg, advice string) {
	// Where the connections carry no records, or cannot be read, each counts.
	const mostPerRun = 5
	runs := choose(v.runs*mostPerRun >= v.connections, v.runs, w.count)
	return fmt.Sprintf("%s connected, did a little work and disconnected %d times in %s%s. Each time repeats the handshake, the login and the search for leaders.",
			w.clients, runs, text.Duration(w.last-w.first), when(v.connections > runs, ", using "+text.Counted(v.connections, "connection"))),
		sentences("Create one producer or consumer when the program starts and keep it, rather than one for each message",
			when(w.library().own(idleTimeout) != "", "If it does keep one, raise "+w.library().name(idleTimeout)))
}
