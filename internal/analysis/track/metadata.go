package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

// description is a decoded Metadata response.
type description struct {
	*kmsg.MetadataResponse
	adverts []advert
	// leads holds the brokers that lead one of its partitions.
	leads map[int32]bool
}

// describeMetadata remembers small responses, since a cluster gives the same
// one to every instance of an application, every time that it asks.
func (t *Tracker) describeMetadata() *description {
	const most, largest = 64, 4 << 10
	raw := t.call.response.Raw
	if d := t.descriptions[string(raw)]; d != nil && d.Version == t.call.APIVersion {
		return d
	}
	_, response := parse[*kmsg.MetadataRequest, *kmsg.MetadataResponse](t)
	if response == nil {
		return nil
	}
	d := &description{response, make([]advert, len(response.Brokers)), map[int32]bool{}}
	for i, b := range response.Brokers {
		d.adverts[i] = advert{id: b.NodeID, host: b.Host, port: b.Port, rack: deref(b.Rack)}
	}
	for i := range response.Topics {
		for j := range response.Topics[i].Partitions {
			d.leads[response.Topics[i].Partitions[j].Leader] = true
		}
	}
	if len(raw) <= largest {
		if t.descriptions == nil || len(t.descriptions) >= most {
			t.descriptions = map[string]*description{}
		}
		t.descriptions[string(raw)] = d
	}
	return d
}

func (t *Tracker) metadata() {
	c := &t.call
	response := t.describeMetadata()
	if response == nil {
		return
	}
	adverts := response.adverts
	t.placeAdverts(deref(response.ClusterID), adverts)

	c.topics = c.topics[:0]
	for i := range response.Topics {
		if name := cmp.Or(t.names(deref(response.Topics[i].Topic), response.Topics[i].TopicID)); name != "" {
			c.topics = append(c.topics, name)
		}
	}
	for _, a := range adverts {
		c.advertised = append(c.advertised, event.Advertised{BrokerID: a.id, Address: a.endpoint.address, Leads: response.leads[a.id]})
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
			e.Topic = topic.Topic
			e.Partition = event.Some(p.Partition)
			e.State = "reassigning"
			e.Replicas = p.Replicas
			e.AddingReplicas = p.AddingReplicas
			e.RemovingReplicas = p.RemovingReplicas
			t.send()
		}
	}
}
