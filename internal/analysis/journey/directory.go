package journey

import (
	"cmp"

	"kafkatap/decode/event"
)

const maxPartitions = 100_000

// directory keeps a P for each partition, and finds it by its topic's name or
// id, of which an event may have only one.
type directory[P any] struct {
	topics map[topicKey]*topic[P]
	// firstCluster stands for the cluster of the events that name none.
	firstCluster string
	size         int
	// overflowed is true once it has been emptied.
	overflowed bool
}

// topicKey has either a name or an id.
type topicKey struct{ cluster, name, id string }

type topic[P any] struct {
	name, id   string
	partitions map[int32]*P
}

// partition makes the partition if need be. A full directory is emptied first.
func (d *directory[P]) partition(cluster, name, id string, index int32) *P {
	t := d.topic(cluster, name, id)
	p := t.partitions[index]
	if p == nil {
		p = new(P)
		t.partitions[index] = p
		d.size++
	}
	return p
}

func (d *directory[P]) cluster(id string) string {
	d.firstCluster = cmp.Or(d.firstCluster, id)
	if id == d.firstCluster {
		return ""
	}
	return id
}

func (d *directory[P]) topic(cluster, name, id string) *topic[P] {
	if d.topics == nil || d.size > maxPartitions || len(d.topics) > 2*maxPartitions {
		d.overflowed = d.topics != nil
		d.topics = map[topicKey]*topic[P]{}
		d.size = 0
	}
	byName := topicKey{cluster: d.cluster(cluster), name: name}
	byID := topicKey{id: id}
	var t *topic[P]
	if id != "" {
		t = d.topics[byID]
	}
	if t == nil && name != "" {
		t = d.topics[byName]
	}
	if t != nil && (name == "" || name == t.name) && (id == "" || id == t.id) {
		return t
	}
	// Under another id, it is a new topic with the old name.
	if t == nil || id != "" && t.id != "" && id != t.id {
		t = &topic[P]{partitions: map[int32]*P{}}
	}
	if name != "" {
		t.name = name
		d.topics[byName] = t
	}
	if id != "" {
		t.id = id
		d.topics[byID] = t
	}
	return t
}

// topicState ties a name to an id, or frees the name of a topic that is gone.
func (d *directory[P]) topicState(e *event.Event) {
	if e.State == event.StateDeleted || e.State == event.StateRecreated {
		delete(d.topics, topicKey{cluster: d.cluster(e.ClusterID), name: e.Topic})
	} else if d.topics[topicKey{id: e.TopicID}] != nil {
		d.topic(e.ClusterID, e.Topic, e.TopicID)
	}
}
