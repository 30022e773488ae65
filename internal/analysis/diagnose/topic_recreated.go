package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
)

var _ = register[topicRecreated](kind{
	name: "topic_recreated", level: event.Warn, rank: ofNetwork, quiet: time.Minute,
	when:   "A topic that is in use has a new id, or its leader epochs go back.",
	events: []event.Kind{event.TopicState},
})

type topicRecreated struct{ base }

type recreation struct {
	finding
	topic *state.Topic
}

func (x *topicRecreated) observe(e *event.Event, _ *state.Conn) {
	if e.State != event.StateRecreated {
		return
	}
	topic := x.PartitionOf(e).Topic
	r := open[recreation](&x.base, topic.Label(), e)
	r.note(e)
	r.topic = topic
	r.origin = event.Origin{}
	r.likely = e.TopicID == ""
}

func (x *topicRecreated) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Partition == nil || s.Symptom != progress.Refused && s.Symptom < progress.Repeating {
		return nil
	}
	r := find[recreation](&x.base, s.Partition.Topic.Cluster, s.Partition.Topic.Label())
	if r == nil || r.last < i.First-state.DetectionTime {
		return nil
	}
	return r
}

func (r *recreation) review() {
	r.raise()
	r.finding.review()
}

func (r *recreation) describe() (msg, advice string) {
	sign := "it has a new id"
	if r.likely {
		sign = "its leader epochs have gone back"
	}
	now := ""
	if partitions := r.topic.Partitions; len(partitions) == 1 && partitions[0].Leader.Value > 0 {
		now = fmt.Sprintf("%s now leads it", capital(brokerName(partitions[0].Leader.Value)))
	}
	return sentences(fmt.Sprintf("The topic %s was deleted and made again: %s", r.topic.Label(), sign), now, "Its earlier records and offsets are gone"),
		"Restart the clients that were running, since many ignore metadata with a lower epoch and keep asking the old leader. Check where each consumer group now stands."
}
