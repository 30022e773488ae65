package track

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

func (t *Tracker) listSessionTopics() {
	c := &t.call
	c.topics = c.topics[:0]
	for i := range c.conn.session.topics {
		if topic := &c.conn.session.topics[i]; len(topic.offsets) > 0 {
			c.topics = append(c.topics, cmp.Or(t.names(topic.name, topic.id)))
		}
	}
}

func (t *Tracker) fetch() {
	c := &t.call
	session := &c.conn.session
	request, response := parse[*kmsg.FetchRequest, *kmsg.FetchResponse](t)
	if request != nil {
		t.followFetchRequest(request)
	} else {
		session.doubtOffsets()
	}
	if response == nil {
		t.listSessionTopics()
		return
	}
	c.hasError = response.ErrorCode != 0
	c.event.Records.Known = true
	c.event.ThrottleMillis = event.Opt[int32]{Value: response.ThrottleMillis, Known: response.Version >= 1}
	notable := false
	for i := range response.Topics {
		topic := &response.Topics[i]
		key := topicKey{topic.Topic, topic.TopicID}
		name, id := t.names(topic.Topic, topic.TopicID)
		for j := range topic.Partitions {
			answer := &topic.Partitions[j]
			p := c.addPartition(name, id, answer.Partition, answer.RecordBatches, c.Response.Skimmed, false)
			offset, known := session.offsets(key)[answer.Partition]
			if !known {
				// The session began before the capture did.
				offset = unknownOffset
				session.set(key, answer.Partition, offset)
			}
			p.Offset = event.Natural(offset)
			p.HighWatermark = event.Natural(answer.HighWatermark)
			p.ErrorCode = answer.ErrorCode
			c.hasError = c.hasError || answer.ErrorCode != 0
			notable = notable || answer.PreferredReadReplica >= 0 || name == kafka.MetadataLogTopic
		}
	}
	t.listSessionTopics()
	if notable {
		t.followFetchResponse(response)
	}
}

func (t *Tracker) followFetchRequest(request *kmsg.FetchRequest) {
	c := &t.call
	session := &c.conn.session
	if request.SessionEpoch <= 0 {
		session.reset()
	} else if request.SessionEpoch != session.nextEpoch {
		session.doubtOffsets()
	}
	session.nextEpoch = request.SessionEpoch + 1
	for i := range request.Topics {
		topic := &request.Topics[i]
		for j := range topic.Partitions {
			session.set(topicKey{topic.Topic, topic.TopicID}, topic.Partitions[j].Partition, topic.Partitions[j].FetchOffset)
		}
	}
	for _, topic := range request.ForgottenTopics {
		session.forget(topicKey{topic.Topic, topic.TopicID}, topic.Partitions)
	}
	c.event.ReplicaID = event.Natural(max(request.ReplicaID, request.ReplicaState.ID))
	if request.ClusterID != nil && *request.ClusterID != t.scene.origin.ClusterID {
		t.identifyHere(request.ClusterID, -1)
	}
}

func (t *Tracker) followFetchResponse(response *kmsg.FetchResponse) {
	for _, topic := range response.Topics {
		name, id := t.names(topic.Topic, topic.TopicID)
		for _, p := range topic.Partitions {
			switch {
			case name == kafka.MetadataLogTopic:
				t.observeController(p.CurrentLeader.LeaderID, event.Natural(p.CurrentLeader.LeaderEpoch), false)
				t.readMetadataLog(p.RecordBatches)
			case p.PreferredReadReplica >= 0:
				t.redirect(name, id, p.Partition, p.PreferredReadReplica)
			}
		}
	}
}

func (t *Tracker) redirect(name, id string, partition, replica int32) {
	session := &t.call.conn.session
	key := partitionKey{cmp.Or(id, name), partition}
	if last, ok := session.redirects[key]; ok && last == replica {
		return
	}
	if session.redirects == nil || len(session.redirects) > maxSessionSize {
		session.redirects = map[partitionKey]int32{}
	}
	session.redirects[key] = replica
	e := t.begin(event.ReplicaRedirect, event.Info)
	e.Topic = name
	e.TopicID = id
	e.Partition = event.Some(partition)
	e.PreferredReplica = event.Some(replica)
	t.send()
}

func (t *Tracker) shareFetch() {
	c := &t.call
	session := &c.conn.session
	request, response := parse[*kmsg.ShareFetchRequest, *kmsg.ShareFetchResponse](t)
	if request.ShareSessionEpoch == 0 {
		session.reset()
	}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			session.set(topicKey{id: topic.TopicID}, p.Partition, unknownOffset)
		}
	}
	for _, topic := range request.ForgottenTopicsData {
		session.forget(topicKey{id: topic.TopicID}, topic.Partitions)
	}
	t.listSessionTopics()
	if response == nil {
		return
	}
	c.event.Records.Known = true
	for _, topic := range response.Topics {
		name, id := t.names("", topic.TopicID)
		for _, p := range topic.Partitions {
			c.addPartition(name, id, p.Partition, p.Records, c.Response.Skimmed, false).ErrorCode = p.ErrorCode
		}
	}
}
