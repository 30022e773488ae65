package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
)

// metadata reads the APIs that describe a cluster to its clients.
type metadata struct {
	clusterState
	versions *versions
	// recent holds small responses by their bytes, since a cluster gives the
	// same one to every instance of an application, every time that it asks.
	recent map[string]*description
}

// description is a decoded Metadata response.
type description struct {
	*kmsg.MetadataResponse
	brokers []identity.Broker
	// leads holds the brokers that lead one of its partitions.
	leads map[int32]bool
}

// decode returns nil if there is no response to read.
func (m *metadata) decode(x *exchange) *description {
	const maxRecent, maxSize = 64, 4 << 10
	raw := x.response.Raw
	if d := m.recent[string(raw)]; d != nil && d.Version == x.APIVersion {
		return d
	}
	_, response := parse[*kmsg.MetadataRequest, *kmsg.MetadataResponse](x)
	if response == nil {
		return nil
	}
	d := &description{response, make([]identity.Broker, len(response.Brokers)), map[int32]bool{}}
	for i, b := range response.Brokers {
		d.brokers[i] = identity.Broker{ID: b.NodeID, Host: b.Host, Port: b.Port, Rack: deref(b.Rack)}
	}
	for i := range response.Topics {
		for j := range response.Topics[i].Partitions {
			d.leads[response.Topics[i].Partitions[j].Leader] = true
		}
	}
	if len(raw) <= maxSize {
		bounded.Put(&m.recent, maxRecent, string(raw), d)
	}
	return d
}

func (m *metadata) describe(x *exchange) {
	response := m.decode(x)
	if response == nil {
		return
	}
	x.metadata = response.MetadataResponse
	x.brokers = response.brokers
	x.expectedCluster = x.conn.peer.LearnBrokers(deref(response.ClusterID), x.brokers)

	x.topics = x.topics[:0]
	for i := range response.Topics {
		if name := cmp.Or(x.topicNames(deref(response.Topics[i].Topic), response.Topics[i].TopicID)); name != "" {
			x.topics = append(x.topics, name)
		}
	}
	for _, b := range x.brokers {
		x.advertised = append(x.advertised, event.Advertised{BrokerID: b.ID, Address: b.Endpoint.Address, Leads: response.leads[b.ID]})
	}
}

func (m *metadata) follow(x *exchange) {
	response := x.metadata
	if response == nil {
		return
	}
	m.followBrokers(x)
	// Under KRaft the controller named here is a broker picked at random.
	if m.versions.table(x).usesZooKeeper && response.Version >= 1 {
		m.controllers.observe(x, response.ControllerID, event.Opt[int32]{}, false)
	}
	for i := range response.Topics {
		topic := &response.Topics[i]
		if topic.ErrorCode != 0 && len(topic.Partitions) == 0 {
			continue
		}
		m.topics.observeDescribed(x, topic)
	}
}

func describeClusterBrokers(x *exchange) {
	const brokerEndpoints = 1
	_, response := parse[*kmsg.DescribeClusterRequest, *kmsg.DescribeClusterResponse](x)
	if response == nil || response.ErrorCode != 0 || response.Version >= 1 && response.EndpointType != brokerEndpoints {
		return
	}
	for _, b := range response.Brokers {
		if !b.IsFenced {
			x.brokers = append(x.brokers, identity.Broker{ID: b.NodeID, Host: b.Host, Port: b.Port, Rack: deref(b.Rack)})
		}
	}
	x.expectedCluster = x.conn.peer.LearnBrokers(response.ClusterID, x.brokers)
}

func (m *metadata) followBrokers(x *exchange) {
	if x.expectedCluster != "" {
		e := x.begin(event.ClusterChange, event.Warn)
		e.PreviousClusterID = x.expectedCluster
		e.Host = x.conn.peer.Dialled()
		x.send()
	}
	m.brokers.observeList(x)
}

func (m *metadata) followPartitions(x *exchange) {
	_, response := parse[*kmsg.DescribeTopicPartitionsRequest, *kmsg.DescribeTopicPartitionsResponse](x)
	if response == nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			news := partitionNews{leader: event.Some(p.LeaderID), epoch: event.Natural(p.LeaderEpoch), replicas: p.Replicas, isr: p.ISR}
			m.topics.observe(x, m.topics.get(x, deref(topic.Topic), topic.TopicID), p.Partition, news)
		}
	}
}

func followReassignments(x *exchange) {
	_, response := parse[*kmsg.ListPartitionReassignmentsRequest, *kmsg.ListPartitionReassignmentsResponse](x)
	if response == nil {
		return
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			e := x.begin(event.PartitionState, event.Debug)
			e.Topic = topic.Topic
			e.Partition = event.Some(p.Partition)
			e.State = event.StateReassigning
			e.Replicas = p.Replicas
			e.AddingReplicas = p.AddingReplicas
			e.RemovingReplicas = p.RemovingReplicas
			x.send()
		}
	}
}
