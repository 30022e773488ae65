package track

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/wire"
)

func (t *Tracker) produce() {
	c := &t.call
	request, response := parse[*kmsg.ProduceRequest, *kmsg.ProduceResponse](t)
	if request != nil {
		c.event.Acks = event.Some(request.Acks)
		c.event.TransactionalID = deref(request.TransactionID)
		c.event.Records.Known = true
		for i := range request.Topics {
			topic := &request.Topics[i]
			name, id := t.names(topic.Topic, topic.TopicID)
			c.topics = append(c.topics, cmp.Or(name, id))
			for j := range topic.Partitions {
				c.addPartition(name, id, topic.Partitions[j].Partition, topic.Partitions[j].Records, c.Request.Skimmed, true)
			}
		}
	}
	if response == nil {
		return
	}
	c.event.ThrottleMillis = event.Opt[int32]{Value: response.ThrottleMillis, Known: response.Version >= 1}
	written := partitionIndex{list: c.partitions}
	for i := range response.Topics {
		topic := &response.Topics[i]
		name, id := t.names(topic.Topic, topic.TopicID)
		if request == nil {
			c.topics = append(c.topics, cmp.Or(name, id))
		}
		for j := range topic.Partitions {
			answer := &topic.Partitions[j]
			c.hasError = c.hasError || answer.ErrorCode != 0
			if p := written.find(name, id, answer.Partition); p != nil {
				p.ErrorCode = answer.ErrorCode
				if p.ErrorCode == 0 {
					p.Offset = event.Natural(answer.BaseOffset)
				}
			}
			if answer.ErrorCode == 0 && !t.scene.origin.BrokerID.Known {
				t.inferBroker(topic.Topic, topic.TopicID, answer.Partition)
			}
		}
	}
}

// addPartition adds a partition, and counts its records.
func (c *call) addPartition(name, id string, index int32, records []byte, skimmed, isWrite bool) *event.PartitionData {
	c.partitions = append(c.partitions, event.PartitionData{Topic: name, TopicID: id, Partition: index, Bytes: int64(wire.RecordsSize(records, skimmed))})
	p := &c.partitions[len(c.partitions)-1]
	for batch := range wire.Batches(records, skimmed) {
		if !batch.Control {
			p.Records += int64(batch.Count)
		}
		if isWrite && batch.ProducerID >= 0 && !p.ProducerID.Known {
			p.ProducerID = event.Some(batch.ProducerID)
			p.Sequence = event.Natural(batch.FirstSequence)
		}
	}
	c.event.Records.Value += p.Records
	return p
}

// partitionIndex finds a request's partitions for its response, whose order
// may differ.
type partitionIndex struct {
	list []event.PartitionData
	// byKey is built only for a list too long to search.
	byKey map[partitionKey]int
}

type partitionKey struct {
	// topic is the id if the message uses ids, or else the name.
	topic string
	index int32
}

func (x *partitionIndex) find(name, id string, index int32) *event.PartitionData {
	const searchable = 64
	want := partitionKey{cmp.Or(id, name), index}
	keyAt := func(i int) partitionKey {
		return partitionKey{cmp.Or(x.list[i].TopicID, x.list[i].Topic), x.list[i].Partition}
	}
	if len(x.list) <= searchable {
		for i := range x.list {
			if x.list[i].Partition == index && keyAt(i) == want {
				return &x.list[i]
			}
		}
		return nil
	}
	if x.byKey == nil {
		x.byKey = make(map[partitionKey]int, len(x.list))
		for i := range x.list {
			x.byKey[keyAt(i)] = i
		}
	}
	if i, ok := x.byKey[want]; ok {
		return &x.list[i]
	}
	return nil
}

// inferBroker names a broker whose advertised host could not be matched to its
// IP: only a partition's leader accepts writes.
func (t *Tracker) inferBroker(name string, id [16]byte, index int32) {
	const freshEnough = 10 * time.Second
	conn := t.call.conn
	if tp := conn.cluster.find(name, id); tp != nil && (conn.endpoint.cluster != nil || len(t.clusters) == 1) {
		if p := tp.partitions[index]; p != nil && p.leader.Known && t.scene.time.Sub(p.updated) < freshEnough {
			t.identifyHere(nil, p.leader.Value)
		}
	}
}
