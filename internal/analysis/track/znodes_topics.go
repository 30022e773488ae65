package track

import (
	"maps"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/zookeeper"
)

// assignment follows /brokers/topics/TOPIC.
func (z *zooKeeper) assignment(x *exchange, t *tree, s *session, st *step) {
	assigned, ok := zookeeper.ReadTopic(st.Data())
	if st.Op.IsCreate() {
		delete(t.deleting, st.Topic)
	}
	if !ok || t.deleting[st.Topic] {
		return
	}
	size := len(assigned.Replicas)
	old := z.topics.find(x, st.Topic, noID)
	hasGrown := old != nil && old.assigned > 0 && size > old.assigned
	switch {
	case st.Op.IsCreate():
		arguments := render.Members(render.Integer("num_partitions", size), render.Integer("replication_factor", len(assigned.Replicas[0])))
		// The znode was written before the watches fired, though its reply may come after them.
		asked := *x
		asked.time = x.Request.At.Time
		z.reportRequest(&asked, s, event.ActionCreateTopic, st.Topic, st.Topic, arguments)
		t.created = x.time
		z.releaseWatches(t, event.Info)
		if old != nil && len(old.partitions) > 0 {
			z.topics.recreate(x, old)
		}
	case st.Op == zookeeper.SetData && hasGrown:
		z.reportRequest(x, s, event.ActionCreatePartitions, st.Topic, st.Topic, render.Members(render.Integer("count", size)))
	}
	id, _ := kafka.ParseID(assigned.ID)
	tp := z.topics.get(x, st.Topic, id)
	if tp == nil {
		return
	}
	tp.assigned = size
	if st.Op.IsCreate() || hasGrown {
		tp.created = x.time
	}
	for _, index := range slices.Sorted(maps.Keys(assigned.Replicas)) {
		z.topics.observe(x, tp, index, partitionNews{replicas: assigned.Replicas[index]})
		if len(assigned.Removing[index]) > 0 {
			e := x.beginTopic(event.PartitionState, event.Debug, tp)
			e.Partition = event.Some(index)
			e.State = event.StateReassigning
			e.Replicas = assigned.Replicas[index]
			e.AddingReplicas = assigned.Adding[index]
			e.RemovingReplicas = assigned.Removing[index]
			x.send()
		}
	}
}

// partitionState follows /brokers/topics/TOPIC/partitions/N/state.
func (z *zooKeeper) partitionState(x *exchange, t *tree, st *step) {
	state, ok := zookeeper.ReadState(st.Data())
	// A partition that is being deleted passes through having no leader.
	if !ok || t.deleting[st.Topic] {
		return
	}
	if st.Op == zookeeper.GetData {
		z.noticeAbsent(x, t, state)
	} else {
		t.reportElection()
	}
	if st.Op.IsCreate() {
		z.releaseWatches(t, event.Info)
	}
	z.topics.observe(x, z.topics.get(x, st.Topic, noID), st.Number, partitionNews{
		leader: event.Some(state.Leader), epoch: event.Natural(state.LeaderEpoch), isr: state.ISR,
		version: event.Some(int32(st.Reply.Get("stat").Get("version").Int)), isFirst: st.Op.IsCreate(),
	})
}

// placeInStory raises the level of the exchanges that an admin action cannot be read
// without: a write whose admin event comes later, the controller's watch, and the
// delete that ends a deletion, a reassignment or an election.
// It reports whether it keeps the event, which was begun, to send it later.
func (z *zooKeeper) placeInStory(e *event.Event, s *session, st *step) (kept bool) {
	const mostWatches = 16
	t := z.findTree(st.Chroot)
	isControllersWatch := st.Op == zookeeper.Notification && st.Role == zookeeper.TopicList && (s.role == event.RoleBroker || s.role == "")
	switch {
	case t == nil:
	case st.Role == zookeeper.Assignment && st.Op.IsCreate() && st.Done && z.mayActForClient(s):
		e.Level = event.Info
	case st.Op == zookeeper.Delete && st.Done && (st.Role == zookeeper.Assignment || st.Role == zookeeper.Reassignment || st.Role == zookeeper.PreferredLeaders):
		e.Level = event.Info
	case isControllersWatch && e.Time.Sub(t.created) < settleTime:
		e.Level = event.Info
	case isControllersWatch && len(t.watches) < mostWatches:
		t.watches = append(t.watches, e.Clone())
		return true
	}
	return false
}

func (z *zooKeeper) releaseWatches(t *tree, level event.Level) {
	for _, e := range t.watches {
		e.Level = level
		z.current.emitter.out.Event(e)
	}
	t.watches = nil
}
