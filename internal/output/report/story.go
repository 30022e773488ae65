package report

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
)

// weightInStory says how much an event matters among the changes that ZooKeeper
// shows. The minor steps are the first to go when there are too many.
type weightInStory uint8

const (
	notInStory weightInStory = iota
	minorStep
	majorStep
)

func weighForStory(e *event.Event) weightInStory {
	switch {
	case e.Kind == event.ReplicaState && e.LeaderEpoch.Is(0) && e.State != event.StateStopped:
		// The last step of a topic's creation is in Kafka's own traffic.
		return minorStep
	case e.Source != event.SourceZooKeeper, e.Kind == event.Gap, e.Kind == event.Undecoded:
		return notInStory
	case e.Kind == event.ZooKeeperSession && (e.State == event.StateOpened || e.State == event.StateClosed):
		return notInStory
	case e.Op == "connect" && e.Outcome == event.OutcomeUnanswered:
		// Clients dial a server that is down several times a second.
		return notInStory
	case e.Kind == event.PartitionState, e.Kind == event.ISRChange, e.Kind == event.ZooKeeperExchange:
		return minorStep
	}
	return majorStep
}

func (r *Report) storyEvents() (told []NotableEvent) {
	// A new controller repeats what the brokers were told when their partitions were new.
	const creationTime = 5 * time.Second
	var created time.Time
	for _, e := range r.Events {
		if e.Kind == event.PartitionState {
			created = e.Time
		}
		if e.weight != notInStory && (e.Kind != event.ReplicaState || e.Time.Sub(created) < creationTime) {
			told = append(told, e)
		}
	}
	return told
}

// story lists what happened in ZooKeeper, in order.
func (t *textWriter) story() {
	if len(t.Sessions) == 0 {
		return
	}
	told := t.storyEvents()
	total := len(told)
	if total > t.Rows {
		slices.SortStableFunc(told, func(x, y NotableEvent) int { return cmp.Compare(y.weight, x.weight) })
		told = told[:t.Rows]
		slices.SortStableFunc(told, func(x, y NotableEvent) int { return x.Time.Compare(y.Time) })
	}
	if total > 0 {
		t.line()
		t.line(t.paint(bold, "CHANGES IN ZOOKEEPER"))
	}
	for _, e := range told {
		t.prose("  ", t.clock(e.Time)+e.Time.Format(".000")+"  ", plain, e.Msg)
	}
	if total > len(told) {
		t.cutNote(total - len(told))
	}
}
