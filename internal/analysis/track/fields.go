package track

import (
	"cmp"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/schema"
)

// Many APIs call the same thing by the same name, so these read any of them.

func (t *Tracker) texts(list schema.Value) (texts []string) {
	for item := range list.All() {
		texts = append(texts, t.intern(item.Bytes()))
	}
	return texts
}

// noteSubject adds a field to a subject, if its name says that it belongs there.
func (t *Tracker) noteSubject(s *event.Subject, field schema.Value) {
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
			l := t.label(id)
			s.TopicID = l.id
			if s.Topic == "" {
				s.Topic = l.name
			}
		}
	}
	if target != nil && len(field.Bytes()) > 0 {
		*target = t.intern(field.Bytes())
	}
}

// namesIn is names for a struct with a topic or a topic_id field.
func (t *Tracker) namesIn(item schema.Value) (topic, topicID string) {
	var s event.Subject
	for member := range item.All() {
		if member.IsArray() {
			break
		}
		t.noteSubject(&s, member)
	}
	return s.Topic, s.TopicID
}

// topicLabel returns the name in such a struct, or else the id.
func (t *Tracker) topicLabel(item schema.Value) string { return cmp.Or(t.namesIn(item)) }
