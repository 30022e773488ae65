package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

var _ = register[zooKeeperSessionExpired](kind{
	name: "zookeeper_session_expired", level: event.Warn, rank: proven, quiet: time.Hour,
	when:   "ZooKeeper expires a session, other than that of a tool which exited without closing it.",
	events: []event.Kind{event.ZooKeeperSession, event.BrokerChange, event.ControllerChange, event.MemberLeft, event.Rebalance},
})

type zooKeeperSessionExpired struct {
	base
	// recent are those whose consequences may still come.
	recent []*expiredZooKeeperSession
}

// consequenceTime is how long after an expiry the controller or the group has reacted.
const consequenceTime = 3 * time.Second

type expiredZooKeeperSession struct {
	finding
	// session is the last expiry, at expired.
	session *event.Event
	expired state.Instant
	// told is true once the finding has been sent with its consequences.
	told bool

	successor event.Opt[int32]
	// held is what a consumer owned, and takenOver when its group had rebalanced.
	held            event.Lists
	takenOver, back state.Instant
}

// lastExpiryOf holds a broker's finding, for the detectors of its consequences.
var lastExpiryOf = state.NewSlot[*state.Broker, *expiredZooKeeperSession]()

// expiryBehind returns the finding on the session with which a broker went, or nil.
func expiryBehind(a *state.Absence) *finding {
	if a == nil || !a.SessionExpired || lastExpiryOf.Value(a.Broker) == nil {
		return nil
	}
	return &lastExpiryOf.Value(a.Broker).finding
}

func (x *zooKeeperSessionExpired) observe(e *event.Event, _ *state.Conn) {
	if e.State == event.StateExpired && e.Kind == event.ZooKeeperSession && e.Level >= event.Warn {
		x.expire(e)
		return
	}
	for _, s := range x.recent {
		s.follow(e)
	}
}

func (x *zooKeeperSessionExpired) expire(e *event.Event) {
	s := open[expiredZooKeeperSession](&x.base, cmp.Or(e.Owner, netaddr.Host(e.Client)), e)
	*s = expiredZooKeeperSession{finding: s.finding, session: e.Clone(), expired: x.At}
	s.cite(state.Place{File: e.File, Packet: e.RequestPacket})
	s.note(e)
	s.span(s.silentSince(), x.At)
	s.likely = e.Confidence == event.ConfidenceLikely
	s.resolved = false
	if e.BrokerID.Known {
		*lastExpiryOf.Of(x.BrokerWithID(s.cluster, e.BrokerID.Value)) = s
	}
	// Every event visits each of these, so those that wait for a place are left out.
	hasRoom := len(x.recent) < x.Limits.Findings.Most || e.BrokerID.Known
	if hasRoom && !s.closed && !slices.Contains(x.recent, s) {
		x.recent = append(x.recent, s)
	}
	s.findCause()
	s.raise()
}

func (x *zooKeeperSessionExpired) review() {
	x.recent = slices.DeleteFunc(x.recent, func(s *expiredZooKeeperSession) bool { return s.closed })
}

// explain takes the stall of a group whose member went with its session.
func (x *zooKeeperSessionExpired) explain(i *progress.Impact, _ *progress.Sign) incident {
	for _, s := range x.recent {
		if i.Group != nil && i.Group.Name == s.session.Group && i.First <= s.expired+consequenceTime && i.Last >= s.silentSince() {
			return s
		}
	}
	return nil
}

// silentSince is when the client was last seen alive.
func (s *expiredZooKeeperSession) silentSince() state.Instant {
	if last := cmp.Or(s.session.Last, s.session.First); !last.IsZero() {
		return state.InstantOf(last)
	}
	return s.expired
}

func (s *expiredZooKeeperSession) follow(e *event.Event) {
	session := s.session
	isMine := e.BrokerID.Known && e.BrokerID == session.BrokerID && s.d.Cluster(e) == s.cluster
	switch {
	case e.Kind == event.ZooKeeperSession && e.State == event.StateRefused && e.Conn == session.Conn:
		session.SessionID = e.SessionID
		session.TimeoutMillis = e.TimeoutMillis
		if session.Role != event.RoleBroker {
			s.back = s.d.At
		}
	case e.Change == event.ChangeRegistered && isMine && s.back == 0:
		s.back = s.d.At
		s.span(s.back, s.back)
	case e.Kind == event.ControllerChange && session.BrokerID.Known && e.PreviousController == session.BrokerID && s.d.At-s.expired < time.Minute:
		s.successor = cmp.Or(s.successor, e.Controller)
	case e.Kind == event.MemberLeft && e.MemberID == session.MemberID && len(e.Members) > 0 && s.held == nil:
		s.held = e.Clone().Members[0].Assignment
	case e.Kind == event.Rebalance && e.Group == session.Group && s.takenOver == 0 && s.d.At >= s.expired:
		s.takenOver = s.d.At
		s.span(s.takenOver, s.takenOver)
		if len(s.held) > 0 {
			s.impact = max(s.impact, s.takenOver-s.silentSince())
		}
	}
}

// findCause looks for what kept the client and ZooKeeper apart.
func (s *expiredZooKeeperSession) findCause() {
	for _, q := range s.cluster.Silences {
		isSame := q.Broker.ID == s.session.BrokerID || !q.Broker.ID.Known && netaddr.Host(q.Broker.Address) == netaddr.Host(s.session.Client)
		if isSame && s.session.BrokerID.Known && q.During(s.silentSince(), s.expired) {
			s.follows(findingOnSilence.Value(q))
		}
	}
	slow := s.d.findingOf(event.FindingZooKeeperSlow, s.d.Clusters()[0], s.session.Server)
	if slow != nil && slow.last >= s.silentSince() && s.session.ClosedBy == "" {
		s.follows(slow)
	}
	outage := lastZooKeeperOutage.Value(s.d.Clusters()[0])
	if outage != nil && outage.last >= s.silentSince() && s.session.ClosedBy == "" {
		s.follows(outage)
	}
}

func (s *expiredZooKeeperSession) review() {
	settled := s.d.waited(s.expired, consequenceTime)
	if !s.told {
		s.findCause()
	}
	over := s.back != 0 || s.takenOver != 0 || s.session.Role != event.RoleBroker && s.d.Now-s.expired >= time.Minute
	s.resolved = over && settled && !s.hurting()
	if settled && !s.told && s.raised() {
		s.told = true
		s.send()
	}
	// Expiries that repeat within a few minutes are one finding.
	if s.d.Now-s.last >= choose(s.resolved, 5*time.Minute, s.kind.quiet) {
		s.close()
	}
}

func (s *expiredZooKeeperSession) describe() (msg, advice string) {
	e := s.session
	host := netaddr.Host(e.Client)
	whose := choose(e.Owner == "", "a client at "+host, e.Owner+" ("+host+")")
	timeout := when(e.TimeoutMillis.Known, ", with a timeout of "+when(e.Estimated, "about ")+text.Duration(state.Millis(e.TimeoutMillis)))
	silence := when(e.IdleMillis.Known, " after "+text.Duration(state.Millis(e.IdleMillis))+" of silence")
	why := "The traffic fits a process that was paused, and also one that was cut off from ZooKeeper"
	advice = "Look on its host for a long garbage collection, a stopped or swapped-out process, or a paused virtual machine. If there was none, check its network to ZooKeeper. " +
		"A higher zookeeper.session.timeout.ms survives longer pauses, and notices a real crash later."
	switch {
	case s.cause.raised() && (s.cause.kind.name == event.FindingZooKeeperSlow || s.cause.kind.name == event.FindingZooKeeperUnavailable):
		why = "ZooKeeper was not answering in time"
		advice = "This follows from ZooKeeper's trouble. A higher zookeeper.session.timeout.ms survives longer stalls."
	case e.ClosedBy == event.PartyClient:
		why = fmt.Sprintf("Its connection had ended %s earlier without closing the session, as when a process is killed", text.Duration(s.expired-s.silentSince()))
		advice = "Find out why the process ended: read the end of its log and the kernel's (out of memory). " +
			"Stop it with SIGTERM, so that it closes its session at once. Otherwise nobody takes over until zookeeper.session.timeout.ms has passed."
	case s.cause.raised():
		why = "It was not answering its own clients either"
	}
	return sentences(
		fmt.Sprintf("The ZooKeeper session %sof %s expired%s%s", when(e.SessionID != "", e.SessionID+" "), whose, silence, timeout),
		why,
		when(s.count > 1, "That happened "+s.often()),
		s.consequences()), advice
}

func (s *expiredZooKeeperSession) consequences() string {
	e := s.session
	switch {
	case e.BrokerID.Known:
		return sentences(
			"The broker lost its registration"+when(s.successor.Known, ", and "+brokerName(s.successor.Value)+" took over from it as the controller"),
			when(s.back != 0, "It registered again "+text.Duration(s.back-s.expired)+" later"))
	case e.Role != event.RoleConsumer:
		return "Its ephemeral znodes and its watches were lost"
	case len(s.held) == 0:
		return "It dropped out of the group " + e.Group
	}
	var partitions names
	for _, list := range s.held {
		for _, n := range list.Numbers {
			partitions.add(fmt.Sprintf("%s-%d", list.Name, n))
		}
	}
	if s.takenOver == 0 {
		return fmt.Sprintf("It dropped out of the group %s, and no other member was seen to take over %s", e.Group, partitions)
	}
	return sentences(
		fmt.Sprintf("The group %s rebalanced after %s had had no reader for %s", e.Group, partitions, text.Duration(s.takenOver-s.silentSince())),
		"What it had read since its last commit is delivered again")
}
