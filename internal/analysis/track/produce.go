package track

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/wire"
)

// writes reads Produce.
type writes struct{ topics *topics }

func (w writes) describe(x *exchange) {
	request, response := parse[*kmsg.ProduceRequest, *kmsg.ProduceResponse](x)
	if request != nil {
		x.event.Acks = event.Some(request.Acks)
		x.event.RequestTimeoutMillis = event.Natural(request.TimeoutMillis)
		x.event.TransactionalID = deref(request.TransactionID)
		x.event.Records.Known = true
		for i := range request.Topics {
			topic := &request.Topics[i]
			name, id := x.topicNames(topic.Topic, topic.TopicID)
			x.topics = append(x.topics, cmp.Or(name, id))
			for j := range topic.Partitions {
				p := x.addPartition(name, id, topic.Partitions[j].Partition)
				describeWritten(p, topic.Partitions[j].Records, x.Request.Skimmed)
				x.event.Records.Value += p.Records
			}
		}
	}
	if response == nil {
		return
	}
	x.event.ThrottleMillis = event.Opt[int32]{Value: response.ThrottleMillis, Known: response.Version >= 1}
	written := partitionIndex{list: x.partitions}
	for i := range response.Topics {
		topic := &response.Topics[i]
		name, id := x.topicNames(topic.Topic, topic.TopicID)
		if request == nil {
			x.topics = append(x.topics, cmp.Or(name, id))
		}
		for j := range topic.Partitions {
			answer := &topic.Partitions[j]
			x.hasError = x.hasError || answer.ErrorCode != 0
			if p := written.find(name, id, answer.Partition); p != nil {
				p.ErrorCode = answer.ErrorCode
				if p.ErrorCode == 0 {
					p.Offset = event.Natural(answer.BaseOffset)
				}
			}
			if answer.ErrorCode == 0 && !x.conn.peer.BrokerID.Known {
				w.inferBroker(x, topic.Topic, topic.TopicID, answer.Partition)
			}
		}
	}
}

// describeWritten counts one partition's records, and notes what tells a retry of them.
func describeWritten(p *event.PartitionData, records []byte, skimmed bool) {
	p.Bytes = int64(wire.RecordsSize(records, skimmed))
	for batch := range wire.Batches(records, skimmed) {
		if p.Records == 0 {
			p.Timestamp = event.Natural(batch.Timestamps().First)
			p.Codec = event.Codec(batch.CodecName())
		}
		if !batch.Control {
			p.Records += int64(batch.Count)
		}
		if batch.ProducerID >= 0 && !p.ProducerID.Known {
			p.ProducerID = event.Some(batch.ProducerID)
			p.Sequence = event.Natural(batch.FirstSequence)
		}
	}
}

// inferBroker names a broker whose advertised host could not be matched to its
// IP: only a partition's leader accepts writes.
func (w writes) inferBroker(x *exchange, name string, id [16]byte, index int32) {
	const freshEnough = 10 * time.Second
	tp := w.topics.find(x, name, id)
	if tp == nil || !x.conn.peer.IsClusterCertain() {
		return
	}
	if p := tp.partitions[index]; p != nil && p.leader.Known && x.time.Sub(p.updated) < freshEnough {
		x.conn.peer.Identify("", p.leader.Value)
	}
}
