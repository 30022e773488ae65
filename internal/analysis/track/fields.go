package track

import (
	"cmp"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/text"
)

func deref(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// topicNames returns a topic's name and id, as far as they are known.
func (x *exchange) topicNames(name string, id [16]byte) (topic, topicID string) {
	name = text.Name(name)
	if id == noID {
		return name, ""
	}
	l := x.names.label(id, x.now)
	return cmp.Or(name, l.name), l.id
}

// Many APIs call the same thing by the same name, so these read any of them.

func (x *exchange) texts(list schema.Value) (texts []string) {
	for item := range list.All() {
		texts = append(texts, x.names.intern(item.Bytes()))
	}
	return texts
}

// listTopics makes an array of names the topics of the exchange's event.
func (x *exchange) listTopics(list schema.Value) {
	x.topics = x.topics[:0]
	for item := range list.All() {
		x.topics = append(x.topics, x.names.intern(item.Bytes()))
	}
}

// noteSubject adds a field to a subject, if its name says that it belongs there.
func (x *exchange) noteSubject(s *event.Subject, field schema.Value) {
	var target *string
	switch field.Field.Name {
	case "topic":
		target = &s.Topic
	case "group", "group_id":
		target = &s.Group
	case "member_id":
		target = &s.MemberID
	case "transactional_id":
		target = &s.TransactionalID
	case "resource_name", "user", "key", "feature", "dir":
		target = &s.Resource
	case "partition":
		s.Partition = event.Some(int32(field.Int()))
	case "topic_id":
		if id := field.UUID(); id != noID {
			l := x.names.label(id, x.now)
			s.TopicID = l.id
			if s.Topic == "" {
				s.Topic = l.name
			}
		}
	}
	if target != nil && len(field.Bytes()) > 0 {
		*target = x.names.intern(field.Bytes())
	}
}

// namesIn is topicNames for a struct with a topic or a topic_id field.
func (x *exchange) namesIn(item schema.Value) (topic, topicID string) {
	var s event.Subject
	for member := range item.All() {
		if member.IsArray() {
			break
		}
		x.noteSubject(&s, member)
	}
	return s.Topic, s.TopicID
}

// topicLabel returns the name in such a struct, or else the id.
func (x *exchange) topicLabel(item schema.Value) string { return cmp.Or(x.namesIn(item)) }
