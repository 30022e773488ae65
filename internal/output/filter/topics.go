package filter

import (
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// topics is --topic.
type topics struct {
	// wanted holds what was given, and the names of the ids among it.
	wanted map[string]bool
	// byName is false when only ids were given, so that no name is missed.
	byName bool
	// skipped counts the events that may have been about a wanted name.
	skipped int64
	example string
}

func newTopics(given []string) *topics {
	t := &topics{wanted: map[string]bool{}}
	for _, topic := range given {
		t.wanted[topic] = topic != ""
		t.byName = t.byName || !isID(topic)
	}
	return t
}

func isID(text string) bool {
	id, ok := kafka.ParseID(text)
	return ok && kafka.FormatID(id) == text
}

func (t *topics) learn(e *event.Event) {
	learn := func(name, id string) {
		if name != "" && t.wanted[id] {
			t.wanted[name] = true
		}
	}
	learn(e.Topic, e.TopicID)
	for i := range e.Partitions {
		learn(e.Partitions[i].Topic, e.Partitions[i].TopicID)
	}
}

func (t *topics) match(e *event.Event) bool {
	isWanted := func(topic string) bool { return t.wanted[topic] }
	hasPartition := func(p event.PartitionData) bool { return t.wanted[p.Topic] || t.wanted[p.TopicID] }
	hasMember := func(m event.Member) bool {
		return slices.ContainsFunc(m.Subscription, isWanted) || slices.ContainsFunc(m.Assignment, func(l event.List) bool { return t.wanted[l.Name] })
	}
	if t.wanted[e.Topic] || t.wanted[e.TopicID] || slices.ContainsFunc(e.Topics, isWanted) ||
		slices.ContainsFunc(e.Partitions, hasPartition) || slices.ContainsFunc(e.Members, hasMember) {
		return true
	}
	if id := namelessID(e); t.byName && id != "" {
		t.skipped++
		t.example = id
	}
	return false
}

func namelessID(e *event.Event) string {
	if e.Topic == "" && e.TopicID != "" {
		return e.TopicID
	}
	if i := slices.IndexFunc(e.Topics, isID); i >= 0 {
		return e.Topics[i]
	}
	return ""
}
