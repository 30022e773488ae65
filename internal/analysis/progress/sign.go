package progress

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

// Symptom is what the traffic looked like while a client made no progress.
type Symptom uint8

// The symptoms.
const (
	// Waiting is a request without an answer.
	Waiting Symptom = iota
	// Refused is an answer with an error.
	Refused
	// HungUp is a connection that the broker closed.
	HungUp
	DialFailed
	LoginRefused
	WrongProtocol
	Throttled
	// NotArriving is a client that knows its leaders, and is not seen to dial them.
	NotArriving
	// Unsent is a writer whose records were old when it sent them.
	Unsent

	// Joining is a member that waits for its group.
	Joining
	// Held is a reader that has reached the last stable offset.
	Held
	// Unreplicated is a reader at the high watermark, below what was written.
	Unreplicated
	// Empty is a reader that is behind, and is answered with nothing.
	Empty
	NotFetching
	NotCommitting
	// Vacated is a partition whose reader left, and Unassigned one that nobody was given.
	Vacated
	Unassigned
	// Repeating is a reader that goes back to offsets that it has had.
	Repeating
	// Jumped is a reader that went on further ahead, and Reset one that did so
	// after its offset was out of range.
	Jumped
	Reset
	// Truncated is a log that no longer has records which were read or acknowledged.
	Truncated
)

// Sign is one piece of an impact's evidence: a symptom, and where it showed.
type Sign struct {
	Symptom Symptom
	// Conn, Broker, Partition and Member are nil where they do not apply.
	Conn      *state.Conn
	Broker    *state.Broker
	Partition *state.Partition
	Member    *state.Member
	API       event.Opt[int16]
	// Code is the error, and Message the broker's words or a failed dial's.
	Code    int16
	Message string
	// Replicated is true for a request that is answered only after replication.
	Replicated bool
	// BelowMinISR is true if records were held back by a leader that had no follower to wait for.
	BelowMinISR bool
	// Frozen is true if the client sent nothing at all meanwhile.
	Frozen bool
	// Unlisted is true if the partition may be in a fetch session that began out of sight.
	Unlisted bool
	// Added is true for a jump on a partition that is new.
	Added bool
	// Sparse is true if the batch that a reader repeats lacks some of its offsets.
	Sparse bool
	// Offset is where a reader stands, and Target where it went or should get to.
	Offset, Target int64

	Since, Until state.Instant
	// Length is the share of the harm's time for which this was the latest sign.
	Length time.Duration
	Count  int64
	Place  state.Place
}

func (l *Ledger) sign(symptom Symptom, e *event.Event, c *state.Conn) Sign {
	return Sign{
		Symptom: symptom, Conn: c, Broker: c.Broker, API: e.APIKey, Code: e.ErrorCode.Value, Message: e.ErrorMessage,
		Replicated: e.Acks.Is(-1) || e.APIKey.Is(kafka.OffsetCommit), Place: state.PlaceOf(e),
	}
}

// refusal is the sign of an error on one of an exchange's partitions.
func (l *Ledger) refusal(e *event.Event, c *state.Conn, code int16) Sign {
	sign := l.sign(Refused, e, c)
	sign.Code = code
	return sign
}

func (s *Sign) sameAs(other *Sign) bool {
	return s.Symptom == other.Symptom && s.Broker == other.Broker && s.Code == other.Code && s.API == other.API
}

// Cluster returns the cluster in which the sign showed, or nil.
func (s *Sign) Cluster() *state.Cluster {
	switch {
	case s.Conn != nil:
		return s.Conn.Cluster
	case s.Broker != nil:
		return s.Broker.Cluster
	case s.Partition != nil:
		return s.Partition.Topic.Cluster
	}
	return nil
}

// IsRefusal reports whether the sign is an error for which a test holds.
func (s *Sign) IsRefusal(test func(code int16) bool) bool {
	return s.Symptom == Refused && test(s.Code)
}

// IsError reports whether the sign is a given error.
func (s *Sign) IsError(code int16) bool { return s.Symptom == Refused && s.Code == code }

// HungUpFor reports whether the sign is a hang-up for a given reason.
func (s *Sign) HungUpFor(reason state.HangUp) bool {
	return s.Symptom == HungUp && s.Conn.HangUp == reason
}

// IsClusterTrouble is true for what clients meet while a broker fails or leaves.
func (s *Sign) IsClusterTrouble() bool {
	switch s.Symptom {
	case Waiting, HungUp, DialFailed, Unreplicated:
		return true
	case Refused:
		return kafka.IsLeaderError(s.Code) || kafka.IsCoordinatorError(s.Code) || s.Code == kafka.RequestTimedOut || s.Code == kafka.ReplicaNotAvailable
	}
	return false
}

// WaitsForReplicas is true for a wait that may be on other brokers than the one asked.
func (s *Sign) WaitsForReplicas() bool {
	if s.Symptom != Waiting {
		return s.Symptom == Unreplicated || s.Symptom == Joining
	}
	if stall := s.Conn.Stall; stall != nil {
		return (s.Replicated || stall.Replicated) && !stall.Request.Delivered.Is(false)
	}
	return s.Replicated
}

// class keeps apart the harms that plainly have different causes.
func (s *Sign) class() int16 {
	const held, unassigned = -2, -3
	switch {
	case s.Symptom == Held:
		return held
	case s.Symptom == Unassigned:
		return unassigned
	case s.IsRefusal(kafka.IsUnknownTopic):
		return kafka.UnknownTopicOrPartition
	case s.IsRefusal(kafka.IsFinalForWrite), s.IsError(kafka.NotEnoughReplicas):
		return s.Code
	}
	return 0
}
