package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// One refusal is a finding: the broker itself says that it is not the one meant.
var _ = register[misrouted](kind{
	name: "misrouted", level: event.Warn, rank: proven,
	when:   "A broker answers ApiVersions with error 129: the client meant another broker.",
	events: []event.Kind{event.APIError},
})

type misrouted struct{ base }

type misrouting struct {
	finding
	// sharers are the brokers that advertise the address.
	sharers names
}

func (x *misrouted) observe(e *event.Event, c *state.Conn) {
	// On Metadata, the same error only asks a client to start afresh.
	if !e.ErrorCode.Is(kafka.RebootstrapRequired) || !e.APIKey.Is(kafka.APIVersions) {
		return
	}
	m := open[misrouting](&x.base, e.Broker, e)
	m.noteClient(e)
	for _, a := range c.Cluster.Advertised {
		m.sharers.add(when(a.Address == e.Broker, fmt.Sprint(a.BrokerID)))
	}
	m.raise()
}

func (x *misrouted) explain(_ *progress.Impact, s *progress.Sign) incident {
	if s.Conn == nil || !s.IsError(kafka.RebootstrapRequired) && !s.IsRefusal(kafka.IsLeaderError) {
		return nil
	}
	return ifOpen(find[misrouting](&x.base, s.Conn.Cluster, s.Conn.Listener.Address))
}

func (m *misrouting) describe() (msg, advice string) {
	return sentences(
			fmt.Sprintf("%s dialled %s and reached a different broker than the one it was sent to, which turned it away %s", m.clients, m.origin.Broker, m.often()),
			when(len(m.sharers.list) > 1, "Brokers "+m.sharers.String()+" advertise that same address")),
		"Give each broker an address of its own in advertised.listeners, and check that no load balancer, port mapping or stale DNS record leads from it to another broker or cluster."
}
