package track

import (
	"cmp"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/wire"
)

// addPartition adds a partition, and counts its records.
func (x *exchange) addPartition(name, id string, index int32, records []byte, skimmed, isWrite bool) *event.PartitionData {
	x.partitions = append(x.partitions, event.PartitionData{Topic: name, TopicID: id, Partition: index, Bytes: int64(wire.RecordsSize(records, skimmed))})
	p := &x.partitions[len(x.partitions)-1]
	for batch := range wire.Batches(records, skimmed) {
		if !batch.Control {
			p.Records += int64(batch.Count)
		}
		if isWrite && batch.ProducerID >= 0 && !p.ProducerID.Known {
			p.ProducerID = event.Some(batch.ProducerID)
			p.Sequence = event.Natural(batch.FirstSequence)
		}
	}
	x.event.Records.Value += p.Records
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

func (pi *partitionIndex) find(name, id string, index int32) *event.PartitionData {
	const searchable = 64
	want := partitionKey{cmp.Or(id, name), index}
	if len(pi.list) <= searchable {
		for i := range pi.list {
			if pi.list[i].Partition == index && keyOf(&pi.list[i]) == want {
				return &pi.list[i]
			}
		}
		return nil
	}
	if pi.byKey == nil {
		pi.byKey = make(map[partitionKey]int, len(pi.list))
		for i := range pi.list {
			pi.byKey[keyOf(&pi.list[i])] = i
		}
	}
	if i, ok := pi.byKey[want]; ok {
		return &pi.list[i]
	}
	return nil
}

func keyOf(p *event.PartitionData) partitionKey {
	return partitionKey{cmp.Or(p.TopicID, p.Topic), p.Partition}
}

func (c *context) beginPartition(kind event.Kind, level event.Level, p *event.PartitionData) *event.Event {
	e := c.begin(kind, level)
	e.Topic = p.Topic
	e.TopicID = p.TopicID
	e.Partition = event.Some(p.Partition)
	return e
}
