package metrics

import (
	"maps"

	"kafkatap/decode/event"
)

// maxImpacts is far more than are open at once. Past it, those that are over
// are forgotten.
const maxImpacts = 1 << 14

// several is the topic of an impact on more than one. No topic can have this name.
const several = "(several)"

// countedImpact is what the metrics already hold of one impact.
type countedImpact struct {
	// labels are those of its first event, so that it stays in one series.
	labels  values
	seconds float64
	ongoing bool
}

// impact is told of each impact when it is established, changes and is over.
func (m *Metrics) impact(e *event.Event) {
	counted, known := m.countedImpacts[e.ImpactID]
	if !known {
		counted.labels = m.impactLabels(e)
		m.impacts.with(counted.labels).Inc()
		if len(m.countedImpacts) >= maxImpacts {
			maps.DeleteFunc(m.countedImpacts, func(_ string, c countedImpact) bool { return !c.ongoing })
		}
	}
	seconds := max(e.DurationMillis.Value/1000, counted.seconds)
	m.impactTime.with(counted.labels).Add(seconds - counted.seconds)
	counted.seconds = seconds

	gauge := m.impactsOngoing.with(counted.labels)
	if counted.ongoing {
		gauge.Dec()
	}
	counted.ongoing = e.Status == event.StatusOngoing
	if counted.ongoing {
		gauge.Inc()
	}
	m.countedImpacts[e.ImpactID] = counted
}

func (m *Metrics) impactLabels(e *event.Event) values {
	topic := m.topic(e.Topic, e.TopicID)
	switch {
	case len(e.Topics) > 1:
		topic = several
	case len(e.Topics) == 1:
		topic = m.topic(e.Topics[0], "")
	}
	return values{string(e.FindingKind), m.clients.optional(e.ClientID), m.groups.optional(e.Group), topic}
}
