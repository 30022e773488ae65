package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
)

// One refusal is a finding: the broker itself says that it is not the one meant.
var misrouted = &kind{"misrouted", event.Warn, 5 * time.Minute}

type misrouting struct {
	finding
	// sharers are the brokers that advertise the address.
	sharers names
}

func (d *diagnoser) wrongBroker(e *event.Event, c *conn) {
	// On Metadata, the same error only asks a client to start afresh.
	if !e.APIKey.Is(apiVersions) {
		return
	}
	c.cluster.disturbed = d.at
	m := open[misrouting](d, misrouted, c.cluster, e.Broker, e)
	m.noteClient(e)
	if r := c.listener.roster; r != nil {
		for _, a := range r.brokers {
			m.sharers.add(when(a.Address == e.Broker, fmt.Sprint(a.BrokerID)))
		}
	}
	d.raise(m)
}

func (m *misrouting) describe() (msg, advice string) {
	return sentences(
			fmt.Sprintf("%s dialled %s and reached a different broker than the one it was sent to, which turned it away %s", m.clients, m.origin.Broker, m.often()),
			when(len(m.sharers.list) > 1, "Brokers "+m.sharers.String()+" advertise that same address")),
		"Give each broker an address of its own in advertised.listeners, and check that no load balancer, port mapping or stale DNS record leads from it to another broker or cluster."
}
