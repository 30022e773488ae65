// Package progress finds out who is not being served, without asking why.
//
// It keeps a small record for each writer and partition, each reader and
// partition, and each client, and knows only whether an attempt succeeded. An
// attempt counts from when it is sent, and while it still waits. Each stretch
// without success is a harm; one that lasts becomes part of an Impact.
package progress

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
)

const (
	// writeThreshold is well above a leader election, a cold start and every
	// library's first retries.
	writeThreshold = 3 * time.Second
	// fetchThreshold is higher, since a reader needs more steps to follow a leader.
	fetchThreshold = 4 * time.Second
	// quietThreshold is for harm that sends no error, and is read from silence.
	quietThreshold = 5 * time.Second
	// startThreshold allows for a new group's delay of 3 s, and for the creation
	// of the coordinator's topic.
	startThreshold = 10 * time.Second
	// firstFetchThreshold is above the longest wait that fetches commonly ask for. A
	// first one that waits is not on record until it is answered.
	firstFetchThreshold = 32 * time.Second
	// overdue is how much longer than it allowed a request must wait to be a sign.
	overdue = time.Second
	// LongestBackoff is just above librdkafka's longest wait between two dials.
	LongestBackoff = 12 * time.Second

	// timePerPosition makes the review of 20,000 positions come once a second.
	timePerPosition = 50 * time.Microsecond
)

// Ledger follows the progress of one source's clients.
type Ledger struct {
	state       *state.State
	established func(*Impact)

	harms     []*harm
	impacts   []*Impact
	accounts  []*account
	positions []*position
	groups    []*groupBook
	// refused holds the writers with a batch that may never be sent again.
	refused     []*writer
	writerCount int
	seeks       []*Seek
	// newcomer is the last client that asked for a topic, and had never written or read.
	newcomer *account
	// dialled holds the failed dials that were followed up since the last review.
	dialled map[dialKey]bool

	// settled is the time of the previous review. Waits are counted only up to
	// it, since news of a gap comes a moment after the time that it hid.
	settled                  state.Instant
	swept, positionsReviewed state.Instant
	ending                   bool
}

// New returns a Ledger that calls established with each new impact.
func New(s *state.State, established func(*Impact)) *Ledger {
	return &Ledger{state: s, established: established, dialled: map[dialKey]bool{}}
}

// Observe takes in an event that the state has seen. c is its connection, if any.
func (l *Ledger) Observe(e *event.Event, c *state.Conn) {
	switch {
	case e.Kind == event.ConnectionFailed:
		l.dialFailed(e)
	case e.Kind == event.Rebalance:
		l.rebalanced(e)
	case e.Kind == event.ReplicaRedirect:
		l.redirected(e)
	case c == nil || c.Client.IsBroker || e.Forwarded:
	case e.Kind == event.Exchange, e.Kind == event.RequestWaiting:
		l.request(e, c, l.account(c.Client))
	case e.Kind == event.EncryptedExchange:
		l.encryptedTurn(e, c)
	case e.Kind == event.APIError, e.Kind == event.LeaderError:
		l.errorAnswered(e, c)
	case e.Kind == event.ConnectionClose:
		l.closed(e, c)
	case e.Kind == event.Network:
		l.networkTrouble(e, c)
	case e.Kind == event.Throttle:
		l.throttled(e, c)
	case e.Kind == event.Auth && !e.OK.Value:
		l.turnedAway(l.account(c.Client), l.sign(LoginRefused, e, c))
	case e.Kind == event.ProtocolMismatch && e.ClientSpeaks != event.SpeaksHTTP && e.ClientSpeaks != event.SpeaksUnknown:
		l.turnedAway(l.account(c.Client), l.sign(WrongProtocol, e, c))
	}
}

// request follows an exchange, or a request that is still waiting.
func (l *Ledger) request(e *event.Event, c *state.Conn, a *account) {
	key := e.APIKey.Value
	a.notePause(c)
	switch {
	case e.Outcome == event.OutcomeRequestMissed:
		l.served(a, c)
		return
	case isWaiting(e) && c.Lossy:
		return
	case e.Encrypted:
		l.encryptedWait(e, c, a)
		return
	case isWaiting(e):
		l.requestWaits(e, c, a)
	case !kafka.IsHandshake(key):
		l.served(a, c)
	}
	switch key {
	case kafka.Produce:
		l.produced(e, c, a)
	case kafka.Fetch:
		l.fetched(e, c, a)
	case kafka.ShareFetch:
		l.shareFetched(e, c, a)
	case kafka.OffsetForLeaderEpoch:
		l.epochChecked(e, c, a)
	case kafka.OffsetCommit, kafka.TxnOffsetCommit:
		l.committed(e, c, a)
	case kafka.Metadata:
		l.lookedUp(e, c, a)
	case kafka.InitProducerID, kafka.AddPartitionsToTxn, kafka.AddOffsetsToTxn, kafka.EndTxn:
		l.prepared(e, c, a)
	default:
		if state.IsMemberAPI(key) {
			l.joining(e, c, a)
		}
	}
}

func isWaiting(e *event.Event) bool {
	return e.Kind == event.RequestWaiting || e.Outcome == event.OutcomeUnanswered
}

// Review lets time decide. When ending, no more events will come.
func (l *Ledger) Review(ending bool) {
	l.ending = ending
	if ending {
		l.settled = l.state.Now
	}
	clear(l.dialled)
	l.reviewRefusals()
	// Many positions are looked at less often, so that a second of traffic has a bounded cost.
	if ending || (l.state.Now-l.positionsReviewed).Abs() >= time.Duration(len(l.positions))*timePerPosition {
		l.positionsReviewed = l.state.Now
		l.reviewGroups()
		l.reviewPositions()
	}
	for _, h := range l.harms {
		l.reviewHarm(h)
	}
	l.forgetEndedHarms()
	for _, i := range l.impacts {
		i.review(l.state.Now, ending)
	}
	l.impacts = slices.DeleteFunc(l.impacts, func(i *Impact) bool { return i.Over })
	l.settled = l.state.Now
	if (l.state.Now - l.swept).Abs() >= time.Minute {
		l.swept = l.state.Now
		l.sweepAccounts()
	}
}
