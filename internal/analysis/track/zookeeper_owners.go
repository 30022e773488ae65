package track

import (
	"net/netip"
	"strconv"
	"time"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/zookeeper"
)

// owner is whose a session is. A client never says so, but what it writes does.
type owner struct {
	role          event.Role
	tree          *tree
	brokerID      event.Opt[int32]
	group, member string
}

func brokerOwner(t *tree, id int32) owner {
	return owner{role: event.RoleBroker, tree: t, brokerID: event.Natural(id)}
}

func memberOwner(t *tree, group, member string) owner {
	return owner{role: event.RoleConsumer, tree: t, group: group, member: member}
}

func (o owner) isNamed() bool { return o.brokerID.Known || o.member != "" }

// String is empty for an owner of which only the address is known.
func (o owner) String() string {
	switch {
	case o.brokerID.Known:
		return "broker " + strconv.Itoa(int(o.brokerID.Value))
	case o.member != "":
		return "consumer " + o.member
	}
	return ""
}

func markOf(at context) decode.Mark {
	return decode.Mark{Time: at.time, Packet: at.origin.Packet, File: at.origin.File}
}

// setOwner notes whose a session is, unless more is known already.
func (s *session) setOwner(at context, o owner) {
	isNews := o != s.owner && !s.isNamed() && (o.isNamed() || s.role == "" || s.role == event.RoleClient)
	if isNews {
		s.owner = o
		s.update(at)
	}
}

// identify learns from an exchange whose its session is, and whose others are.
func (z *zooKeeper) identify(x *exchange, s *session, steps []step) {
	for i := range steps {
		st := &steps[i]
		t := z.treeOf(x, st)
		if t == nil {
			continue
		}
		s.usedKafka = s.usedKafka || st.Op != zookeeper.Notification
		if o, ok := z.writer(t, s, st); ok {
			s.setOwner(x.context, o)
		}
		if holder := st.Reply.Get("stat").Get("ephemeral_owner").Int; holder != 0 {
			z.learnHolder(x, t, st, holder)
		}
	}
}

// writer says who would take a step, whether or not it succeeded.
func (z *zooKeeper) writer(t *tree, s *session, st *step) (o owner, ok bool) {
	writes := st.Op.IsCreate() || st.Op == zookeeper.SetData
	switch {
	case st.Role == zookeeper.ControllerEpoch && st.Op == zookeeper.Check && st.Done && z.controllers[t.cluster()].id.Known:
		return brokerOwner(t, z.controllers[t.cluster()].id.Value), true
	case st.Role == zookeeper.BrokersOnly && st.Op != zookeeper.GetChildren && st.Op != zookeeper.GetChildren2 && st.Op != zookeeper.GetData,
		st.Role == zookeeper.ControllerEpoch && st.Op == zookeeper.Check:
		return brokerOwner(t, -1), s.fromStart || writes || st.Op == zookeeper.Check
	case !writes:
		return o, false
	}
	switch st.Role {
	case zookeeper.Registration:
		return brokerOwner(t, st.Number), st.IsEphemeral()
	case zookeeper.Controller, zookeeper.ProducerIDBlock:
		id, _ := zookeeper.ReadBrokerID(st.Role, st.Data())
		return brokerOwner(t, id), true
	case zookeeper.PartitionState, zookeeper.ControllerEpoch, zookeeper.ClusterID:
		return brokerOwner(t, -1), true
	case zookeeper.Member:
		return memberOwner(t, st.Group, st.Name), true
	case zookeeper.Owner:
		member, _ := zookeeper.ReadOwner(st.Group, st.Data())
		return memberOwner(t, st.Group, member), true
	case zookeeper.Offset:
		// A broker writes these too, for a client that commits in the oldest version.
		_, isBrokersHost := z.resolver.BrokerAt(s.conn.host())
		return memberOwner(t, st.Group, ""), s.fromStart || !isBrokersHost
	}
	return o, false
}

// learnHolder takes the session id in an ephemeral znode's stat, which is the only
// place after the handshake where an id shows.
func (z *zooKeeper) learnHolder(x *exchange, t *tree, st *step, id int64) {
	var o owner
	var hosts []netip.Addr
	switch st.Role {
	case zookeeper.Registration:
		o = brokerOwner(t, st.Number)
		registered, _ := zookeeper.ReadBroker(st.Data())
		for _, e := range registered.Endpoints {
			hosts = append(hosts, z.resolver.AddrsOf(e.Host)...)
		}
	case zookeeper.Controller:
		controller, _ := zookeeper.ReadBrokerID(st.Role, st.Data())
		o = brokerOwner(t, controller)
	case zookeeper.Member:
		o = memberOwner(t, st.Group, st.Name)
	case zookeeper.Owner:
		member, _ := zookeeper.ReadOwner(st.Group, st.Data())
		o = memberOwner(t, st.Group, member)
	default:
		return
	}
	s := z.byID[id]
	if s == nil {
		s = z.sessionWithoutID(st, o, hosts)
		if s == nil {
			return
		}
		s.setOwner(x.context, o)
		z.setID(s, id)
		s.update(x.context)
	}
	if s.ended == "" {
		s.setOwner(x.context, o)
		z.hold(x, s, st.Path, 0)
	}
}

// sessionWithoutID finds the session that made a znode: it was seen to, or it is
// known to be that owner's, or it is the only one from that owner's host.
func (z *zooKeeper) sessionWithoutID(st *step, o owner, hosts []netip.Addr) *session {
	made := st.Reply.Get("stat").Get("czxid").Int
	if s := z.holders[st.Path]; s != nil && s.id == 0 && s.ephemerals[st.Path] == made {
		return s
	}
	isFree := func(s *session) bool { return s.id == 0 && s.ended == "" }
	if s := z.onlySession(func(s *session) bool { return isFree(s) && o.isNamed() && s.owner == o }); s != nil {
		return s
	}
	return z.onlySession(func(s *session) bool {
		return isFree(s) && !s.isNamed() && s.role != event.RoleConsumer && s.isFrom(hosts)
	})
}

// guessOwner takes the only session from a broker's host for that broker's.
func (z *zooKeeper) guessOwner(s *session) {
	host := s.conn.host()
	broker, isBrokers := z.resolver.BrokerAt(host)
	if !isBrokers || s.isNamed() || s.fromStart || s.role == event.RoleConsumer {
		return
	}
	rival := z.onlySession(func(other *session) bool { return other.conn.host() == host && !other.fromStart })
	t := z.treeOfCluster(broker.Cluster)
	if rival == s && t != nil {
		s.owner = brokerOwner(t, broker.ID)
		z.hold(&z.current, s, t.registration(broker.ID), 0)
	}
}

// settleRole is for a session's end. One that used Kafka's znodes, and never did
// what a broker does, is another client's.
func (s *session) settleRole() {
	if s.role == "" && s.usedKafka && s.fromStart {
		s.role = event.RoleClient
	}
}

// reviewRole settles the role of a session that goes on. A broker shows what it is
// in its first moments, and one whose start was missed holds a registration.
func (z *zooKeeper) reviewRole(s *session, now time.Time) {
	const startUp = 15 * time.Second
	if s.role != "" || !s.usedKafka || s.ended != "" || now.Sub(s.first) < startUp {
		return
	}
	// One that lost its connection may be a broker's, which went on in another.
	if s.fromStart || s.connected && z.knowsAllBrokers() {
		s.role = event.RoleClient
		s.update(context{emitter: z.current.emitter, time: now, origin: s.conn.origin})
	}
}

// knowsAllBrokers reports whether every live broker's session has been found.
func (z *zooKeeper) knowsAllBrokers() bool {
	for _, t := range z.trees {
		if t.listed.IsZero() {
			return false
		}
		for id, isLive := range t.live {
			if isLive && z.holders[t.registration(id)] == nil {
				return false
			}
		}
	}
	return true
}
