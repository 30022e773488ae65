package track

import (
	"cmp"
	"maps"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/text"
)

// topics follows the topics of each cluster, and who leads their partitions.
type topics struct {
	byID   map[topicID]*topic
	byName map[topicName]*topic
	limit  limit
}

type topicID struct {
	cluster *identity.Cluster
	id      [16]byte
}

type topicName struct {
	cluster *identity.Cluster
	name    string
}

type topic struct {
	name              string
	id                [16]byte
	partitions        map[int32]*partition
	created, lastSeen time.Time
	// assigned is how many partitions its znode listed, or 0.
	assigned int
}

func newTopics(maxPartitions int) *topics {
	return &topics{
		byID:   map[topicID]*topic{},
		byName: map[topicName]*topic{},
		limit:  limit{max: maxPartitions, what: "topics and partitions", flag: "--max-partitions"},
	}
}

// find returns a topic of the exchange's cluster, or nil if it is not known.
func (ts *topics) find(x *exchange, name string, id [16]byte) *topic {
	if tp := ts.byID[topicID{x.cluster(), id}]; tp != nil {
		return tp
	}
	// The same name with another id is a topic that was deleted and made again.
	if tp := ts.byName[topicName{x.cluster(), name}]; tp != nil && (id == noID || tp.id == noID) {
		return tp
	}
	return nil
}

// get returns a topic of the exchange's cluster, and learns its name or id. It
// returns nil past the limit.
func (ts *topics) get(x *exchange, name string, id [16]byte) *topic {
	return ts.learn(x, name, id, true)
}

// learn is get for a source that may be history, in which a second id for a
// name is not news.
func (ts *topics) learn(x *exchange, name string, id [16]byte, isNews bool) *topic {
	name = text.Name(name)
	if id != noID {
		l := x.names.label(id, x.now)
		l.name = cmp.Or(l.name, name)
		name = l.name
	}
	tp := ts.find(x, name, id)
	if tp == nil {
		if name == "" && id == noID || !ts.limit.take(&x.context) {
			return nil
		}
		tp = &topic{partitions: map[int32]*partition{}}
	}
	tp.lastSeen = x.now
	newName := tp.name == "" && name != ""
	newID := tp.id == noID && id != noID
	replaces := false
	if newName {
		namesake := ts.byName[topicName{x.cluster(), name}]
		replaces = namesake != nil && namesake.id != noID
		if namesake != nil && !replaces {
			ts.merge(tp, namesake)
		}
		tp.name = name
		ts.byName[topicName{x.cluster(), name}] = tp
	}
	if newID {
		tp.id = id
		ts.byID[topicID{x.cluster(), id}] = tp
	}
	if replaces && isNews && x.conn.peer.IsClusterCertain() {
		x.reportTopic(tp, event.StateRecreated)
	}
	if (newName || newID) && tp.name != "" && tp.id != noID {
		x.reportTopic(tp, "")
	}
	return tp
}

// merge is for a topic that some requests named only by its id, and others only by its name.
func (ts *topics) merge(tp, namesake *topic) {
	ts.limit.count--
	tp.created = cmp.Or(tp.created, namesake.created)
	tp.assigned = namesake.assigned
	for index, named := range namesake.partitions {
		own := tp.partitions[index]
		if own != nil {
			ts.limit.count--
		}
		if own == nil || named.updated.After(own.updated) {
			tp.partitions[index] = named
		}
	}
}

// forget reports a topic that was deleted.
func (ts *topics) forget(x *exchange, name string, id [16]byte) {
	if tp := ts.find(x, name, id); tp != nil {
		ts.remove(x, tp)
		x.reportTopic(tp, event.StateDeleted)
	}
}

// recreate puts a new topic in the place of one that was deleted unseen.
func (ts *topics) recreate(x *exchange, old *topic) *topic {
	ts.remove(x, old)
	x.reportTopic(&topic{name: old.name}, event.StateRecreated)
	return ts.get(x, old.name, noID)
}

func (ts *topics) remove(x *exchange, tp *topic) {
	if key := (topicName{x.cluster(), tp.name}); ts.byName[key] == tp {
		delete(ts.byName, key)
	}
	delete(ts.byID, topicID{x.cluster(), tp.id})
	ts.limit.count -= 1 + len(tp.partitions)
}

func (x *exchange) reportTopic(tp *topic, state event.State) {
	x.beginTopic(event.TopicState, event.Debug, tp).State = state
	x.send()
}

func (x *exchange) beginTopic(kind event.Kind, level event.Level, tp *topic) *event.Event {
	e := x.begin(kind, level)
	e.Topic, e.TopicID = x.topicNames(tp.name, tp.id)
	return e
}

// forgetIdle forgets the topics that have been idle, and counts what is left.
func (ts *topics) forgetIdle(before time.Time) {
	maps.DeleteFunc(ts.byID, func(_ topicID, tp *topic) bool { return tp.lastSeen.Before(before) })
	maps.DeleteFunc(ts.byName, func(_ topicName, tp *topic) bool { return tp.lastSeen.Before(before) })
	count := 0
	for _, tp := range ts.byID {
		count += 1 + len(tp.partitions)
	}
	for _, tp := range ts.byName {
		if tp.id == noID {
			count += 1 + len(tp.partitions)
		}
	}
	ts.limit.recount(count)
}
