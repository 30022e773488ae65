package track

import (
	"net/netip"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

// Before KRaft, the controller pushes its decisions to each broker.

// obeyed notes the controller behind a request, and reports whether the broker
// accepted it as the current one.
func (t *Tracker) obeyed(controller, epoch int32) bool {
	c := &t.call
	c.event.Controller = event.Some(controller)
	c.event.ControllerEpoch = event.Some(epoch)
	code := int16(c.response.Get("error_code").Int())
	if code == kerr.StaleControllerEpoch.Code || code == kerr.StaleBrokerEpoch.Code {
		return false
	}
	t.observeController(controller, event.Some(epoch), false)
	return true
}

func (t *Tracker) leaderAndISR() {
	request, _ := parse[*kmsg.LeaderAndISRRequest, *kmsg.LeaderAndISRResponse](t)
	// A broker that is not among leaders given by IP leads nothing here.
	followsAll := len(request.LiveLeaders) > 0
	for _, leader := range request.LiveLeaders {
		t.locate(t.call.conn.cluster, leader.BrokerID, leader.Host, leader.Port)
		_, err := netip.ParseAddr(leader.Host)
		followsAll = followsAll && err == nil
	}
	t.relocate()
	if !t.obeyed(request.ControllerID, request.ControllerEpoch) {
		return
	}
	apply := func(tp *topic, p kmsg.LeaderAndISRRequestTopicPartition) {
		if tp == nil {
			return
		}
		if p.IsNew {
			tp.created = t.scene.time
		}
		e := t.beginReplica(tp, p.Partition)
		e.Leader = event.Some(p.Leader)
		e.LeaderEpoch = event.Some(p.LeaderEpoch)
		e.Replicas = p.Replicas
		e.ISR = p.ISR
		if e.BrokerID.Is(p.Leader) {
			e.State = "leader"
		} else if e.BrokerID.Known || followsAll {
			e.State = "follower"
		}
		t.send()
		t.observePartition(tp, p.Partition, partitionNews{
			leader: event.Some(p.Leader), epoch: event.Some(p.LeaderEpoch), version: event.Some(p.ZKVersion), replicas: p.Replicas, isr: p.ISR,
		})
	}
	for _, p := range request.PartitionStates {
		apply(t.topic(p.Topic, noID), p)
	}
	for _, topic := range request.TopicStates {
		for _, p := range topic.PartitionStates {
			apply(t.topic(topic.Topic, topic.TopicID), p)
		}
	}
}

func (t *Tracker) beginReplica(tp *topic, partition int32) *event.Event {
	e := t.beginAbout(tp, event.ReplicaState, event.Info)
	e.Partition = event.Some(partition)
	e.Controller = t.call.event.Controller
	e.ControllerEpoch = t.call.event.ControllerEpoch
	return e
}

func (t *Tracker) stopReplica() {
	request, _ := parse[*kmsg.StopReplicaRequest, *kmsg.StopReplicaResponse](t)
	if !t.obeyed(request.ControllerID, request.ControllerEpoch) {
		return
	}
	for _, named := range request.Topics {
		states := named.PartitionStates
		if request.Version == 0 {
			named.Partitions = []int32{named.Partition}
		}
		for _, partition := range named.Partitions {
			states = append(states, kmsg.StopReplicaRequestTopicPartitionState{Partition: partition, LeaderEpoch: -1, Delete: request.DeletePartitions})
		}
		for _, p := range states {
			e := t.beginReplica(&topic{name: named.Topic}, p.Partition)
			e.State = "stopped"
			e.LeaderEpoch = event.Natural(p.LeaderEpoch)
			if p.Delete {
				e.Reason = "its data is deleted"
			}
			t.send()
		}
	}
}

func (t *Tracker) updateMetadata() {
	request, _ := parse[*kmsg.UpdateMetadataRequest, *kmsg.UpdateMetadataResponse](t)
	adverts := t.placeLiveBrokers(request)
	if !t.obeyed(request.ControllerID, request.ControllerEpoch) {
		return
	}
	t.observeAdverts(adverts)
	apply := func(name string, id [16]byte, p kmsg.UpdateMetadataRequestTopicPartition) {
		const beingDeleted = -2
		if p.Leader == beingDeleted {
			t.forgetTopic(name, id)
			return
		}
		// A partition that is being deleted passes through having no leader.
		if p.Leader < 0 && t.call.conn.cluster.find(name, id) == nil {
			return
		}
		t.observePartition(t.topic(name, id), p.Partition, partitionNews{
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

// placeLiveBrokers learns every listener of every broker, and returns the
// brokers as the current connection's listener has them.
func (t *Tracker) placeLiveBrokers(request *kmsg.UpdateMetadataRequest) (adverts []advert) {
	conn := t.call.conn
	var listenerName string
	for i := range request.LiveBrokers {
		b := &request.LiveBrokers[i]
		if request.Version == 0 {
			b.Endpoints = []kmsg.UpdateMetadataRequestLiveBrokerEndpoint{{Host: b.Host, Port: b.Port}}
		}
		conn.cluster.broker(b.ID)
		for _, e := range b.Endpoints {
			if t.locate(conn.cluster, b.ID, e.Host, e.Port) == conn.endpoint {
				listenerName = e.ListenerName
			}
		}
	}
	t.relocate()
	for _, b := range request.LiveBrokers {
		if len(b.Endpoints) > 0 {
			e := b.Endpoints[max(0, slices.IndexFunc(b.Endpoints, func(e kmsg.UpdateMetadataRequestLiveBrokerEndpoint) bool { return e.ListenerName == listenerName }))]
			adverts = append(adverts, advert{id: b.ID, rack: deref(b.Rack), endpoint: t.endpoint(joinHostPort(e.Host, e.Port))})
		}
	}
	return adverts
}

func (t *Tracker) controlledShutdown() {
	t.brokerShuttingDown(int32(t.call.request.Get("broker_id").Int()))
}
