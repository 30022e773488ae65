// Package fetchsession follows what one connection is fetching. An incremental
// Fetch names only what changed, but is about the whole session.
package fetchsession

import (
	"iter"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is a topic as a Fetch names it: by name, or from version 13 by id.
type Topic struct {
	Name string
	ID   [16]byte
}

// Partition is one member of a session.
type Partition struct {
	Topic Topic
	Index int32
	// Offset is where the next read begins, or UnknownOffset.
	Offset int64
}

// UnknownOffset stands for an offset that was set by a request that was not seen.
const UnknownOffset = -1

// maxSize bounds what a client that never starts over can cost.
const maxSize = 1 << 18

// Session is one connection's, since a client starts a new one when it
// reconnects. The zero value is empty. Steady traffic allocates nothing.
type Session struct {
	// topics is in the order of first mention. index finds all but the first.
	topics []topicOffsets
	index  map[Topic]int
	// size counts the topics and their partitions.
	size int
	// nextEpoch is that of the next request, unless one is missed.
	nextEpoch int32
}

type topicOffsets struct {
	Topic
	offsets map[int32]int64
}

// Reset empties the session, and keeps its memory.
func (s *Session) Reset() {
	for i := range s.topics {
		clear(s.topics[i].offsets)
	}
	clear(s.index)
	*s = Session{topics: s.topics[:0], index: s.index}
}

// Clone returns a copy that can be changed on its own.
func (s *Session) Clone() *Session {
	c := &Session{index: maps.Clone(s.index), size: s.size, nextEpoch: s.nextEpoch}
	for _, t := range s.topics {
		c.topics = append(c.topics, topicOffsets{t.Topic, maps.Clone(t.offsets)})
	}
	return c
}

// Apply follows a request. Each must be applied once, in order.
func (s *Session) Apply(request *kmsg.FetchRequest) {
	if request.SessionEpoch <= 0 {
		s.Reset()
	} else if request.SessionEpoch != s.nextEpoch {
		s.MissRequest()
	}
	for i := range request.Topics {
		topic := &request.Topics[i]
		for j := range topic.Partitions {
			s.set(Topic{topic.Topic, topic.TopicID}, topic.Partitions[j].Partition, topic.Partitions[j].FetchOffset)
		}
	}
	for _, topic := range request.ForgottenTopics {
		s.forget(Topic{topic.Topic, topic.TopicID}, topic.Partitions)
	}
	s.nextEpoch = request.SessionEpoch + 1
}

// ApplyShare follows a share group's request, which has no offsets.
func (s *Session) ApplyShare(request *kmsg.ShareFetchRequest) {
	if request.ShareSessionEpoch == 0 {
		s.Reset()
	}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			s.set(Topic{ID: topic.TopicID}, p.Partition, UnknownOffset)
		}
	}
	for _, topic := range request.ForgottenTopicsData {
		s.forget(Topic{ID: topic.TopicID}, topic.Partitions)
	}
}

// MissRequest stands for a request that was not read, which may have changed any offset.
func (s *Session) MissRequest() {
	for _, topic := range s.topics {
		for partition := range topic.offsets {
			topic.offsets[partition] = UnknownOffset
		}
	}
}

// Answered returns the offset that a response answers for a partition. One that
// the session lacks joins it: the session began before the capture did.
func (s *Session) Answered(topic Topic, partition int32) int64 {
	if offset, known := s.offsets(topic)[partition]; known {
		return offset
	}
	s.set(topic, partition, UnknownOffset)
	return UnknownOffset
}

// Topics yields the topics that have partitions, in the order of first mention.
func (s *Session) Topics() iter.Seq[Topic] {
	return func(yield func(Topic) bool) {
		for i := range s.topics {
			if len(s.topics[i].offsets) > 0 && !yield(s.topics[i].Topic) {
				return
			}
		}
	}
}

// Partitions lists the session's partitions, by topic and then by number.
func (s *Session) Partitions() (all []Partition) {
	for _, topic := range s.topics {
		for _, index := range slices.Sorted(maps.Keys(topic.offsets)) {
			all = append(all, Partition{topic.Topic, index, topic.offsets[index]})
		}
	}
	return all
}

// offsets returns a topic's fetch offsets by partition, or nil.
func (s *Session) offsets(topic Topic) map[int32]int64 {
	if len(s.topics) > 0 && s.topics[0].Topic == topic {
		return s.topics[0].offsets
	}
	if i, ok := s.index[topic]; ok {
		return s.topics[i].offsets
	}
	return nil
}

func (s *Session) set(topic Topic, partition int32, offset int64) {
	if s.size > maxSize {
		s.Reset()
	}
	offsets := s.offsets(topic)
	if offsets == nil {
		offsets = s.addTopic(topic)
	}
	before := len(offsets)
	offsets[partition] = offset
	s.size += len(offsets) - before
}

// addTopic takes over the map that a topic before the last Reset left in its place.
func (s *Session) addTopic(topic Topic) map[int32]int64 {
	n := len(s.topics)
	s.size++
	s.topics = slices.Grow(s.topics, 1)[:n+1]
	added := &s.topics[n]
	added.Topic = topic
	if added.offsets == nil {
		added.offsets = map[int32]int64{}
	}
	if n > 0 {
		if s.index == nil {
			s.index = map[Topic]int{}
		}
		s.index[topic] = n
	}
	return added.offsets
}

func (s *Session) forget(topic Topic, partitions []int32) {
	offsets := s.offsets(topic)
	before := len(offsets)
	for _, partition := range partitions {
		delete(offsets, partition)
	}
	s.size -= before - len(offsets)
}
