package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// One request is a finding: after the upgrade, that request ends the connection.
var upgradeBlocker = &kind{"upgrade_blocker", event.Info, time.Hour}

const upgradeAdvice = "Upgrade the client's library to one made for Kafka 2.1 or later. If it is one already, remove the setting that pins an old protocol: " +
	"api_version in kafka-python, Version in sarama, api.version.request=false in librdkafka."

type blocker struct {
	finding
	calls []string
	// keys has a bit for each API in calls. All that lost versions are below 64.
	keys uint64
}

func (d *diagnoser) oldVersionAnswered(e *event.Event, c *conn) {
	c.listener.before4 = true
	b := c.blocker
	bit := uint64(1) << (e.APIKey.Value & 63)
	if b == nil || b.closed || b.keys&bit == 0 {
		// A client that speaks the broker's newest version is not the old one.
		if highest, known := c.listener.highestVersion(e.API); known && highest <= e.APIVersion.Value || e.ReplicaID.Known || isNode(e) {
			return
		}
		b = open[blocker](d, upgradeBlocker, c.cluster, c.client.family, e)
		c.blocker = b
		b.about = event.Subject{}
		if b.keys&bit == 0 {
			b.keys |= bit
			b.calls = append(b.calls, callName(e))
		}
		b.clients.add(clientName(e))
	}
	b.note(e)
}

// isNode reports whether the client is a broker, which goes by its number.
func isNode(e *event.Event) bool { return e.ClientID != "" && e.ClientName() != e.ClientID }

func (b *blocker) review(d *diagnoser) {
	// A client shows most of its APIs in its first moments.
	if d.waited(b.first, 2*time.Second) {
		d.raise(b)
	}
	b.finding.review(d)
}

func (b *blocker) describe() (msg, advice string) {
	return fmt.Sprintf("%s will stop working on Kafka 4, which no longer accepts %s. %s used %s.",
		b.clients, enumerate(b.calls), text.Counted(b.count, "request"), choose(len(b.calls) > 1, "them", "it")), upgradeAdvice
}
