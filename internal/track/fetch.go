package track

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/event"
	"kafkatap/internal/kafka"
)

// fetchSession is what a connection is fetching. An incremental Fetch names
// only what changed, and a client starts a new session when it reconnects.
type fetchSession struct {
	// topics is in the order of first mention. index finds them when many.
	topics []sessionTopic
	index  map[topicKey]int
	// size counts the partitions that were ever added since the last reset.
	size int
	// redirects holds the follower that each partition was last sent to.
	redirects map[partitionKey]int32
}

type topicKey struct {
	name string
	id   [16]byte
}

type sessionTopic struct {
	topicKey
	offsets map[int32]int64
}

// maxSessionSize bounds what a client that never starts over can cost.
const maxSessionSize = 1 << 18

func (s *fetchSession) reset() {
	for i := range s.topics {
		clear(s.topics[i].offsets)
	}
	clear(s.index)
	s.topics, s.size = s.topics[:0], 0
}

// offsets returns a topic's fetch offsets by partition, or nil.
func (s *fetchSession) offsets(key topicKey) map[int32]int64 {
	if len(s.topics) > 0 && s.topics[0].topicKey == key {
		return s.topics[0].offsets
	}
	if i, ok := s.index[key]; ok {
		return s.topics[i].offsets
	}
	return nil
}

func (s *fetchSession) set(key topicKey, partition int32, offset int64) {
	if s.size > maxSessionSize {
		s.reset()
	}
	offsets := s.offsets(key)
	if offsets == nil {
		n := len(s.topics)
		s.topics = slices.Grow(s.topics, 1)[:n+1]
		if s.topics[n].offsets == nil {
			s.topics[n].offsets = map[int32]int64{}
		}
		if s.topics[n].topicKey, offsets = key, s.topics[n].offsets; n > 0 {
			if s.index == nil {
				s.index = map[topicKey]int{}
			}
			s.index[key] = n
		}
	}
	before := len(offsets)
	offsets[partition] = offset
	s.size += len(offsets) - before
}

func (s *fetchSession) forget(key topicKey, partitions []int32) {
	offsets := s.offsets(key)
	for _, partition := range partitions {
		delete(offsets, partition)
	}
}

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
	}
	if response == nil {
		t.listSessionTopics()
		return
	}
	c.hasError, c.event.Records.Known = response.ErrorCode != 0, true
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
				offset = -1
				session.set(key, answer.Partition, offset)
			}
			p.Offset, p.HighWatermark, p.ErrorCode = event.Natural(offset), event.Natural(answer.HighWatermark), answer.ErrorCode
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
	}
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
	session, key := &t.call.conn.session, partitionKey{cmp.Or(id, name), partition}
	if last, ok := session.redirects[key]; ok && last == replica {
		return
	}
	if session.redirects == nil || len(session.redirects) > maxSessionSize {
		session.redirects = map[partitionKey]int32{}
	}
	session.redirects[key] = replica
	e := t.begin(event.ReplicaRedirect, event.Info)
	e.Topic, e.TopicID, e.Partition, e.PreferredReplica = name, id, event.Some(partition), event.Some(replica)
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
			session.set(topicKey{id: topic.TopicID}, p.Partition, -1)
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
