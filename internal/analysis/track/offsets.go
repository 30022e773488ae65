package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

// describeOffsetCommit reads OffsetCommit and TxnOffsetCommit.
func describeOffsetCommit(x *exchange) {
	describeGeneration(x)
	for topic := range x.request.Get("topics").All() {
		name, id := x.namesIn(topic)
		for offer := range topic.Get("partitions").All() {
			p := x.addPartition(name, id, int32(offer.Get("partition").Int()))
			p.Offset = event.Natural(offer.Get("offset").Int())
		}
	}
	x.noteErrorCodes(&partitionIndex{list: x.partitions}, x.response)
}

func followOffsetCommit(x *exchange) {
	if !x.response.Exists() {
		return
	}
	for i := range x.partitions {
		if p := &x.partitions[i]; p.ErrorCode == 0 {
			reportCommitted(x, x.event.Group, p)
		}
	}
}

func reportCommitted(x *exchange, group string, p *event.PartitionData) {
	if p.Offset.Known {
		e := x.beginPartition(event.OffsetCommit, event.Debug, p)
		e.Group = group
		e.TransactionalID = x.event.TransactionalID
		e.Offset = p.Offset
		x.send()
	}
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
		reportFetchedOffsets(x, x.event.Group, x.response.Get("topics"))
	}
	for g := range groups.All() {
		name := x.names.intern(g.First("group", "group_id").Bytes())
		reportFetchedOffsets(x, name, g.Get("topics"))
	}
}

func reportFetchedOffsets(x *exchange, group string, topics schema.Value) {
	for topic := range topics.All() {
		name, id := x.namesIn(topic)
		for told := range topic.Get("partitions").All() {
			reportCommitted(x, group, &event.PartitionData{
				Topic: name, TopicID: id, Partition: int32(told.Get("partition").Int()),
				Offset: event.Natural(told.First("offset", "start_offset").Int()),
			})
		}
	}
}

// describeEpochEnds reads OffsetForLeaderEpoch, by which a reader asks a new
// leader whether the log still has all that it read.
func describeEpochEnds(x *exchange) {
	request, response := parse[*kmsg.OffsetForLeaderEpochRequest, *kmsg.OffsetForLeaderEpochResponse](x)
	x.event.ReplicaID = event.Natural(request.ReplicaID)
	if response == nil {
		for _, topic := range request.Topics {
			for _, asked := range topic.Partitions {
				x.addPartition(topic.Topic, "", asked.Partition)
			}
		}
		return
	}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			p := x.addPartition(topic.Topic, "", answer.Partition)
			p.ErrorCode = answer.ErrorCode
			if p.ErrorCode == 0 {
				p.EpochEndOffset = event.Natural(answer.EndOffset)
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
	x.event.ReadCommitted = request.IsolationLevel != readUncommitted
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
