package track

import (
	"maps"
	"time"

	"kafkatap/internal/bounded"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var noID [16]byte

// names turns bytes from the wire into strings without allocating: topic ids,
// and whatever text was seen lately.
type names struct {
	labels    map[[16]byte]*label
	maxLabels int
	strings   map[string]string
}

// label is how a topic id is shown. Ids are unique, so clusters share labels.
type label struct {
	id, name string
	lastSeen time.Time
	// pinned labels came from outside the traffic, and would not come again.
	pinned bool
}

func newNames(maxLabels int) *names {
	return &names{labels: map[[16]byte]*label{}, maxLabels: maxLabels}
}

func (n *names) label(id [16]byte, now time.Time) *label {
	l := n.labels[id]
	if l == nil {
		l = &label{id: kafka.FormatID(id)}
		if id == kafka.MetadataLogID {
			l.name = kafka.MetadataLogTopic
		}
		if len(n.labels) < n.maxLabels && !budget.Full() {
			n.labels[id] = l
		}
	}
	l.lastSeen = now
	return l
}

// topicName returns the name of a topic id, or "" if it is not known.
func (n *names) topicName(id [16]byte) string {
	if l := n.labels[id]; l != nil {
		return l.name
	}
	return ""
}

// intern returns a string without allocating, if it was seen lately.
func (n *names) intern(raw []byte) string {
	const maxStrings, maxLength = 1 << 14, 255
	name, ok := n.strings[string(raw)]
	if !ok {
		name = text.Name(string(raw))
		if len(name) <= maxLength {
			bounded.Put(&n.strings, maxStrings, name, name)
		}
	}
	return name
}

func (n *names) forgetIdle(before time.Time) {
	maps.DeleteFunc(n.labels, func(_ [16]byte, l *label) bool { return !l.pinned && l.lastSeen.Before(before) })
}
