package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/event"
)

func (t *Tracker) metadata() {
	c := &t.call
	_, response := parse[*kmsg.MetadataRequest, *kmsg.MetadataResponse](t)
	if response == nil {
		return
	}
	adverts := make([]advert, len(response.Brokers))
	for i, b := range response.Brokers {
		adverts[i] = advert{id: b.NodeID, host: b.Host, port: b.Port, rack: deref(b.Rack)}
	}
	t.placeAdverts(deref(response.ClusterID), adverts)

	leads := map[int32]bool{}
	c.topics = c.topics[:0]
	for i := range response.Topics {
		topic := &response.Topics[i]
		if name := cmp.Or(t.names(deref(topic.Topic), topic.TopicID)); name != "" {
			c.topics = append(c.topics, name)
		}
		for j := range topic.Partitions {
			leads[topic.Partitions[j].Leader] = true
		}
	}
	for _, a := range adverts {
		c.advertised = append(c.advertised, event.Advertised{BrokerID: a.id, Address: a.endpoint.address, Leads: leads[a.id]})
	}

	t.observeAdverts(adverts)
	// Under KRaft the controller named here is a broker picked at random.
	if c.conn.endpoint.versions.usesZooKeeper && response.Version >= 1 {
		t.observeController(response.ControllerID, event.Opt[int32]{}, false)
	}
	for i := range response.Topics {
		topic := &response.Topics[i]
		if topic.ErrorCode != 0 && len(topic.Partitions) == 0 {
			continue
		}
		tp := t.topic(deref(topic.Topic), topic.TopicID)
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			t.observePartition(tp, p.Partition, partitionNews{leader: event.Some(p.Leader), epoch: event.Natural(p.LeaderEpoch), replicas: p.Replicas, isr: p.ISR})
		}
	}
}

func (t *Tracker) describeCluster() {
	const brokerEndpoints = 1
	_, response := parse[*kmsg.DescribeClusterRequest, *kmsg.DescribeClusterResponse](t)
	if response == nil || response.ErrorCode != 0 || response.Version >= 1 && response.EndpointType != brokerEndpoints {
		return
	}
	var adverts []advert
	for _, b := range response.Brokers {
		if !b.IsFenced {
			adverts = append(adverts, advert{id: b.NodeID, host: b.Host, port: b.Port, rack: deref(b.Rack)})
		}
	}
	t.placeAdverts(response.ClusterID, adverts)
	t.observeAdverts(adverts)
}

func (t *Tracker) describeTopicPartitions() {
	_, response := parse[*kmsg.DescribeTopicPartitionsRequest, *kmsg.DescribeTopicPartitionsResponse](t)
	if response == nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			news := partitionNews{leader: event.Some(p.LeaderID), epoch: event.Natural(p.LeaderEpoch), replicas: p.Replicas, isr: p.ISR}
			t.observePartition(t.topic(deref(topic.Topic), topic.TopicID), p.Partition, news)
		}
	}
}

func (t *Tracker) listReassignments() {
	_, response := parse[*kmsg.ListPartitionReassignmentsRequest, *kmsg.ListPartitionReassignmentsResponse](t)
	if response == nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			e := t.begin(event.PartitionState, event.Debug)
			e.Topic, e.Partition, e.State = topic.Topic, event.Some(p.Partition), "reassigning"
			e.Replicas, e.AddingReplicas, e.RemovingReplicas = p.Replicas, p.AddingReplicas, p.RemovingReplicas
			t.send()
		}
	}
}
