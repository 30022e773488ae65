package journey

import (
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
)

const (
	maxReaders       = 20_000
	maxGroupsOfOne   = 16
	maxTopicsOfGroup = 256
)

// Reader is one client id on one host, as one tap sees it.
type Reader struct {
	Tap string
	identity.Client
}

func readerOf(o *event.Origin) Reader {
	return Reader{Tap: o.Tap, Client: identity.ClientAt(o.Client, o.ClientID)}
}

// memberships knows which groups each client is in. A Fetch names no group, so
// this is all that ties the two.
type memberships struct {
	of map[Reader][]*membership
}

type membership struct {
	group string
	// topics are those that it subscribes to or commits, which may be ids.
	topics []string
	left   bool
}

func (m *memberships) see(e *event.Event) {
	if e.Group == "" {
		return
	}
	if e.Kind == event.MemberLeft {
		m.leave(e)
	}
	if e.Kind != event.Exchange {
		return
	}
	switch e.API {
	case "JoinGroup", "SyncGroup", "Heartbeat", "ConsumerGroupHeartbeat", "StreamsGroupHeartbeat", "OffsetCommit":
		m.join(e)
	}
}

func (m *memberships) join(e *event.Event) {
	reader := readerOf(&e.Origin)
	groups := m.of[reader]
	at := slices.IndexFunc(groups, func(g *membership) bool { return g.group == e.Group })
	if at < 0 {
		if len(groups) >= maxGroupsOfOne {
			groups = slices.Delete(groups, 0, 1)
		}
		at = len(groups)
		groups = append(groups, &membership{group: e.Group})
		bounded.Put(&m.of, maxReaders, reader, groups)
	}
	g := groups[at]
	g.left = false
	for _, topic := range e.Topics {
		if len(g.topics) < maxTopicsOfGroup && !slices.Contains(g.topics, topic) {
			g.topics = append(g.topics, topic)
		}
	}
}

func (m *memberships) leave(e *event.Event) {
	for _, g := range m.of[readerOf(&e.Origin)] {
		if g.group == e.Group {
			g.left = true
		}
	}
}

// groupOf returns the group for which a client reads a topic. It is empty if
// there is none, or if several fit equally well.
func (m *memberships) groupOf(reader Reader, topic string) string {
	group := ""
	best := -1
	for _, g := range m.of[reader] {
		fit := g.fit(topic)
		if fit == best {
			group = ""
		}
		if fit > best {
			group = g.group
			best = fit
		}
	}
	return group
}

// fit is higher for a better sign that the membership is the one that reads the topic.
func (g *membership) fit(topic string) int {
	fit := 0
	switch {
	case slices.Contains(g.topics, topic):
		fit = 4
	case len(g.topics) == 0:
		fit = 2
	}
	if !g.left {
		fit++
	}
	return fit
}
