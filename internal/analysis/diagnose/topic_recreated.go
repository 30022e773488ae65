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
	when:   "A topic that is in use has a new id, or its leader epochs go back, or it was missing and its offsets go back.",
	events: []event.Kind{event.TopicState},
})

type topicRecreated struct{ base }

type recreation struct {
	finding
	topic *state.Topic
	// shownBy says in words how it is known.
	shownBy string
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
	r.shownBy = choose(r.likely, "its leader epochs have gone back", "it has a new id")
}

func (x *topicRecreated) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Partition == nil || s.Symptom != progress.Refused && s.Symptom < progress.Repeating {
		return nil
	}
	topic := s.Partition.Topic
	r := find[recreation](&x.base, topic.Cluster, topic.Label())
	if r == nil && s.Symptom == progress.Truncated && topic.Denied != 0 && i.First-topic.Denied < x.kind.quiet {
		r = openFor[recreation](&x.base, topic.Label(), i, s)
		r.topic = topic
		r.origin = event.Origin{}
		r.likely = true
		r.shownBy = "it was missing for a time, and then its offsets had gone back"
	}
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
	now := ""
	if partitions := r.topic.Partitions; len(partitions) == 1 && partitions[0].Leader.Value > 0 {
		now = fmt.Sprintf("%s now leads it", capital(brokerName(partitions[0].Leader.Value)))
	}
	return sentences(fmt.Sprintf("The topic %s was deleted and made again: %s", r.topic.Label(), r.shownBy), now, "Its earlier records and offsets are gone"),
		"Restart the clients that were running, since many ignore metadata with a lower epoch and keep asking the old leader. Check where each consumer group now stands."
}
