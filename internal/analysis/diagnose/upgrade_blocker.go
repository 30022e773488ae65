package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// One request is a finding: after the upgrade, that request ends the connection.
var _ = register[upgradeBlocker](kind{
	name: "upgrade_blocker", level: event.Info, quiet: time.Hour, aboutClient: true,
	when:    "A client uses a version that Kafka 4 removed.",
	allAPIs: true,
})

type upgradeBlocker struct{ base }

type blocker struct {
	finding
	calls []string
	// keys has a bit for each API in calls. All that lost versions are below 64.
	keys uint64
}

var blockerOf = state.NewSlot[*state.Client, *blocker]()

func (x *upgradeBlocker) observe(e *event.Event, c *state.Conn) {
	if !c.Listener.Before4 || !e.LatencyMillis.Known || !kafka.RemovedIn4(e.APIKey.Value, e.APIVersion.Value) {
		return
	}
	b := blockerOf.Value(c.Client)
	bit := uint64(1) << (e.APIKey.Value & 63)
	if b == nil || b.closed || b.keys&bit == 0 || b.cluster != c.Cluster {
		// A client that speaks the broker's newest version is not the old one.
		_, highest, listed := c.Listener.Versions(e.API)
		if listed && highest <= e.APIVersion.Value || c.Client.IsBroker {
			return
		}
		b = open[blocker](&x.base, c.Client.Family.Name(), e)
		*blockerOf.Of(c.Client) = b
		b.about = event.Subject{}
		if b.keys&bit == 0 {
			b.keys |= bit
			b.calls = append(b.calls, callName(e))
		}
		b.clients.add(c.Client.Name())
	}
	b.note(e)
}

func (b *blocker) review() {
	// A client shows most of its APIs in its first moments.
	if b.d.waited(b.first, 2*time.Second) {
		b.raise()
	}
	b.finding.review()
}

func (b *blocker) describe() (msg, advice string) {
	return fmt.Sprintf("%s will stop working on Kafka 4, which no longer accepts %s. %s used %s.",
		b.clients, enumerate(b.calls...), text.Counted(b.count, "request"), choose(len(b.calls) > 1, "them", "it")), b.library().upgradeAdvice()
}
