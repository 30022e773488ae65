package track

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/zookeeper"
)

// session is a client's stay with ZooKeeper, which outlasts its connections.
type session struct {
	// id is 0 until the traffic shows it, and timeout until it shows or suggests it.
	id        int64
	timeout   time.Duration
	estimated bool
	owner
	// conn is the latest connection, and connected says whether that is open.
	conn      *zooKeeperConn
	connected bool
	// fromStart is true if its opening was seen, and so all that it did.
	fromStart bool
	// tracked is false past the limit. Then only its connection knows of it.
	tracked bool
	// ended is closed or expired, or else empty.
	ended event.State

	first, lastHeard, left time.Time
	// heardAt is the packet of lastHeard.
	heardAt decode.Mark
	// longestSilence is between two requests. toldSilence is the last that was reported.
	longestSilence, toldSilence time.Duration
	// pause is the silence before the last ping, if it had no other request before it.
	pause time.Duration
	// killed is true if the client's host closed the connection and left the session open.
	killed bool
	// usedKafka is true once it has touched one of Kafka's znodes.
	usedKafka bool
	// ephemerals holds the zxid at which each was made, or 0.
	ephemerals map[string]int64

	// held are exchanges that wait for the session's id.
	held    []*event.Event
	emitter *emitter
	// expiry is one that waits to learn whose session it was.
	expiry *expiry
}

const (
	// settleTime is how long an event waits for the facts that follow it at once.
	settleTime = time.Second
	// idWait is how long a write waits for its session's id.
	idWait = 2 * time.Second
	// sessionMemory is how long a session without a connection is remembered.
	sessionMemory = 10 * time.Minute
)

func (z *zooKeeper) addSession(x *exchange, c *zooKeeperConn) *session {
	s := &session{conn: c, connected: true, first: x.time}
	c.session = s
	if len(z.sessions) >= maxSessions {
		z.forgetSessions(func(old *session) bool { return old.ended != "" })
	}
	if z.sessionLimit.take(&x.context) {
		s.tracked = true
		z.sessions = append(z.sessions, s)
	}
	return s
}

// sessionOf returns a connection's session, whose handshake may have been missed.
func (z *zooKeeper) sessionOf(x *exchange, c *zooKeeperConn) *session {
	if c.session == nil {
		z.addSession(x, c).report(x.context, event.StateActive, event.Debug)
	}
	return c.session
}

func (z *zooKeeper) setID(s *session, id int64) {
	s.id = id
	if s.tracked {
		z.byID[id] = s
	}
	s.releaseHeld()
}

// name puts the session into the events of an exchange. It may be nil.
func (s *session) name(x *exchange) {
	if s != nil {
		x.zooKeeper.SessionID = s.formatID()
		x.zooKeeper.Owner = s.String()
	}
}

func (s *session) formatID() string {
	if s.id == 0 {
		return ""
	}
	return zookeeper.FormatSession(s.id)
}

// begin starts an event about the session, at the time and packet of a context.
func (s *session) begin(at context, state event.State, level event.Level) *event.Event {
	at.origin = event.Origin{Conn: s.conn.ID, Client: s.conn.origin.Client, Tap: at.origin.Tap, Packet: at.origin.Packet, File: at.origin.File}
	at.zooKeeper = &event.ZooKeeper{Source: event.SourceZooKeeper, Server: s.conn.server.address, SessionID: s.formatID(), Owner: s.String(), Role: s.role}
	e := at.begin(event.ZooKeeperSession, level)
	e.State = state
	e.BrokerID = s.brokerID
	e.Group = s.group
	e.MemberID = s.member
	e.JoinedLate = !s.fromStart
	if s.tree != nil {
		e.ClusterID = s.tree.cluster().ID
	}
	if s.timeout > 0 {
		e.TimeoutMillis = event.Some(s.timeout.Milliseconds())
		e.Estimated = s.estimated
	}
	if s.longestSilence > 0 {
		e.SilenceMillis = event.Millis(s.longestSilence)
	}
	s.toldSilence = s.longestSilence
	return e
}

func (s *session) report(at context, state event.State, level event.Level) {
	s.begin(at, state, level)
	at.send()
}

// update reports what has been learnt of a session.
func (s *session) update(at context) {
	if s.expiry == nil {
		s.report(at, event.StateActive, event.Debug)
	}
}

// handshake follows a client that opens a session, or comes back to one.
func (z *zooKeeper) handshake(x *exchange, c *zooKeeperConn, parsed *zookeeper.Exchange) {
	offered := parsed.Request.Get("session_id").Int
	granted := parsed.Reply.Get("session_id")
	asked := time.Duration(parsed.Request.Get("timeout_ms").Int) * time.Millisecond
	switch {
	case !granted.Exists():
		return
	case granted.Int == 0 && offered == 0:
		return
	case granted.Int == 0:
		z.refused(x, z.returning(x, c, offered), asked)
		c.session = nil
		return
	}
	state := event.StateOpened
	if offered != 0 || z.byID[granted.Int] != nil {
		state = event.StateMoved
		z.returning(x, c, granted.Int).resume(c)
	} else {
		z.addSession(x, c).fromStart = true
		z.setID(c.session, granted.Int)
	}
	s := c.session
	s.timeout = time.Duration(parsed.Reply.Get("timeout_ms").Int) * time.Millisecond
	s.estimated = false
	s.hear(x.Request.At, time.Time{})
	s.report(x.context, state, event.Info)
}

// returning finds the session that a client comes back to. One that was joined in
// mid-stream has no id so far, and is known by its host.
func (z *zooKeeper) returning(x *exchange, c *zooKeeperConn, id int64) *session {
	s := z.byID[id]
	if s != nil {
		return s
	}
	s = z.onlySession(func(s *session) bool {
		return s.id == 0 && !s.connected && s.ended != event.StateClosed && s.conn.host() == c.host()
	})
	if s == nil {
		s = z.addSession(x, c)
		s.connected = false
		z.setID(s, id)
		return s
	}
	z.setID(s, id)
	s.update(x.context)
	return s
}

func (s *session) resume(c *zooKeeperConn) {
	c.session = s
	s.conn = c
	s.connected = true
	s.killed = false
	s.ended = ""
	s.expiry = nil
}

// onlySession returns the session that passes a test, or nil if none or several do.
func (z *zooKeeper) onlySession(test func(*session) bool) (found *session) {
	for _, s := range z.sessions {
		if !test(s) {
			continue
		}
		if found != nil {
			return nil
		}
		found = s
	}
	return found
}

func (s *session) isFrom(hosts []netip.Addr) bool { return slices.Contains(hosts, s.conn.host()) }

// heard notes a sign of life, from which ZooKeeper counts the timeout.
func (s *session) heard(x *exchange, c *zooKeeperConn, parsed *zookeeper.Exchange) {
	at := x.Request.At
	switch {
	case parsed.Op == zookeeper.Notification:
		return
	case x.Request.Size == 0:
		at = x.Response.At
	}
	silence := s.hear(at, c.lostAt)
	if parsed.Op == zookeeper.Ping && s.estimateTimeout(silence) || s.longestSilence > s.toldSilence*5/4+time.Second {
		s.update(x.context)
	}
}

// hear returns the silence that has ended, or 0 if that is not known.
func (s *session) hear(at decode.Mark, lostAt time.Time) (silence time.Duration) {
	if !at.Time.After(s.lastHeard) {
		return 0
	}
	if lostAt.Before(s.lastHeard) {
		silence = at.Time.Sub(s.lastHeard)
	}
	s.longestSilence = max(s.longestSilence, silence)
	s.lastHeard = at.Time
	s.heardAt = at
	return silence
}

// longestPingInterval is that of Java's client, whatever its timeout.
const longestPingInterval = 10 * time.Second

// estimateTimeout goes by the habit of pinging after a third of the timeout. It
// reports whether two such pauses in a row have given a new estimate.
func (s *session) estimateTimeout(pause time.Duration) bool {
	const shortest, step = 500 * time.Millisecond, 500 * time.Millisecond
	previous := s.pause
	s.pause = pause
	isSteady := pause >= shortest && (pause-previous).Abs() < pause/20
	estimate := (3 * min(pause, previous)).Round(step)
	if !isSteady || pause > longestPingInterval*99/100 || s.timeout > 0 && (!s.estimated || estimate <= s.timeout) {
		return false
	}
	s.timeout = estimate
	s.estimated = true
	return true
}

// sendOrHold sends an exchange's event, which was begun. A session that was joined
// in mid-stream often shows its id just after a write, so that write waits for it.
func (s *session) sendOrHold(x *exchange, e *event.Event, isWrite bool) {
	const mostHeld = 64
	lacksID := s != nil && s.tracked && s.id == 0
	if !lacksID || !isWrite || e.Level > event.Debug || e.Outcome != event.OutcomeAnswered || x.time.IsZero() || isLarge(x.Exchange) || budget.Full() {
		x.send()
		return
	}
	s.held = append(s.held, e.Clone())
	s.emitter = x.emitter
	if len(s.held) >= mostHeld {
		s.releaseHeld()
	}
}

func (s *session) releaseHeld() {
	for _, e := range s.held {
		e.SessionID = s.formatID()
		e.Owner = s.String()
		s.emitter.out.Event(e)
	}
	s.held = nil
}

// followSession ends a session that its client closes, or that the server says has expired.
func (z *zooKeeper) followSession(x *exchange, s *session, parsed *zookeeper.Exchange) {
	switch {
	case s.ended != "":
	case parsed.Code == zookeeper.SessionExpired:
		z.expire(x.context, s, event.ConfidenceCertain, "ZooKeeper answered SessionExpired")
	case parsed.Op == zookeeper.CloseSession && parsed.Code == 0:
		s.ended = event.StateClosed
		s.releaseHeld()
		s.settleRole()
		s.report(x.context, event.StateClosed, event.Info)
		z.dropEphemerals(x, s)
	}
}

func (z *zooKeeper) disconnected(x *exchange, c *zooKeeperConn, n *decode.Notice) {
	s := c.session
	if s == nil || s.conn != c {
		return
	}
	s.connected = false
	s.left = x.time
	s.releaseHeld()
	s.killed = n.End.How == stream.Closed && !n.FromBroker
	switch {
	case s.ended != "":
	case n.End.How != stream.Closed:
		if c.lostAt.Before(s.lastHeard) && !n.Lossy && s.timeout > 0 && x.time.Sub(s.lastHeard) < sessionMemory {
			s.longestSilence = max(s.longestSilence, x.time.Sub(s.lastHeard))
		}
		z.guessOwner(s)
		s.update(x.context)
	case n.FromBroker && !n.Lossy && s.isOverdue(x.time):
		z.expire(x.context, s, event.ConfidenceCertain, "ZooKeeper closed its connection")
	default:
		e := s.begin(x.context, event.StateDisconnected, event.Info)
		e.ClosedBy = partyOf(n)
		e.Reset = event.Some(n.End.Reset)
		x.send()
	}
}

func (z *zooKeeper) reviewSessions(now time.Time, all bool) {
	for _, s := range z.sessions {
		if len(s.held) > 0 && (all || now.Sub(s.held[0].Time) >= idWait) {
			s.releaseHeld()
		}
		z.reviewExpiry(s, now, all)
		z.reviewRole(s, now)
	}
	z.forgetSessions(func(s *session) bool {
		return !s.connected && now.Sub(s.left) > sessionMemory && now.Sub(s.first) > sessionMemory
	})
}

// forgetIdle drops the sessions that lost their connection before a time.
func (z *zooKeeper) forgetIdle(before time.Time) {
	z.forgetSessions(func(s *session) bool { return !s.connected && s.left.Before(before) && s.first.Before(before) })
	z.sessionLimit.recount(len(z.sessions))
	z.nodeLimit.recount(len(z.holders))
}

func (z *zooKeeper) forgetSessions(isOld func(*session) bool) {
	z.sessions = slices.DeleteFunc(z.sessions, func(s *session) bool {
		if s.expiry != nil || len(s.held) > 0 || !isOld(s) {
			return false
		}
		s.tracked = false
		delete(z.byID, s.id)
		for path := range maps.Keys(s.ephemerals) {
			z.release(path)
		}
		return true
	})
	z.sessionLimit.count = len(z.sessions)
}

// hold notes that an ephemeral znode of Kafka's ends with a session.
func (z *zooKeeper) hold(x *exchange, s *session, path string, zxid int64) {
	if z.holders[path] == s {
		return
	}
	z.release(path)
	if !s.tracked || !z.nodeLimit.take(&x.context) {
		return
	}
	if s.ephemerals == nil {
		s.ephemerals = map[string]int64{}
	}
	s.ephemerals[path] = zxid
	z.holders[path] = s
}

func (z *zooKeeper) release(path string) {
	if s := z.holders[path]; s != nil {
		delete(s.ephemerals, path)
		delete(z.holders, path)
		z.nodeLimit.count--
	}
}
