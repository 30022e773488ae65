package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

var unknownTopic = &kind{"unknown_topic", event.Warn, 6 * time.Minute}

const (
	// A client that asks once or twice is checking whether a topic exists. One
	// that asks unknownAsks times, over at least unknownSpan, needs it.
	unknownAsks = 3
	unknownSpan = 250 * time.Millisecond
	// creationTime is how long a topic may take to appear once it is asked for.
	creationTime = 5 * time.Second
)

type missingTopic struct {
	finding
	deleted, appeared bool
}

func (d *diagnoser) topicUnknown(e *event.Event, c *conn) {
	// A client that is told so on any other request asks Metadata next.
	name := cmp.Or(e.Topic, e.TopicID)
	if !e.APIKey.Is(metadata) || e.Partition.Known || name == "" {
		return
	}
	m := open[missingTopic](d, unknownTopic, c.cluster, name, e)
	m.noteClient(e)
	if t := d.topics[nameKey{c.cluster, name}]; t != nil {
		m.deleted = t.deleted
	}
}

func (d *diagnoser) topicSeen(e *event.Event) {
	c := d.cluster(e)
	name := cmp.Or(e.Topic, e.TopicID)
	t := d.topic(c, name)
	t.deleted = e.State == "deleted"
	if !t.deleted {
		d.topicAppeared(c, name)
		return
	}
	for _, u := range c.lagging {
		u.forgetTopic(d, cmp.Or(e.TopicID, e.Topic))
	}
}

func (d *diagnoser) topicsExist(e *event.Event, c *cluster) {
	if len(e.Errors) == 0 && d.load[unknownTopic] > 0 {
		for _, name := range e.Topics {
			d.topicAppeared(c, name)
		}
	}
}

func (d *diagnoser) topicAppeared(c *cluster, name string) {
	if m := find[*missingTopic](d, unknownTopic, c, name); m != nil {
		m.appeared = true
		m.impact = d.at - m.first
		d.resolve(m)
	}
}

func (m *missingTopic) review(d *diagnoser) {
	// At the end, a topic that was still being asked for may have been about to appear.
	overdue := d.now-m.first >= creationTime || d.ending && d.now-m.first >= time.Second
	if m.count >= unknownAsks && m.last-m.first >= unknownSpan && overdue {
		d.raise(m)
	}
	m.finding.review(d)
}

func (m *missingTopic) describe() (msg, advice string) {
	return sentences(fmt.Sprintf("%s asked %s for the topic %s, which %s", m.clients, m.often(), m.subject, choose(m.deleted, "was deleted", "does not exist")),
			when(m.appeared, "It appeared after "+text.Duration(m.impact))),
		"Check the topic's name and the cluster in the client's settings, or create the topic with kafka-topics --create. Brokers create topics by themselves only with auto.create.topics.enable."
}
