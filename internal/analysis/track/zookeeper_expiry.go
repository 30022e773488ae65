package track

import (
	"maps"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/zookeeper"
)

// No packet says that a session has expired when it happens. This file reads it
// from what does show: the server closes a silent connection, the session's znodes
// vanish, or the client comes back and is turned away.

// expiry is the end of a session, as it will be reported.
type expiry struct {
	at         context
	confidence event.Confidence
	reason     string
}

// tickAllowance covers the server's rounding up to its tick, 2 or 3 s by custom.
const tickAllowance = 3500 * time.Millisecond

// isOverdue reports whether the session has been silent for as long as its timeout.
func (s *session) isOverdue(now time.Time) bool {
	if s.lastHeard.IsZero() {
		// Nothing was heard since the connection came into sight.
		return now.Sub(s.first) > longestPingInterval*11/10
	}
	if !s.conn.lostAt.Before(s.lastHeard) {
		return false
	}
	silence := now.Sub(s.lastHeard)
	switch {
	case s.timeout > 0:
		return silence >= s.timeout*9/10
	case s.pause > time.Second && silence >= s.pause*5/2:
		return true
	}
	return silence > longestPingInterval*11/10
}

// expire ends a session. If its owner is not known, the report waits a moment
// for the znodes to show who has gone.
func (z *zooKeeper) expire(at context, s *session, confidence event.Confidence, reason string) {
	s.ended = event.StateExpired
	s.expiry = &expiry{at, confidence, reason}
	if s.isNamed() || s.fromStart {
		z.reportExpiry(s)
	}
}

func (z *zooKeeper) reportExpiry(s *session) {
	ending := s.expiry
	s.expiry = nil
	s.releaseHeld()
	s.settleRole()
	level := event.Warn
	// Many tools exit without closing their session, and lose nothing by that.
	if s.killed && s.role != event.RoleBroker && s.role != event.RoleConsumer {
		level = event.Info
	}
	silence := ending.at.time.Sub(s.lastHeard)
	if !s.lastHeard.IsZero() {
		s.longestSilence = max(s.longestSilence, silence)
	}
	e := s.begin(ending.at, event.StateExpired, level)
	e.Confidence = ending.confidence
	e.Reason = ending.reason
	if !s.lastHeard.IsZero() {
		e.First = s.lastHeard
		e.IdleMillis = event.Millis(silence)
	}
	if s.heardAt.File == e.File {
		e.RequestPacket = s.heardAt.Packet
	}
	if s.killed {
		e.ClosedBy = event.PartyClient
		e.Last = s.left
	}
	ending.at.send()
	x := z.at(ending.at, s)
	// In mid-stream a broker may be known by another znode, and its registration goes too.
	if s.brokerID.Known && z.holders[s.tree.registration(s.brokerID.Value)] == nil {
		z.hold(x, s, s.tree.registration(s.brokerID.Value), 0)
	}
	z.dropEphemerals(x, s)
}

// at returns an exchange that stands for a session at some time, for what follows
// from its end. The current one may still be in use.
func (z *zooKeeper) at(when context, s *session) *exchange {
	current := z.current
	x := *z.start(s.conn, markOf(when))
	z.current = current
	return &x
}

// refused follows a client that came back too late.
func (z *zooKeeper) refused(x *exchange, s *session, asked time.Duration) {
	if s.timeout == 0 || s.estimated {
		s.timeout = asked
		s.estimated = true
	}
	if s.ended == "" {
		// Its connection may have been closed because ZooKeeper had stopped answering.
		s.killed = false
		s.ended = event.StateExpired
		s.expiry = &expiry{x.context, event.ConfidenceCertain, "it came back, and was turned away"}
		z.guessOwner(s)
	}
	if s.expiry != nil {
		z.reportExpiry(s)
	}
	s.report(x.context, event.StateRefused, event.Info)
}

func (z *zooKeeper) reviewExpiry(s *session, now time.Time, all bool) {
	if s.expiry != nil && (all || now.Sub(s.expiry.at.time) >= settleTime) {
		z.guessOwner(s)
		z.reportExpiry(s)
	}
	if s.ended != "" || s.connected || !s.killed || s.timeout == 0 {
		return
	}
	// In an ensemble it may have moved out of sight, and a server that is down expires nothing.
	server := s.conn.server
	due := s.lastHeard.Add(s.timeout + tickAllowance)
	if !server.inEnsemble && server.answered.After(due) {
		at := context{emitter: z.current.emitter, time: s.lastHeard.Add(s.timeout), origin: s.conn.origin}
		z.guessOwner(s)
		z.expire(at, s, event.ConfidenceLikely, "its client did not come back in time")
	}
}

// vanished follows an ephemeral znode that has gone though nobody deleted it. It
// reports whether that was a session's expiry, which then accounts for the znode.
func (z *zooKeeper) vanished(at context, path string) bool {
	s := z.holders[path]
	switch {
	case s == nil:
		return false
	case s.expiry != nil:
	case s.ended == "" && (s.isOverdue(at.time) || s.timeout == 0 && s.killed):
		s.ended = event.StateExpired
		s.expiry = &expiry{at, event.ConfidenceCertain, "its znodes vanished"}
	default:
		z.release(path)
		return false
	}
	z.reportExpiry(s)
	return true
}

// dropEphemerals follows the znodes that go with a session.
func (z *zooKeeper) dropEphemerals(x *exchange, s *session) {
	for _, path := range slices.Sorted(maps.Keys(s.ephemerals)) {
		z.release(path)
		node := zookeeper.Locate(path)
		if t := z.enter(x, node, path); t != nil {
			z.removed(x, t, node, s)
		}
	}
}

// lostSession returns the one session without an owner that has just been lost, or nil.
func (z *zooKeeper) lostSession(now time.Time) *session {
	if s := z.onlySession(func(s *session) bool { return s.expiry != nil }); s != nil {
		return s
	}
	return z.onlySession(func(s *session) bool {
		const longestTimeout = time.Minute
		mayHold := s.ended == "" && !s.fromStart && !s.isNamed() && now.Sub(s.lastHeard) < longestTimeout
		return mayHold && (s.isOverdue(now) || s.timeout == 0 && s.killed && now.Sub(s.left) > settleTime)
	})
}
