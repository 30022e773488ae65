package track

import (
	"net/netip"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
)

// controllerRequests reads the APIs by which, before KRaft, the controller pushes its
// decisions to each broker.
type controllerRequests struct{ clusterState }

// describeController names the controller behind a request.
func describeController(x *exchange) {
	x.event.Controller = event.Some(int32(x.request.Get("controller_id").Int()))
	x.event.ControllerEpoch = event.Some(int32(x.request.Get("controller_epoch").Int()))
}

// isStaleController reports whether the broker refused the sender as no longer its controller.
func isStaleController(x *exchange) bool {
	code := int16(x.response.Get("error_code").Int())
	return code == kerr.StaleControllerEpoch.Code || code == kerr.StaleBrokerEpoch.Code
}

func describeLeaderAndISR(x *exchange) {
	describeController(x)
	request, _ := parse[*kmsg.LeaderAndISRRequest, *kmsg.LeaderAndISRResponse](x)
	for _, leader := range request.LiveLeaders {
		x.conn.peer.Locate(leader.BrokerID, leader.Host, leader.Port)
	}
}

func (r controllerRequests) followLeaderAndISR(x *exchange) {
	request, _ := parse[*kmsg.LeaderAndISRRequest, *kmsg.LeaderAndISRResponse](x)
	if isStaleController(x) {
		return
	}
	r.controllers.observe(x, request.ControllerID, x.event.ControllerEpoch, false)
	// A broker that is not among leaders given by IP leads nothing here.
	followsAll := len(request.LiveLeaders) > 0
	for _, leader := range request.LiveLeaders {
		_, err := netip.ParseAddr(leader.Host)
		followsAll = followsAll && err == nil
	}
	apply := func(tp *topic, p kmsg.LeaderAndISRRequestTopicPartition) {
		if tp == nil {
			return
		}
		if p.IsNew {
			tp.created = x.time
		}
		e := x.beginReplica(tp, p.Partition)
		e.Leader = event.Some(p.Leader)
		e.LeaderEpoch = event.Some(p.LeaderEpoch)
		e.Replicas = p.Replicas
		e.ISR = p.ISR
		if e.BrokerID.Is(p.Leader) {
			e.State = event.StateLeader
		} else if e.BrokerID.Known || followsAll {
			e.State = event.StateFollower
		}
		x.send()
		r.topics.observe(x, tp, p.Partition, partitionNews{
			leader: event.Some(p.Leader), epoch: event.Some(p.LeaderEpoch), version: event.Some(p.ZKVersion), replicas: p.Replicas, isr: p.ISR,
		})
	}
	for _, p := range request.PartitionStates {
		apply(r.topics.get(x, p.Topic, noID), p)
	}
	for _, topic := range request.TopicStates {
		for _, p := range topic.PartitionStates {
			apply(r.topics.get(x, topic.Topic, topic.TopicID), p)
		}
	}
}

func (x *exchange) beginReplica(tp *topic, partition int32) *event.Event {
	e := x.beginTopic(event.ReplicaState, event.Info, tp)
	e.Partition = event.Some(partition)
	e.Controller = x.event.Controller
	e.ControllerEpoch = x.event.ControllerEpoch
	return e
}

func (r controllerRequests) followStopReplica(x *exchange) {
	request, _ := parse[*kmsg.StopReplicaRequest, *kmsg.StopReplicaResponse](x)
	if isStaleController(x) {
		return
	}
	r.controllers.observe(x, request.ControllerID, x.event.ControllerEpoch, false)
	for _, named := range request.Topics {
		states := named.PartitionStates
		if request.Version == 0 {
			named.Partitions = []int32{named.Partition}
		}
		for _, partition := range named.Partitions {
			states = append(states, kmsg.StopReplicaRequestTopicPartitionState{Partition: partition, LeaderEpoch: -1, Delete: request.DeletePartitions})
		}
		for _, p := range states {
			e := x.beginReplica(&topic{name: named.Topic}, p.Partition)
			e.State = event.StateStopped
			e.LeaderEpoch = event.Natural(p.LeaderEpoch)
			if p.Delete {
				e.Reason = "its data is deleted"
			}
			x.send()
		}
	}
}

func (r controllerRequests) followUpdateMetadata(x *exchange) {
	request, _ := parse[*kmsg.UpdateMetadataRequest, *kmsg.UpdateMetadataResponse](x)
	if isStaleController(x) {
		return
	}
	r.controllers.observe(x, request.ControllerID, x.event.ControllerEpoch, false)
	r.brokers.observeList(x)
	apply := func(name string, id [16]byte, p kmsg.UpdateMetadataRequestTopicPartition) {
		const beingDeleted = -2
		if p.Leader == beingDeleted {
			r.topics.forget(x, name, id)
			return
		}
		// A partition that is being deleted passes through having no leader.
		if p.Leader < 0 && r.topics.find(x, name, id) == nil {
			return
		}
		r.topics.observe(x, r.topics.get(x, name, id), p.Partition, partitionNews{
			leader: event.Some(p.Leader), epoch: event.Natural(p.LeaderEpoch), version: event.Natural(p.ZKVersion), replicas: p.Replicas, isr: p.ISR,
		})
	}
	for _, p := range request.PartitionStates {
		apply(p.Topic, noID, p)
	}
	for _, topic := range request.TopicStates {
		for _, p := range topic.PartitionStates {
			apply(topic.Topic, topic.TopicID, p)
		}
	}
}

// describeUpdateMetadata learns every listener of every broker, and lists the
// brokers as the listener of this connection has them.
func describeUpdateMetadata(x *exchange) {
	describeController(x)
	request, _ := parse[*kmsg.UpdateMetadataRequest, *kmsg.UpdateMetadataResponse](x)
	peer := &x.conn.peer
	var listenerName string
	for i := range request.LiveBrokers {
		b := &request.LiveBrokers[i]
		if request.Version == 0 {
			b.Endpoints = []kmsg.UpdateMetadataRequestLiveBrokerEndpoint{{Host: b.Host, Port: b.Port}}
		}
		peer.Cluster.AddBroker(b.ID)
		for _, e := range b.Endpoints {
			located := peer.Locate(b.ID, e.Host, e.Port)
			if located == peer.Endpoint {
				listenerName = e.ListenerName
			}
		}
	}
	isHere := func(e kmsg.UpdateMetadataRequestLiveBrokerEndpoint) bool { return e.ListenerName == listenerName }
	for _, b := range request.LiveBrokers {
		if len(b.Endpoints) > 0 {
			e := b.Endpoints[max(0, slices.IndexFunc(b.Endpoints, isHere))]
			x.brokers = append(x.brokers, identity.Broker{ID: b.ID, Rack: deref(b.Rack), Endpoint: peer.Locate(b.ID, e.Host, e.Port)})
		}
	}
}

func (r controllerRequests) followControlledShutdown(x *exchange) {
	r.brokers.shuttingDown(x, int32(x.request.Get("broker_id").Int()))
}
