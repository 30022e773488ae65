package fault

import (
	"fmt"
	"reflect"
	"strings"

	"kafkatap/internal/kafka/fetchsession"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// subject is a partition that a message names, or a topic as a whole.
type subject struct {
	topic     string
	id        [16]byte
	partition int32
}

const wholeTopic = -1

func (s subject) String() string {
	name := s.topic
	if name == "" {
		name = s.idText()
	}
	if s.partition == wholeTopic {
		return name
	}
	return fmt.Sprintf("%s-%d", name, s.partition)
}

func describe(subjects []subject) string {
	const shown = 5
	var names []string
	for _, s := range subjects[:min(len(subjects), shown)] {
		names = append(names, s.String())
	}
	if len(subjects) > shown {
		names = append(names, fmt.Sprintf("%d more", len(subjects)-shown))
	}
	return strings.Join(names, ", ")
}

// subjectsOf finds the topics and partitions in any request. kmsg spells them
// alike in every API, so reflection stands in for a function for each.
func subjectsOf(req kmsg.Request) []subject {
	return appendSubjects(nil, reflect.ValueOf(req).Elem())
}

func appendSubjects(all []subject, v reflect.Value) []subject {
	for _, topic := range elements(v, "Topics") {
		s := topicOf(topic)
		partitions := elements(topic, "Partitions")
		if len(partitions) == 0 {
			all = append(all, s)
		}
		for _, partition := range partitions {
			s.partition = partitionOf(partition)
			all = append(all, s)
		}
	}
	for _, name := range elements(v, "TopicNames") {
		all = append(all, topicOf(name))
	}
	for _, group := range elements(v, "Groups") {
		all = appendSubjects(all, group)
	}
	return all
}

// field returns the zero Value unless v is a struct with that field.
func field(v reflect.Value, name string) reflect.Value {
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v.FieldByName(name)
}

func elements(v reflect.Value, name string) (all []reflect.Value) {
	if list := field(v, name); list.Kind() == reflect.Slice {
		for _, element := range list.Seq2() {
			all = append(all, element)
		}
	}
	return all
}

func topicOf(v reflect.Value) subject {
	s := subject{partition: wholeTopic}
	if v.Kind() == reflect.String {
		s.topic = v.String()
	} else if name := reflect.Indirect(field(v, "Topic")); name.Kind() == reflect.String {
		s.topic = name.String()
	}
	if id := field(v, "TopicID"); id.IsValid() {
		s.id, _ = id.Interface().([16]byte)
	}
	return s
}

func partitionOf(v reflect.Value) int32 {
	if v.Kind() == reflect.Struct {
		v = field(v, "Partition")
	}
	if !v.CanInt() {
		return wholeTopic
	}
	return int32(v.Int())
}

// fetchSession is what a connection is fetching.
type fetchSession struct{ fetchsession.Session }

// complete gives a Fetch the partitions of its whole session, of which it
// names only those that changed.
func (f *fetchSession) complete(req kmsg.Request, named []subject) []subject {
	fetch, ok := req.(*kmsg.FetchRequest)
	if !ok {
		return named
	}
	f.Apply(fetch)
	if fetch.SessionEpoch <= 0 {
		return named
	}
	var all []subject
	for _, p := range f.Partitions() {
		all = append(all, subject{p.Topic.Name, p.Topic.ID, p.Index})
	}
	return all
}
