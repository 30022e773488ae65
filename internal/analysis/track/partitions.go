package track

import (
	"cmp"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

// addPartition adds a partition to the exchange's event. The result is valid
// until the next is added.
func (x *exchange) addPartition(name, id string, index int32) *event.PartitionData {
	x.partitions = append(x.partitions, event.PartitionData{Topic: name, TopicID: id, Partition: index})
	return &x.partitions[len(x.partitions)-1]
}

// noteErrorCodes gives the partitions that were asked about the errors in the topics of a response.
func (x *exchange) noteErrorCodes(asked *partitionIndex, response schema.Value) {
	if !x.hasError {
		return
	}
	for topic := range response.Get("topics").All() {
		name, id := x.namesIn(topic)
		for answer := range topic.Get("partitions").All() {
			if p := asked.find(name, id, int32(answer.Get("partition").Int())); p != nil {
				p.ErrorCode = cmp.Or(p.ErrorCode, int16(answer.Get("error_code").Int()))
			}
		}
	}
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
