package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/bounded"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var _ = register[zooKeeperSlow](kind{
	name: "zookeeper_slow", level: event.Warn, quiet: time.Minute,
	when:   "A ZooKeeper server takes 1 s for a request, or 200 ms for each of 5 writes or 5 reads in a row.",
	events: []event.Kind{event.ZooKeeperExchange},
})

const (
	// stalledReply is where ZooKeeper itself warns of its disk. A healthy server
	// needs a few milliseconds, so a run of slowRun slow ones is no accident.
	stalledReply = time.Second
	slowReply    = 200 * time.Millisecond
	slowRun      = 5
)

type zooKeeperSlow struct {
	base
	// answered is each connection's last answer.
	answered map[uint64]state.Instant
	runs     map[runKey]int
}

// runKey keeps writes apart, because only they wait for the disk and the other servers.
type runKey struct {
	server  string
	isWrite bool
}

type slowZooKeeper struct {
	finding
	worst              time.Duration
	worstOp            string
	writes, unanswered int64
}

var zooKeeperWrites = []string{"create", "create2", "createContainer", "createTTL", "delete", "setData", "setACL", "multi", "connect", "closeSession"}

func (x *zooKeeperSlow) observe(e *event.Event, _ *state.Conn) {
	const maxKeys = 1 << 16
	previous, wasAnswered := x.answered[e.Conn]
	sent := x.At - state.Millis(e.LatencyMillis)
	ended := x.At
	switch {
	case !e.Xid.Known && e.Op != "connect":
		return
	case e.LatencyMillis.Known:
		bounded.Put(&x.answered, maxKeys, e.Conn, x.At)
	case e.Outcome == event.OutcomeUnanswered && wasAnswered && !e.Lossy && previous <= sent && state.Millis(e.DurationMillis) >= stalledReply:
		ended += state.Millis(e.DurationMillis)
	default:
		return
	}
	// A server takes a session's requests in turn, so the rest was spent in the client's own queue.
	started := max(sent, previous)
	took := ended - started
	key := runKey{e.Server, slices.Contains(zooKeeperWrites, e.Op)}
	if took < slowReply {
		// Replies that were held up together arrive together, and prove nothing.
		if ended-sent < slowReply {
			delete(x.runs, key)
		}
		return
	}
	bounded.Put(&x.runs, maxKeys, key, x.runs[key]+1)
	s, _ := openBlank[slowZooKeeper](&x.base, x.Clusters()[0], e.Server, started)
	s.server = e.Server
	s.note(e)
	s.span(started, ended)
	s.clients.add(cmp.Or(e.Owner, netaddr.Host(e.Client)))
	s.writes += choose[int64](key.isWrite, 1, 0)
	s.unanswered += choose[int64](e.LatencyMillis.Known, 0, 1)
	if took > s.worst {
		s.worst = took
		s.worstOp = e.Op
	}
	if took >= stalledReply || x.runs[key] >= slowRun {
		s.raise()
	}
}

func (s *slowZooKeeper) describe() (msg, advice string) {
	msg = sentences(
		fmt.Sprintf("ZooKeeper at %s was slow for %s: %s waited up to %s (%s)", s.subject, s.clients, text.Counted(s.count, "request"), text.Duration(s.worst), s.worstOp),
		when(s.unanswered > 0, text.Counted(s.unanswered, "request")+" got no answer"),
		when(s.writes == s.count, "Only writes were slow"),
		"Elections, changes of leader and commits to ZooKeeper wait for it, and sessions can expire")
	if s.writes == s.count {
		return msg, "A write waits for the disk and for the other servers. Look for fsync warnings in ZooKeeper's log, and give its transaction log (dataLogDir) a disk of its own."
	}
	return msg, "Look on ZooKeeper's host for a long garbage collection, swapping or a busy disk, and check the network to it. " +
		"Its own figures (the four-letter word srvr) tell the server from the network."
}
