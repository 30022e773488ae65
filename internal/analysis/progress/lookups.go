package progress

import (
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// A client that is given no leader sends no write and no fetch. All that shows
// is that it keeps asking for Metadata.

const (
	// mostAsked is the most topics that a client asks for because it needs them.
	// With more, it is listing the cluster.
	mostAsked = 16
	// insistence is how often it must ask. A monitor asks more slowly.
	insistence = 5 * time.Second
)

func (l *Ledger) lookedUp(e *event.Event, c *state.Conn, a *account) {
	if isWaiting(e) {
		return
	}
	at := l.state.At
	if len(e.Topics) <= mostAsked && len(e.Topics) > 0 {
		a.asked = append(a.asked[:0], e.Topics...)
		a.askedAt = at
		if a.wrote == 0 && a.fetched == 0 {
			l.newcomer = a
		}
	}
	if len(e.Errors) == 0 && a.lookups != nil {
		for _, name := range e.Topics {
			l.topicFound(a, l.state.Topic(c.Cluster, name, ""))
		}
	}
	if at-a.troubleAt > suspectExpiry {
		return
	}
	// It is still being sent to the broker that it cannot use.
	stuck := func(h *harm) bool {
		return h.open() && h.latest != nil && h.latest.Broker != nil && leads(h.latest.Broker, h.partition) && c.Sent > h.until &&
			slices.Contains(e.Topics, h.partition.Topic.Label()) && h.latest.IsClusterTrouble() && h.latest.Broker.Reached < h.until
	}
	for _, w := range a.writers {
		if stuck(w.stall) {
			w.stall.follow(at)
		} else if h := w.stall; h.open() && h.pausedUntil+insistence > at && h.latest.IsRefusal(kafka.IsUnknownTopic) {
			// Its topic is still missing, so it fails its records without sending them.
			h.pausedUntil = at + insistence
		}
	}
	for _, h := range a.unreached {
		if h.open() && a.wrote == 0 && a.fetched == 0 {
			h.follow(at)
		}
	}
	for _, p := range a.positions {
		if stuck(p.stall) {
			p.stall.follow(at)
		}
	}
}

func (l *Ledger) lookupRefused(e *event.Event, a *account, sign Sign) {
	if e.Topic == "" && e.TopicID == "" || sign.Code == kafka.ReplicaNotAvailable {
		return
	}
	at := l.state.At
	about := l.state.PartitionOf(e)
	covers := func(p *state.Partition) bool {
		return p == about || p != nil && about.Index < 0 && p.Topic == about.Topic
	}
	known := false
	for _, w := range a.writers {
		if covers(w.partition) {
			l.writerBlocked(w, sign, at)
			known = known || w.stall.open()
		}
	}
	for _, p := range a.positions {
		if covers(p.partition) && p.account == a && !p.retired && !p.isVacated() {
			l.stallReader(p, at, fetchThreshold).blocked(sign, at)
			known = true
		}
	}
	// An answer about the whole cluster tells of partitions that the client does not need.
	needed := about.Index < 0 || a.askedAt == at && at-max(a.wrote, a.fetched) > insistence
	if !known && needed && !a.asksForOtherMembers(about.Topic) {
		sign.Partition = about
		l.stallLookup(a, about, sign)
	}
}

// asksForOtherMembers is true of a group's leader, which looks up every member's topics.
func (a *account) asksForOtherMembers(t *state.Topic) bool {
	subscribes := func(m *state.Member) bool { return slices.Contains(m.Topics, t.Name) }
	return slices.ContainsFunc(a.client.Memberships, func(m *state.Member) bool {
		return len(m.Topics) > 0 && !subscribes(m) && slices.ContainsFunc(m.Group.Members, subscribes)
	})
}

func (l *Ledger) stallLookup(a *account, about *state.Partition, sign Sign) {
	at := l.state.At
	h := a.lookups[about.Topic]
	if h.open() && h.impact == nil && at-h.until > insistence {
		h.dismiss()
	}
	if !h.open() {
		if a.lookups == nil || len(a.lookups) >= mostAsked {
			a.lookups = map[*state.Topic]*harm{}
		}
		h = l.suspect(a.stallKind(), a, at, quietThreshold)
		h.partition = about
		a.lookups[about.Topic] = h
	}
	if h.impact == nil {
		h.kind = a.stallKind()
	}
	if len(a.client.Memberships) == 1 {
		h.group = a.client.Memberships[0].Group
	}
	h.note(sign, at, at)
}

// stallKind is the kind of harm to a client that has yet to write or read.
func (a *account) stallKind() event.FindingKind {
	switch {
	case len(a.client.Memberships) > 0, a.fetched != 0, strings.HasPrefix(a.client.ID, "consumer-"):
		return event.ImpactReadStall
	case a.produces, strings.HasPrefix(a.client.ID, "producer-"):
		return event.ImpactWriteStall
	}
	return event.ImpactCannotConnect
}

func (l *Ledger) topicFound(a *account, t *state.Topic) {
	if h := a.lookups[t]; h != nil {
		end := l.state.At
		if end-h.until > LongestBackoff {
			end = h.until
		}
		l.recover(h, end)
		delete(a.lookups, t)
	}
	if len(a.lookups) == 0 {
		a.lookups = nil
	}
}
