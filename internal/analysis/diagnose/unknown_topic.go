package diagnose

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[unknownTopic](kind{
	name: "unknown_topic", level: event.Warn, rank: ofBroker, quiet: 6 * time.Minute, aboutClient: true,
	when:   "Metadata denies a topic 3 times over 250 ms or more, and it has not appeared after 5 s; or a topic in use is deleted.",
	events: []event.Kind{event.APIError, event.PartitionState, event.TopicState},
	apis:   []int16{kafka.Metadata},
})

const (
	// A client that asks once or twice is checking whether a topic exists. One
	// that asks unknownAsks times, over at least unknownSpan, needs it.
	unknownAsks = 3
	unknownSpan = 250 * time.Millisecond
	// creationTime is how long a topic may take to appear once it is asked for.
	creationTime = 5 * time.Second
)

type unknownTopic struct{ base }

type missingTopic struct {
	finding
	// existed is true if the traffic had shown the topic before.
	existed  bool
	appeared state.Instant
}

func (x *unknownTopic) observe(e *event.Event, c *state.Conn) {
	switch {
	case e.Kind == event.APIError:
		// A client that is told so on any other request asks Metadata next.
		if kafka.IsUnknownTopic(e.ErrorCode.Value) && e.APIKey.Is(kafka.Metadata) && !e.Partition.Known && e.Topic+e.TopicID != "" {
			topic := x.PartitionOf(e).Topic
			m := open[missingTopic](&x.base, topic.Label(), e)
			m.noteClient(e)
			m.existed = hasExisted(topic)
			m.appeared = 0
		}
	case x.suspected == 0:
	case e.Kind == event.Exchange && len(e.Errors) == 0 && e.LatencyMillis.Known:
		for _, name := range e.Topics {
			x.noteAppearance(c.Cluster, name)
		}
	case e.Kind != event.Exchange && e.State != event.StateDeleted:
		x.noteAppearance(x.Cluster(e), x.PartitionOf(e).Topic.Label())
	}
}

func hasExisted(t *state.Topic) bool {
	return t.Deleted != 0 || t.Described != 0 || slices.ContainsFunc(t.Partitions, func(p *state.Partition) bool { return p.Grew != 0 })
}

func (x *unknownTopic) noteAppearance(c *state.Cluster, name string) {
	if m := find[missingTopic](&x.base, c, name); m != nil && m.appeared == 0 {
		m.appeared = x.At
		m.impact = x.At - m.first
		m.close()
	}
}

func (x *unknownTopic) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Partition == nil {
		return nil
	}
	topic := s.Partition.Topic
	m := find[missingTopic](&x.base, topic.Cluster, topic.Label())
	// While a topic is being deleted, its former leaders say that they are none.
	consequence := s.IsRefusal(kafka.IsLeaderError) || s.Symptom >= progress.Joining
	switch {
	case m != nil && (s.IsRefusal(kafka.IsUnknownTopic) || consequence && m.appeared == 0):
		return m
	case s.IsRefusal(kafka.IsUnknownTopic), consequence && topic.Deleted != 0:
		m = openFor[missingTopic](&x.base, topic.Label(), i, s)
		m.existed = hasExisted(topic)
		return m
	}
	return nil
}

func (m *missingTopic) review() {
	// At the end, a topic that was still being asked for may have been about to appear.
	waited := m.d.Now - m.first
	overdue := waited >= creationTime || m.d.ending && waited >= time.Second
	if m.count >= unknownAsks && m.last-m.first >= unknownSpan && overdue {
		m.raise()
	}
	if m.appeared != 0 {
		m.close()
	}
	m.finding.review()
}

func (m *missingTopic) describe() (msg, advice string) {
	what := fmt.Sprintf("%s asked %s for the topic %s, which %s", m.clients, m.often(), m.subject, choose(m.existed, "was deleted", "does not exist"))
	advice = "Check the topic's name and the cluster in the client's settings, or create the topic with kafka-topics --create. Brokers create topics by themselves only with auto.create.topics.enable."
	if m.existed {
		advice = "If the topic was deleted by mistake, create it again with kafka-topics --create: its records and its groups' offsets are gone. Otherwise stop the clients that still use it."
	}
	if m.count == 0 {
		what = fmt.Sprintf("%s does not know %s (%s)", capital(m.origin.BrokerName()), m.about.PartitionName(), m.problem.Error) +
			when(m.existed, ": the topic was deleted, or the partition is not on that broker")
	}
	return sentences(what, when(m.appeared != 0, "It appeared after "+text.Duration(m.impact))), advice
}
