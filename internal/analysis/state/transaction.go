package state

import (
	"maps"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// Producer is whoever uses one transactional id.
type Producer struct {
	ID string
	// Owner is the client that last claimed the id, at Claimed. It is nil if that
	// was not seen.
	Owner      *Client
	Claimed    Instant
	ClaimPlace Place
	// Writer is the client that last wrote with the id.
	Writer *Client
	// Timeout is 0 if it is not known.
	Timeout time.Duration
	// Began is the first sign of the open transaction, or 0 if there is none. Busy
	// is its last.
	Began, Busy Instant

	seen Instant
}

// Hold is a transaction's first write to a partition.
type Hold struct {
	Producer *Producer
	Offset   int64
	At       Instant
	Place    Place
}

// Open reports whether the transaction was not seen to end.
func (h Hold) Open() bool { return h.Producer.Began != 0 && h.Producer.Began <= h.At }

// Producer returns the user of a transactional id.
func (s *State) Producer(c *Cluster, id string) *Producer {
	p, _ := entry(s, s.producers, nameKey{c, id}, s.Limits.Groups, "transactional ids")
	p.ID = id
	p.seen = s.Now
	return p
}

func (s *State) transactionalExchange(e *event.Event, c *Conn) {
	key := e.APIKey.Value
	if key == kafka.FindCoordinator {
		return
	}
	p := s.Producer(c.Cluster, e.TransactionalID)
	accepted := e.Outcome == event.OutcomeAnswered && len(e.Errors) == 0
	switch {
	case key == kafka.InitProducerID:
		// The old producer is fenced as soon as the new one asks, even if that one
		// is told to wait.
		p.Owner = c.Client
		p.Claimed = s.At
		p.ClaimPlace = PlaceOf(e)
		p.Timeout = Millis(e.TimeoutMillis)
		p.Began = 0
	case !accepted:
	case key == kafka.EndTxn:
		p.Began = 0
	case key == kafka.Produce, key == kafka.AddPartitionsToTxn, key == kafka.AddOffsetsToTxn:
		if p.Began == 0 {
			p.Began = c.Sent
		}
		p.Busy = s.At
		if !c.Client.IsBroker {
			p.Writer = c.Client
		}
	}
	if key == kafka.Produce && accepted {
		for i, partition := range s.Partitions {
			partition.hold(Hold{Producer: p, Offset: e.Partitions[i].Offset.Value, At: s.At, Place: PlaceOf(e)})
		}
	}
}

func (p *Partition) hold(next Hold) {
	const mostHolds = 32
	p.Holds = slices.DeleteFunc(p.Holds, func(h Hold) bool { return !h.Open() })
	if len(p.Holds) < mostHolds && !slices.ContainsFunc(p.Holds, func(h Hold) bool { return h.Producer == next.Producer }) {
		p.Holds = append(p.Holds, next)
	}
}

func (s *State) sweepProducers() {
	maps.DeleteFunc(s.producers, func(_ nameKey, p *Producer) bool { return s.expendable(p.seen) })
}

// TimedOut reports whether the open transaction has outlasted its timeout.
func (p *Producer) TimedOut(at Instant) bool {
	return p.Began != 0 && p.Timeout > 0 && at-p.Began >= p.Timeout
}
