package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

// offsetCommit reads OffsetCommit and TxnOffsetCommit.
func (t *Tracker) offsetCommit() {
	c := &t.call
	if !c.response.Exists() {
		return
	}
	var refused map[partitionKey]bool
	if c.hasError {
		t.sendExchange()
		refused = map[partitionKey]bool{}
		for _, p := range c.problems {
			refused[partitionKey{cmp.Or(p.TopicID, p.Topic), p.Partition.Value}] = true
		}
	}
	t.committed(c.event.Group, c.request.Get("topics"), refused)
}

// offsetFetch reads the offsets that a group is told it has committed.
func (t *Tracker) offsetFetch() {
	c := &t.call
	groups := c.response.Get("groups")
	if !groups.Exists() {
		t.committed(c.event.Group, c.response.Get("topics"), nil)
	}
	for g := range groups.All() {
		name := t.intern(g.First("group", "group_id").Bytes())
		c.event.Group = cmp.Or(c.event.Group, name)
		t.committed(name, g.Get("topics"), nil)
	}
}

func (t *Tracker) committed(group string, topics schema.Value, refused map[partitionKey]bool) {
	for topic := range topics.All() {
		name, id := t.namesIn(topic)
		for p := range topic.Get("partitions").All() {
			var index, offset int64
			for field := range p.All() {
				switch field.Field.Name {
				case "partition":
					index = field.Int()
				case "offset", "start_offset":
					offset = field.Int()
				}
			}
			if offset >= 0 && !refused[partitionKey{cmp.Or(id, name), int32(index)}] {
				e := t.begin(event.OffsetCommit, event.Debug)
				e.Group = group
				e.TransactionalID = t.call.event.TransactionalID
				e.Topic = name
				e.TopicID = id
				e.Partition = event.Some(int32(index))
				e.Offset = event.Some(offset)
				t.send()
			}
		}
	}
}

func (t *Tracker) listOffsets() {
	const latest, readUncommitted = -1, 0
	c := &t.call
	request, response := parse[*kmsg.ListOffsetsRequest, *kmsg.ListOffsetsResponse](t)
	if response == nil {
		return
	}
	asksForEnd := map[partitionKey]bool{}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			// A broker is told the end of the log instead, which may be higher.
			asksForEnd[partitionKey{topic.Topic, p.Partition}] = p.Timestamp == latest && request.IsolationLevel == readUncommitted && request.ReplicaID < 0
		}
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if len(answer.OldStyleOffsets) > 0 {
				answer.Offset = answer.OldStyleOffsets[0]
			}
			p := event.PartitionData{Topic: topic.Topic, Partition: answer.Partition, Offset: event.Natural(answer.Offset), ErrorCode: answer.ErrorCode}
			if asksForEnd[partitionKey{topic.Topic, answer.Partition}] {
				p.HighWatermark = p.Offset
			}
			c.partitions = append(c.partitions, p)
		}
	}
}
