package state

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// Conn is one connection. It leads to all else that an exchange touches, so
// that one lookup is enough.
type Conn struct {
	Slots
	Client   *Client
	Listener *Listener
	Broker   *Broker
	Cluster  *Cluster
	Path     *Path
	// Address is the client's ip:port.
	Address string

	// Opened is 0 if the start was not seen, and Closed while it lasts.
	Opened, Seen, Closed Instant
	// Answered is the time of the last answer.
	Answered Instant
	// Sent is when the current event's request was sent, and Started when the
	// broker could start on it. A broker takes a connection's requests in turn,
	// so the time between the two was spent in the client's own queue.
	Sent, Started Instant
	// Waiting is the oldest request that has had no answer.
	Waiting Request
	// Stall is its last long wait, or nil.
	Stall *Stall
	// MutedUntil is the end of a quota's pause.
	MutedUntil Instant
	// Login is the last SASL login.
	Login Login
	// CutOff is the last sight of a frame within which it ended, and CutOffBytes what had come of that.
	CutOff      Instant
	CutOffBytes int64
	// HangUp is set when the broker has closed the connection.
	HangUp HangUp
	// network is nil until there is trouble.
	network *network

	// Working is true after an answer to more than a handshake, and Failed
	// after an error.
	Working, Failed bool
	// Carried is true once it was used to write or to read records.
	Carried bool
	// Largest is the size of its largest request or response that got through.
	Largest int64
	// Lossy is true while an answer may only be missing from the capture: from a
	// gap until a later request is answered. Lost is the last gap, or 0.
	Lossy     bool
	Lost      Instant
	Encrypted bool

	// explained is true if an event has said why the connection will end.
	explained bool
	turns     turnKinds
	clusterID string
	// topic is the one that it used last.
	topic *Topic
}

// Request is a request without an answer. Sent is 0 if there is none.
type Request struct {
	Sent      Instant
	API       event.Opt[int16]
	Version   int16
	Bytes     int64
	Partial   bool
	Delivered event.Opt[bool]
	Place     Place
	// Idle is the silence on the connection before it, if that is known.
	Idle time.Duration
}

// Login is a SASL login. Lifetime is 0 if the broker set none.
type Login struct {
	At       Instant
	Lifetime time.Duration
	// Untold is true if the client speaks a version that cannot carry a lifetime.
	Untold bool
	// Token is true for a delegation token.
	Token bool
}

func (s *State) conn(e *event.Event) *Conn {
	c := s.conns[e.Conn]
	if c == nil {
		c = s.addConn(e)
	}
	// Some events name another client or broker than the connection's own.
	if c.Client.ID != e.ClientID && e.Kind != event.MemberLeft && e.ClientID != "" && c.Closed == 0 {
		c.Client.Conns--
		c.Client = s.Client(e)
		c.Client.Conns++
	}
	if c.clusterID != e.ClusterID || c.Broker.ID != e.BrokerID {
		s.locate(c, e)
	}
	c.Seen = max(c.Seen, s.At)
	return c
}

func (s *State) addConn(e *event.Event) *Conn {
	c := &Conn{Client: s.Client(e), Listener: s.Listener(e.Broker), Address: e.Client, Encrypted: e.Encrypted}
	s.Tap = e.Tap
	s.locate(c, e)
	if s.Room(len(s.conns), s.Limits.Clients.Times(connsPerClient), "connections") {
		s.conns[e.Conn] = c
		c.Client.Conns++
	}
	return c
}

func (s *State) locate(c *Conn, e *event.Event) {
	c.Cluster = s.Cluster(e)
	c.clusterID = e.ClusterID
	c.topic = nil
	former := c.Broker
	c.Broker = s.Broker(e)
	c.Path = s.path(c)
	if former != nil && !former.ID.Known {
		c.Broker.Answered = max(c.Broker.Answered, former.Answered)
	}
}

func (s *State) opened(e *event.Event) *Conn {
	c := s.conn(e)
	c.Encrypted = e.Encrypted
	if e.JoinedLate {
		c.Listener.reachedEarlier = true
	} else {
		c.Opened = s.At
	}
	return c
}

// exchange is the hot path: a successful one only compares and assigns.
func (s *State) exchange(e *event.Event, c *Conn) {
	s.resolvePartitions(e, c)
	c.Sent = s.At - Millis(e.LatencyMillis)
	c.Started = min(max(c.Sent, c.Answered, c.MutedUntil), s.At)
	key := e.APIKey.Value
	switch e.Outcome {
	case event.OutcomeUnanswered:
		s.waiting(e, c)
	case event.OutcomeNoResponseExpected:
		c.Working = true
		if c.Waiting.Sent != 0 && c.Waiting.Partial && c.Waiting.API.Is(kafka.Produce) {
			// The broker has read on, which is all the answer that acks=0 gets.
			s.answered(c)
		}
	case event.OutcomeRequestMissed:
		c.Working = true
		s.answered(c)
		return
	default:
		s.answered(c)
		c.notePassed(max(e.RequestBytes, e.ResponseBytes))
		c.Failed = c.Failed || len(e.Errors) > 0 && key != kafka.APIVersions
		if !c.Working && !kafka.IsHandshake(key) {
			c.Working = true
			c.Listener.NeedsNoSASL = c.Listener.NeedsNoSASL || c.Opened != 0 && c.Lost == 0
		}
		if c.Lossy && !kafka.IsHandshake(key) {
			c.noteSeenWhole()
		}
		if !c.Listener.Before4 && kafka.RemovedIn4(key, e.APIVersion.Value) {
			c.Listener.Before4 = true
		}
	}
	switch key {
	case kafka.Produce:
		c.Carried = true
		c.Client.IsBroker = false
		s.produced(e, c)
	case kafka.Fetch, kafka.ListOffsets:
		c.Carried = true
		s.fetched(e, c)
	case kafka.Metadata:
		s.metadataAnswered(e, c)
	default:
		if e.Group != "" {
			s.groupExchange(e, c)
		}
	}
	if e.TransactionalID != "" {
		s.transactionalExchange(e, c)
	}
}

func (s *State) answered(c *Conn) {
	if c.Broker.Silence != nil {
		c.Broker.endSilence(s.At)
	}
	if c.Answered == 0 && c.Opened != 0 {
		c.Broker.Reached = c.Opened
		c.Path.Reached = c.Opened
	}
	c.Stall.end(s.At, true)
	c.Path.Answered = s.At
	c.Answered = s.At
	c.Waiting.Sent = 0
	c.Listener.Answered = s.At
	c.Listener.dropped = 0
	c.Broker.Answered = s.At
	c.Cluster.Answered = s.At
}

// noteSeenWhole takes an answer. A broker answers in order, so no gap before its request hides another.
func (c *Conn) noteSeenWhole() {
	if c.Sent > c.Lost {
		c.Lossy = false
	}
}

func (c *Conn) notePassed(size int64) {
	c.Largest = max(c.Largest, size)
	// Two segments' worth has a full one in it.
	if size >= 2*LargeSegment {
		c.Path.LargePassed = c.Answered
	}
}

// waiting notes a request that is overdue, or was never answered.
func (s *State) waiting(e *event.Event, c *Conn) {
	if c.Answered == 0 && c.Waiting.Sent == s.At && e.Kind == event.RequestWaiting && e.Delivered.Is(false) {
		// Its first request is announced again: the broker was not out of sight, but out of reach.
		c.Lossy = false
	}
	c.Lossy = c.Lossy || e.Lossy
	if c.Waiting.Sent != 0 && c.Waiting.Sent < s.At {
		return
	}
	c.Waiting = Request{
		Sent: s.At, API: e.APIKey, Version: e.APIVersion.Value, Bytes: e.RequestBytes,
		Partial: e.Partial, Delivered: e.Delivered, Place: PlaceOf(e),
	}
	if c.Answered != 0 {
		c.Waiting.Idle = max(s.At-c.Answered, 0)
	}
}

func (s *State) onConn(e *event.Event, c *Conn) {
	switch e.Kind {
	case event.RequestWaiting:
		s.resolvePartitions(e, c)
		c.Sent = s.At
		c.Started = max(s.At, c.Answered, c.MutedUntil)
		s.waiting(e, c)
		s.beginStall(e, c)
		s.overdue(e, c)
		if e.Group != "" {
			s.groupExchange(e, c)
		}
	case event.EncryptedExchange:
		c.Sent = s.At - Millis(e.LatencyMillis)
		c.Started = c.Sent
		c.Encrypted = true
		if e.LatencyMillis.Known {
			c.Working = true
			c.turns.note(e)
			c.noteSeenWhole()
			s.answered(c)
		}
	case event.ConnectionClose:
		s.closed(e, c)
	case event.VersionNegotiation:
		c.Listener.negotiated(e)
		c.Client.negotiated(e)
	case event.Auth:
		s.loggedIn(e, c)
	case event.Throttle:
		if pause := Millis(e.ThrottleMillis); pause < LongestThrottle {
			c.MutedUntil = max(c.MutedUntil, s.At+pause)
		}
	case event.Network:
		c.troubled().update(e, s.At)
		loss := c.Loss()
		c.Client.Machine.note(e, loss)
		if loss.From == event.PartyClient && loss.Bytes < LargeSegment && loss.Until-loss.Since >= time.Second {
			c.Path.SmallLost = max(c.Path.SmallLost, loss.Until)
		}
	case event.APIError, event.LeaderError:
		s.refused(e, c)
	case event.MemberLeft:
		s.memberLeft(e, c)
	case event.ProtocolMismatch, event.ProtocolViolation:
		c.explained = true
		if c.Opened == 0 && c.Answered == 0 {
			// It never counted as Kafka, so no close will come.
			c.release(s.At)
			delete(s.conns, e.Conn)
		}
	}
}

// LongestThrottle is more than any quota asks for. A larger number is noise.
const LongestThrottle = 24 * time.Hour

func (s *State) loggedIn(e *event.Event, c *Conn) {
	c.Listener.WantsSASL = true
	c.Working = true
	if e.OK.Value {
		c.Login = Login{At: s.At, Lifetime: Millis(e.TimeoutMillis), Token: e.DelegationToken}
		c.Login.Untold = !e.APIKey.Is(kafka.SASLAuthenticate) || e.APIVersion.Is(0)
		return
	}
	c.explained = true
	c.Failed = true
}

func (s *State) refused(e *event.Event, c *Conn) {
	switch code := e.ErrorCode.Value; {
	case e.Kind == event.LeaderError && !e.APIKey.Is(kafka.Metadata):
		c.Cluster.Disturbed = s.At
		c.Broker.handOver(s.At)
		c.Broker.refused = s.At
	case kafka.IsUnknownTopic(code) && e.APIKey.Is(kafka.Metadata) && !e.Partition.Known && e.Topic != "":
		s.PartitionOf(e).Topic.Denied = s.At
	case code == kafka.RebootstrapRequired:
		c.Cluster.Disturbed = s.At
	case e.Group != "" && IsMemberAPI(e.APIKey.Value) && (kafka.IsCoordinatorError(code) || kafka.IsDenial(code)):
		s.Member(c, e.Group).Troubled = s.At
	case e.Group != "" && kafka.IsEviction(code):
		s.evicted(e, c)
	}
}

func (s *State) closed(e *event.Event, c *Conn) {
	// The broker may still answer a client that has closed. The sweep takes those.
	if e.Unanswered.Value == 0 || e.ClosedBy != event.PartyClient {
		delete(s.conns, e.Conn)
	}
	c.release(s.At)
	c.Lossy = c.Lossy || e.Lossy
	if e.Unanswered.Value == 0 {
		c.Waiting.Sent = 0
	} else if e.IdleMillis.Known {
		c.Waiting.Idle = Millis(e.IdleMillis)
	}
	switch e.ClosedBy {
	case event.PartyClient:
		c.Client.Left = s.At
		c.Client.Family.Left = s.At
	case event.PartyBroker:
		c.Client.Dropped = s.At
		c.HangUp = s.whyHungUp(e, c)
		if c.Answered != 0 && c.HangUp == Unexplained {
			s.dropped(c)
		}
	default:
		c.Client.Unwatched = s.At
	}
}

func (c *Conn) release(at Instant) {
	if c.Closed == 0 {
		c.Closed = at
		c.Stall.end(at, false)
		c.Client.Conns = max(c.Client.Conns-1, 0)
	}
}

// Origin names the connection's two ends, as an event would.
func (c *Conn) Origin() event.Origin {
	return event.Origin{Client: c.Address, ClientID: c.Client.ID, Broker: c.Listener.Address, BrokerID: c.Broker.ID}
}

// WasIdle reports whether the unanswered request came after a long silence.
// Heartbeats and fetches come more often, and no firewall forgets a connection sooner.
func (c *Conn) WasIdle() bool {
	const silence = 10 * time.Second
	return c.Waiting.Sent != 0 && c.Waiting.Idle >= silence && c.Answered != 0
}
