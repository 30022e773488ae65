package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

// followOffsetCommit reads OffsetCommit and TxnOffsetCommit.
func followOffsetCommit(x *exchange) {
	if !x.response.Exists() {
		return
	}
	var refused map[partitionKey]bool
	if x.hasError {
		refused = map[partitionKey]bool{}
		for _, p := range x.problems {
			refused[partitionKey{cmp.Or(p.TopicID, p.Topic), p.Partition.Value}] = true
		}
	}
	reportCommitted(x, x.event.Group, x.request.Get("topics"), refused)
}

// describeOffsetFetch names the first of the groups that a request may hold.
func describeOffsetFetch(x *exchange) {
	for g := range x.response.Get("groups").All() {
		x.event.Group = cmp.Or(x.event.Group, x.names.intern(g.First("group", "group_id").Bytes()))
	}
}

// followOffsetFetch reads the offsets that a group is told it has committed.
func followOffsetFetch(x *exchange) {
	groups := x.response.Get("groups")
	if !groups.Exists() {
		reportCommitted(x, x.event.Group, x.response.Get("topics"), nil)
	}
	for g := range groups.All() {
		name := x.names.intern(g.First("group", "group_id").Bytes())
		reportCommitted(x, name, g.Get("topics"), nil)
	}
}

func reportCommitted(x *exchange, group string, topics schema.Value, refused map[partitionKey]bool) {
	for topic := range topics.All() {
		name, id := x.namesIn(topic)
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
				e := x.begin(event.OffsetCommit, event.Debug)
				e.Group = group
				e.TransactionalID = x.event.TransactionalID
				e.Topic = name
				e.TopicID = id
				e.Partition = event.Some(int32(index))
				e.Offset = event.Some(offset)
				x.send()
			}
		}
	}
}

func describeListOffsets(x *exchange) {
	const latest, readUncommitted = -1, 0
	request, response := parse[*kmsg.ListOffsetsRequest, *kmsg.ListOffsetsResponse](x)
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
			x.partitions = append(x.partitions, p)
		}
	}
}
