package fault

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
)

// cut takes the subjects in codes out of the request, and has the response
// give each its code. With nothing left, the broker hears nothing.
func (x *exchange) cut(codes map[subject]int16) {
	var removed []subject
	isCut := func(s subject) bool {
		x.injector.name(&s)
		_, cut := codes[s]
		if cut {
			removed = append(removed, s)
		}
		return cut
	}
	left := removeWhere(field(reflect.ValueOf(x.request).Elem(), "Topics"), func(topic reflect.Value) bool {
		s := topicOf(topic)
		if len(elements(topic, "Partitions")) == 0 {
			return isCut(s)
		}
		return removeWhere(field(topic, "Partitions"), func(partition reflect.Value) bool {
			s.partition = partitionOf(partition)
			return isCut(s)
		}) == 0
	})
	if left > 0 {
		x.forward = wire.EncodeRequest(x.request, x.head.CorrelationID, string(x.head.ClientID))
	} else {
		x.forward = nil
		if x.head.Answered {
			x.answer = x.request.ResponseKind()
		}
	}
	x.edits = append(x.edits, func(resp kmsg.Response) { setErrors(resp, removed, codes) })
}

// removeWhere returns how many of a slice's elements it kept.
func removeWhere(list reflect.Value, remove func(reflect.Value) bool) int {
	kept := 0
	for _, element := range list.Seq2() {
		if !remove(element) {
			list.Index(kept).Set(element)
			kept++
		}
	}
	list.SetLen(kept)
	return kept
}

// setErrors makes a response say nothing of each subject but its code.
func setErrors(resp kmsg.Response, subjects []subject, codes map[subject]int16) {
	topics := field(reflect.ValueOf(resp).Elem(), "Topics")
	// A message names a topic in one way or both, so each is a key.
	topicAt := map[subject]int{}
	partitionAt := map[[2]int]int{}
	index := func(i int, s subject) {
		topicAt[subject{topic: s.topic}] = i
		topicAt[subject{id: s.id}] = i
		delete(topicAt, subject{})
	}
	for i := range topics.Len() {
		index(i, topicOf(topics.Index(i)))
		for j, partition := range elements(topics.Index(i), "Partitions") {
			partitionAt[[2]int{i, int(partitionOf(partition))}] = j
		}
	}
	for _, s := range subjects {
		i, found := topicAt[subject{id: s.id}]
		if !found {
			i, found = topicAt[subject{topic: s.topic}]
		}
		if !found {
			i = grow(topics)
			setTopic(topics.Index(i), s)
			index(i, s)
		}
		topic := topics.Index(i)
		partitions := field(topic, "Partitions")
		if s.partition == wholeTopic {
			setInt(topic, "ErrorCode", int64(codes[s]))
			if partitions.IsValid() {
				partitions.SetZero()
			}
		} else if j, found := partitionAt[[2]int{i, int(s.partition)}]; found {
			setPartition(partitions.Index(j), s.partition, codes[s])
		} else {
			j := grow(partitions)
			setPartition(partitions.Index(j), s.partition, codes[s])
		}
	}
}

// grow adds an element with kmsg's defaults, and returns its index.
func grow(list reflect.Value) int {
	list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
	setDefaults(list.Index(list.Len() - 1))
	return list.Len() - 1
}

func setDefaults(v reflect.Value) {
	v.SetZero()
	v.Addr().Interface().(interface{ Default() }).Default()
}

func setTopic(topic reflect.Value, s subject) {
	if name := field(topic, "Topic"); name.Kind() == reflect.String {
		name.SetString(s.topic)
	} else if name.IsValid() {
		name.Set(reflect.ValueOf(&s.topic))
	}
	if id := field(topic, "TopicID"); id.IsValid() {
		id.Set(reflect.ValueOf(s.id))
	}
}

func setPartition(v reflect.Value, partition int32, code int16) {
	setDefaults(v)
	setInt(v, "Partition", int64(partition))
	setInt(v, "ErrorCode", int64(code))
	for _, unknown := range []string{"BaseOffset", "HighWatermark", "LowWatermark"} {
		setInt(v, unknown, -1)
	}
	// Brokers send no records as empty, and some clients cannot read null.
	if records := field(v, "RecordBatches"); records.IsValid() {
		records.SetBytes([]byte{})
	}
}

func setInt(v reflect.Value, name string, n int64) {
	if f := field(v, name); f.IsValid() {
		f.SetInt(n)
	}
}
