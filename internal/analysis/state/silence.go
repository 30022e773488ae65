package state

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// Silence is a time in which a broker had requests to answer, and answered none.
type Silence struct {
	Slots
	Broker *Broker
	// Until is 0 while it lasts.
	Since, Until Instant
	// Own is true if a request waited that the broker could answer by itself. A
	// write with acks=all, or a commit, also waits for other brokers.
	Own bool
	// Fresh is true if a new connection fared no better than the old ones.
	Fresh bool
	// Encrypted is true if the first request could not be read. It may have been a long poll.
	Encrypted bool
	// Conns are the first few connections that waited.
	Conns []*Conn
	// Acknowledged counts the waiting requests that the broker's host received,
	// and Unacknowledged those that it did not.
	Acknowledged, Unacknowledged int
	Place                        Place
	// Expired is true once it has left the cluster's list.
	Expired bool

	// last is the latest time at which somebody was waiting.
	last Instant
}

// Last is the silence's end, or the latest time at which it was known to go on.
func (q *Silence) Last() Instant { return max(q.Until, q.last) }

// Length is how long it has lasted.
func (q *Silence) Length() time.Duration { return q.Last() - q.Since }

// During reports whether the silence overlaps a stretch of time.
func (q *Silence) During(since, until Instant) bool { return q.Since <= until && q.Last() >= since }

// Forgotten reports whether it was only old connections that were dead: none of
// them ever got its answer, and the first new one did.
func (q *Silence) Forgotten() bool {
	answered := slices.ContainsFunc(q.Conns, func(c *Conn) bool { return c.Stall != nil && c.Stall.Answered && c.Stall.Last >= q.Until })
	// A forgotten connection delivers nothing. These were given up just as the broker woke.
	allDelivered := len(q.Conns) > 1 && q.Acknowledged > 0 && q.Unacknowledged == 0
	return q.Until != 0 && !q.Fresh && !answered && !allDelivered && q.Broker.Reached > q.Since
}

// overdue notes a request that is still waiting.
func (s *State) overdue(e *event.Event, c *Conn) {
	b := c.Broker
	// A group's members wait for each other, for minutes if need be.
	joining := c.Waiting.API.Is(kafka.JoinGroup) || c.Waiting.API.Is(kafka.SyncGroup)
	due := c.Started + Millis(e.MaxWaitMillis)
	if c.Lossy || joining || b.Answered > due+time.Second/2 {
		return
	}
	q := b.Silence
	if q == nil {
		if c.WasIdle() && !e.Delivered.Is(true) {
			return // a firewall may have forgotten this one connection
		}
		if c.Encrypted && !c.turns.fetches() && !e.Delivered.Is(false) {
			return // it may be a member that waits for its group
		}
		if !s.Room(len(b.Cluster.Silences), Fixed(maxAbsences), "silent brokers") {
			return
		}
		q = &Silence{Broker: b, Since: max(c.Started, b.Answered), Place: PlaceOf(e), Encrypted: c.Encrypted, last: s.Now}
		b.Silence = q
		b.Cluster.Silences = append(b.Cluster.Silences, q)
	}
	if c.Waiting.Sent == s.At && !s.waitsForOthers(e, c) {
		q.Own = true
	}
	q.Fresh = q.Fresh || c.Opened > q.Since && c.Answered == 0
	if e.Delivered.Is(true) {
		q.Acknowledged++
	} else if e.Delivered.Known {
		q.Unacknowledged++
	}
	const mostConns = 32
	q.Conns = slices.DeleteFunc(q.Conns, func(other *Conn) bool { return len(q.Conns) == mostConns && other.Closed != 0 })
	if len(q.Conns) < mostConns && !slices.Contains(q.Conns, c) {
		q.Conns = append(q.Conns, c)
	}
}

// waitsForOthers is true for the requests that are answered after replication.
func (s *State) waitsForOthers(e *event.Event, c *Conn) bool {
	if c.Encrypted {
		return !c.turns.fetches()
	}
	key := e.APIKey.Value
	switch key {
	case kafka.Produce:
		mayHaveFollowers := func(p *Partition) bool { return len(p.Replicas) != 1 }
		return e.Acks.Is(-1) && (len(s.Partitions) == 0 || slices.ContainsFunc(s.Partitions, mayHaveFollowers))
	case kafka.Fetch, kafka.Metadata, kafka.ListOffsets, kafka.Heartbeat, kafka.APIVersions, kafka.SASLHandshake, kafka.SASLAuthenticate, kafka.FindCoordinator:
		// Kafka 4's coordinator holds heartbeats behind its own writes.
		return key == kafka.Heartbeat
	}
	return true
}

// lastSilence returns the broker's silence that goes on or has only just ended, or nil.
func (b *Broker) lastSilence(now Instant) *Silence {
	for _, q := range slices.Backward(b.Cluster.Silences) {
		if q.Broker == b && (q.Until == 0 || now-q.Until < DetectionTime && q.Length() >= DetectionTime) {
			return q
		}
	}
	return nil
}

// adoptSilences takes over those that began before an address was known to be this
// broker's. In a capture that starts late, it is often the outage that makes clients ask.
func (b *Broker) adoptSilences(address string) {
	for _, q := range b.Cluster.Silences {
		if former := q.Broker; q.Until == 0 && !former.ID.Known && former.Address == address {
			former.named = b
			former.Silence = nil
			q.Broker = b
			b.Silence = cmp.Or(b.Silence, q)
		}
	}
}

// Concerns reports whether a broker is the silent one, under either of its names.
func (q *Silence) Concerns(b *Broker) bool { return b != nil && (q.Broker == b || q.Broker == b.named) }

func (b *Broker) endSilence(at Instant) {
	b.Silence = nil
	for _, q := range b.Cluster.Silences {
		if q.Broker == b && q.Until == 0 {
			q.end(at)
		}
	}
}

func (q *Silence) end(at Instant) {
	// A broker that nobody asked for a while may have been back long before.
	q.Until = q.last
	if at-q.last < DetectionTime {
		q.Until = at
	}
	if q.Length() >= DetectionTime {
		q.Broker.spoke = at
	}
}

func (s *State) reviewSilences(c *Cluster) {
	for _, q := range c.Silences {
		if q.Until == 0 {
			q.follow(s)
		}
		brief := q.Until != 0 && q.Length() < time.Second
		q.Expired = brief || q.Until != 0 && s.Now-q.Until >= 2*aftermath || s.idle(q.last)
		if q.Expired && q.Broker.Silence == q {
			q.Broker.Silence = nil
		}
	}
	c.Silences = slices.DeleteFunc(c.Silences, func(q *Silence) bool { return q.Expired })
}

func (q *Silence) follow(s *State) {
	for _, c := range q.Conns {
		switch {
		case c.Lossy || c.Waiting.Sent == 0 || !s.SawAll(nil, c.Waiting.Sent):
		case c.Closed == 0:
			q.last = max(q.last, s.Now)
		default:
			q.last = max(q.last, c.Closed)
		}
	}
	if dials := q.Broker.Dials; dials.Reason == event.ReasonTimeout && dials.Last > q.Since {
		q.last = max(q.last, dials.Last)
		q.Fresh = true
	}
}
