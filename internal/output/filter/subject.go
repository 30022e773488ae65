package filter

import (
	"slices"
	"strings"

	"kafkatap/decode/event"
)

// maxRelated bounds each set of names that a subject learns.
const maxRelated = 100_000

// aspect is one of the three ways to name a subject.
type aspect int

const (
	byTopic aspect = iota
	byGroup
	byClient
	aspects
)

// subject is one of --topic, --group and --client-id, with the names that the
// traffic has tied to it: a topic's clients and groups, for example. An impact
// on a client that cannot connect names no topic, yet hurts the client's topics.
type subject struct {
	aspect aspect
	// names holds the wanted names under the subject's own aspect, and the
	// related ones under the others.
	names [aspects]map[string]bool
}

func newSubject(own aspect, wanted map[string]bool) *subject {
	s := &subject{aspect: own}
	for a := range aspects {
		s.names[a] = map[string]bool{}
	}
	s.names[own] = wanted
	return s
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// appendNames adds the names that an event has under one aspect.
func appendNames(names []string, e *event.Event, a aspect) []string {
	switch a {
	case byTopic:
		names = append(append(names, e.Topic, e.TopicID), e.Topics...)
		for i := range e.Partitions {
			names = append(names, e.Partitions[i].Topic, e.Partitions[i].TopicID)
		}
		for _, m := range e.Members {
			names = append(names, m.Subscription...)
			for _, assigned := range m.Assignment {
				names = append(names, assigned.Name)
			}
		}
	case byGroup:
		names = append(names, e.Group)
	case byClient:
		names = append(names, e.ClientID)
		for _, m := range e.Members {
			names = append(names, m.ClientID)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// eventNames is an event's names under each aspect. Its lists are reused.
type eventNames [aspects][]string

func (n *eventNames) read(e *event.Event) {
	for a := range aspects {
		n[a] = appendNames(n[a][:0], e, a)
	}
}

func (s *subject) hasAny(a aspect, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.names[a][name] })
}

// showsUse is true for the events whose names belong together. A client that
// merely lists topics or describes groups does not use them.
func showsUse(e *event.Event) bool {
	switch e.Kind {
	case event.Rebalance, event.GroupState, event.OffsetCommit, event.Impact:
		return true
	case event.Exchange:
		switch e.API {
		case "Produce", "Fetch", "ShareFetch", "OffsetCommit", "TxnOffsetCommit", "JoinGroup", "SyncGroup", "Heartbeat",
			"ConsumerGroupHeartbeat", "ShareGroupHeartbeat", "StreamsGroupHeartbeat":
			return true
		}
	}
	return false
}

// isDescription is true when an event's client only asked about a group.
func isDescription(e *event.Event) bool {
	return strings.Contains(e.API, "Describe") || e.API == "OffsetFetch"
}

func (s *subject) learn(names *eventNames) {
	if !s.hasAny(s.aspect, names[s.aspect]) {
		return
	}
	for a := range aspects {
		for _, name := range names[a] {
			if a != s.aspect && len(s.names[a]) < maxRelated {
				s.names[a][name] = true
			}
		}
	}
}

// concerns goes by related names only where an event has none under the
// subject's own aspect, and does not say whom it hurt.
func (s *subject) concerns(names *eventNames, hurt []string) bool {
	switch {
	case s.hasAny(s.aspect, names[s.aspect]), s.aspect != byTopic && s.hasAny(s.aspect, hurt):
		return true
	case len(names[s.aspect]) > 0, len(hurt) > 0:
		return false
	}
	// Many clients share a topic, so a client or a group is the better guide.
	if len(names[byClient])+len(names[byGroup]) > 0 {
		return s.hasAny(byClient, names[byClient]) || s.hasAny(byGroup, names[byGroup])
	}
	return s.hasAny(byTopic, names[byTopic])
}
