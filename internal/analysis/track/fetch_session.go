package track

import "slices"

// fetchSession is what a connection is fetching. An incremental Fetch names
// only what changed, and a client starts a new session when it reconnects.
type fetchSession struct {
	// topics is in the order of first mention. index finds them when many.
	topics []sessionTopic
	index  map[topicKey]int
	// size counts the topics and their partitions.
	size int
	// nextEpoch is that of the next request, unless one is missed.
	nextEpoch int32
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

const unknownOffset = -1

// maxSessionSize bounds what a client that never starts over can cost.
const maxSessionSize = 1 << 18

func (s *fetchSession) reset() {
	for i := range s.topics {
		clear(s.topics[i].offsets)
	}
	clear(s.index)
	s.topics = s.topics[:0]
	s.size = 0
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
		s.size++
		s.topics = slices.Grow(s.topics, 1)[:n+1]
		if s.topics[n].offsets == nil {
			s.topics[n].offsets = map[int32]int64{}
		}
		s.topics[n].topicKey, offsets = key, s.topics[n].offsets
		if n > 0 {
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
	before := len(offsets)
	for _, partition := range partitions {
		delete(offsets, partition)
	}
	s.size -= before - len(offsets)
}

// doubtOffsets is for when a request was missed, which may have changed any.
func (s *fetchSession) doubtOffsets() {
	for _, topic := range s.topics {
		for partition := range topic.offsets {
			topic.offsets[partition] = unknownOffset
		}
	}
}
