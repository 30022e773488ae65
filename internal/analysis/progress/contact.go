package progress

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
)

const (
	// leastFailures is how often a client that has worked must fail to connect. It
	// may only have been refreshing its metadata.
	leastFailures = 3
	// Through encryption a fetch's wait looks like a stall, and kafka-go's lasts 10 s.
	// A connection that sends more than it receives does not fetch.
	encryptedThreshold       = 12 * time.Second
	encryptedWriterThreshold = 5 * time.Second
)

// served notes a useful answer.
func (l *Ledger) served(a *account, c *state.Conn) {
	a.useful = l.state.At
	if a.arriving != nil && c.Carried {
		l.recover(a.arriving, l.state.At)
		a.arriving = nil
	}
	if a.contact != nil {
		l.reconnected(a.contact)
		a.contact = nil
	}
	if h := a.unreached[c.Broker]; h != nil && h.latest.Symptom == DialFailed && c.Carried {
		l.reconnected(h)
		delete(a.unreached, c.Broker)
	}
}

func (l *Ledger) reconnected(h *harm) {
	if h.impact == nil && h.excused != nil && h.excused(h) {
		h.dismiss()
	}
	h.follow(l.state.At)
	l.recover(h, h.until)
}

// contactFailed notes a connection that led to nothing.
func (l *Ledger) contactFailed(a *account, sign Sign, since state.Instant) *harm {
	if a.contact.open() && a.contact.impact == nil && since-a.contact.until > LongestBackoff {
		l.end(a.contact)
	}
	if !a.contact.open() {
		a.contact = l.suspect(event.ImpactCannotConnect, a, since, writeThreshold)
		a.contact.excused = l.needsNoContact
	}
	a.contact.note(sign, since, l.state.At)
	return a.contact
}

// turnedAway notes a refusal that will be the same at every attempt.
func (l *Ledger) turnedAway(a *account, sign Sign) {
	a.troubled(sign, l.state.At)
	h := l.contactFailed(a, sign, l.state.At)
	h.definite = true
	// Without a client id, another program's success on that host proves nothing.
	h.certain = a.client.ID == ""
	l.cutOff(a, sign, l.state.At)
}

func (l *Ledger) needsNoContact(h *harm) bool {
	a := h.account
	if h.certain {
		return false
	}
	if a.client.ID == "" {
		for _, neighbour := range a.client.Machine.Clients {
			if other := accountOf.Peek(neighbour); neighbour.IsBroker || other != nil && other.useful > h.since-insistence {
				return true
			}
		}
	}
	var failures int64
	for _, sign := range h.signs {
		failures += sign.Count
	}
	hasWorked := a.wrote != 0 || a.fetched != 0
	return a.isStalled() || hasWorked && !h.definite && failures < leastFailures
}

type dialKey struct {
	host   *state.Host
	broker *state.Broker
}

// dialFailed lays a failed dial to the clients on its host that need the broker.
func (l *Ledger) dialFailed(e *event.Event) {
	dialler := l.state.Client(e)
	at := l.state.At
	sign := Sign{Symptom: DialFailed, Broker: l.state.Broker(e), Message: e.Reason, Place: state.PlaceOf(e)}
	if e.Reason == event.ReasonTLS {
		if e.Alert == "" && !e.First.IsZero() {
			// A handshake that is broken off may have waited long.
			l.contactFailed(l.account(dialler), sign, min(state.InstantOf(e.First), at))
			return
		}
		l.turnedAway(l.account(dialler), sign)
		return
	}
	// A client that is sent to a loopback address dials from one.
	if asker := l.newcomer; asker != nil && netaddr.IsLoopback(e.Client) && at-asker.askedAt < LongestBackoff && len(dialler.Machine.Clients) == 1 {
		dialler = asker.client
	}
	key := dialKey{host: dialler.Machine, broker: sign.Broker}
	if l.dialled[key] {
		return
	}
	l.dialled[key] = true
	for _, client := range dialler.Machine.Clients {
		a := accountOf.Peek(client)
		if a == nil || a.client == nil || client.IsBroker {
			continue
		}
		a.troubled(sign, at)
		l.cutOff(a, sign, at)
		if partition := l.unusedPartitionAt(a, sign.Broker); partition != nil {
			l.cannotReach(a, sign, partition)
		}
		for _, h := range a.joins {
			if h.open() && h.latest.Broker == sign.Broker {
				h.blocked(sign, at)
			}
		}
	}
	if dialler.ID == "" {
		l.contactFailed(l.account(dialler), sign, at)
	}
}

// unusedPartitionAt returns a partition that a client needs from a broker, and has
// never had from it.
func (l *Ledger) unusedPartitionAt(a *account, b *state.Broker) *state.Partition {
	if a.unreached[b].open() {
		return a.unreached[b].partition
	}
	for _, topic := range l.topicsNeeded(a, b.Cluster) {
		at := slices.IndexFunc(topic.Partitions, func(p *state.Partition) bool { return leads(b, p) })
		if at < 0 {
			continue
		}
		used := slices.ContainsFunc(a.writers, func(w *writer) bool { return leads(b, w.partition) }) ||
			slices.ContainsFunc(a.positions, func(p *position) bool { return leads(b, p.partition) })
		if !used {
			return topic.Partitions[at]
		}
	}
	return nil
}

// topicsNeeded returns those that a client writes to or, until it has worked, asks about.
func (l *Ledger) topicsNeeded(a *account, c *state.Cluster) (topics []*state.Topic) {
	if a.wrote == 0 && a.fetched == 0 && l.state.At-a.askedAt < LongestBackoff {
		for _, name := range a.asked {
			topics = append(topics, l.state.Topic(c, name, ""))
		}
	}
	// Another client on its host may be the one that dials, unless it asks for the topic too.
	for _, w := range a.writers {
		if w.partition != nil && l.state.At-a.askedAt < insistence && len(a.asked) == 1 && a.asked[0] == w.partition.Topic.Label() && len(topics) == 0 {
			topics = append(topics, w.partition.Topic)
		}
	}
	return topics
}

func (l *Ledger) cannotReach(a *account, sign Sign, partition *state.Partition) {
	const mostBrokers = 256
	h := a.unreached[sign.Broker]
	if !h.open() {
		if a.unreached == nil || len(a.unreached) >= mostBrokers {
			a.unreached = map[*state.Broker]*harm{}
		}
		h = l.suspect(event.ImpactCannotConnect, a, l.state.At, writeThreshold)
		h.partition = partition
		h.excused = func(*harm) bool {
			moved := sign.Symptom == DialFailed && !leads(sign.Broker, partition)
			return a.isStalled() || moved
		}
		a.unreached[sign.Broker] = h
	}
	h.note(sign, l.state.At, l.state.At)
}

// NeverArrived notes that a client was told of a topic's leaders, and has gone to none.
func (l *Ledger) NeverArrived(c *state.Client, topic *state.Partition, since, until state.Instant) {
	a := l.account(c)
	if len(a.unreached) > 0 {
		return
	}
	if !a.arriving.open() {
		a.arriving = l.suspect(event.ImpactCannotConnect, a, since, writeThreshold)
		a.arriving.partition = topic
		a.arriving.inferred = true
	}
	a.arriving.note(Sign{Symptom: NotArriving}, since, until)
}

// misdirected notes that a client reached another broker than the one it needs.
func (l *Ledger) misdirected(a *account, sign Sign) { l.cannotReach(a, sign, nil) }

// turns is what an encrypted connection has carried.
type turns struct {
	count, sent, received int64
	longest               time.Duration
	stall                 *harm
}

var turnsOf = state.NewSlot[*state.Conn, turns]()

func (l *Ledger) encryptedTurn(e *event.Event, c *state.Conn) {
	if !e.LatencyMillis.Known {
		return
	}
	t := turnsOf.Of(c)
	l.recover(t.stall, l.state.At)
	if t.stall == nil || t.stall.impact == nil {
		t.longest = max(t.longest, l.state.At-c.Sent)
	}
	t.stall = nil
	t.count++
	t.sent += e.RequestBytes
	t.received += e.ResponseBytes
	l.served(l.account(c.Client), c)
}

func (l *Ledger) encryptedWait(e *event.Event, c *state.Conn, a *account) {
	// A connection's first turns are the login and Metadata, which do not wait. A
	// member's JoinGroup comes soon after them, and may.
	const settled = 8
	t := turnsOf.Of(c)
	threshold := max(encryptedThreshold, t.longest*3/2)
	switch {
	case e.Delivered.Is(false), t.count == 0 && c.Opened != 0:
		threshold = writeThreshold
	case t.count < settled:
		return
	case t.sent > 2*t.received:
		threshold = max(encryptedWriterThreshold, t.longest*3/2)
	}
	if !t.stall.open() {
		t.stall = l.suspect(event.ImpactCannotConnect, a, c.Sent, threshold)
		t.stall.inferred = true
	}
	t.stall.note(l.sign(Waiting, e, c), c.Sent, c.Sent)
	t.stall.waitingOn = c
}
