package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[noCoordinator](kind{
	name: "no_coordinator", level: event.Error, rank: ofPartition,
	when: "A client is held up because its group or transaction has no coordinator.",
})

// usualReplication is the default replication factor of the coordinators' topics.
const usualReplication = 3

type noCoordinator struct{ base }

type missingCoordinator struct {
	finding
	ofTransactions bool
}

func (x *noCoordinator) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.IsRefusal(kafka.IsCoordinatorError) {
		return nil
	}
	m := openFor[missingCoordinator](&x.base, string(i.Kind), i, s)
	m.ofTransactions = i.Kind == event.ImpactWriteStall
	m.clients.add(i.Client.Name())
	return m
}

func (m *missingCoordinator) describe() (msg, advice string) {
	topic := choose(m.ofTransactions, "__transaction_state", "__consumer_offsets")
	group := choose(m.about.Group == "", "its group", "the group "+m.about.Group)
	what := fmt.Sprintf("%s found no coordinator for %s: %s got %s %s", m.clients, choose(m.ofTransactions, "its transactions", group),
		requestsOf(m.sign), m.problem.Error, times(m.sign.Count))
	brokers := len(m.cluster.Advertised)
	switch {
	case m.sign.Code == kafka.CoordinatorLoadInProgress:
		return sentences(what, "The coordinator was still reading its partition of "+topic),
			"That takes long when the partition is large. Check that the brokers' log cleaner is running, and compacts " + topic + "."
	case m.sign.API.Is(kafka.FindCoordinator) && brokers > 0 && brokers < usualReplication:
		setting := choose(m.ofTransactions, "transaction.state.log.replication.factor and transaction.state.log.min.isr", "offsets.topic.replication.factor")
		return sentences(what, fmt.Sprintf("The cluster has %s, and by default cannot create %s with fewer than 3", text.Counted(brokers, "broker"), topic)),
			fmt.Sprintf("Set the broker's %s to %d and restart it. If %s exists already, start the brokers that hold its partitions.", setting, brokers, topic)
	}
	return sentences(what), "Check with kafka-topics --describe that every partition of " + topic + " has a leader and enough in-sync replicas."
}
