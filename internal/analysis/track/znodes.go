package track

import (
	"strconv"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/zookeeper"
)

// tree is the znodes of one Kafka cluster.
type tree struct {
	chroot string
	// conn stands for a connection to the cluster, which the shared state asks for.
	conn connection

	// live says which brokers are registered. listed is the last whole list of them.
	live   map[int32]bool
	listed time.Time
	// stirred is the first of the latest signs that the brokers have changed.
	stirred context
	// controllerLost is when /controller vanished, or zero once it is back.
	controllerLost time.Time
	// lastGone is the broker that went last.
	lastGone departure
	election *election
	// toldController is true once an event has named the controller.
	toldController bool
	// deleting holds the topics that are on their way out.
	deleting map[string]bool
	// created is when a topic was last made. watches are those on the list of
	// topics that have fired, and wait to be put after the write that made them fire.
	created time.Time
	watches []*event.Event
}

// maxTrees bounds the chroots that are told apart. Others are not followed.
const maxTrees = 64

func (t *tree) cluster() *identity.Cluster { return t.conn.peer.Cluster }

func (t *tree) registration(id int32) string {
	return t.chroot + "/brokers/ids/" + strconv.Itoa(int(id))
}

func (z *zooKeeper) findTree(chroot string) *tree {
	for _, t := range z.trees {
		if t.chroot == chroot {
			return t
		}
	}
	return nil
}

// treeOf returns the tree that a step is in, or nil if it is not in Kafka's. A path
// that others may have too needs Kafka's data, or a chroot that is known.
func (z *zooKeeper) treeOf(x *exchange, st *step) *tree {
	if st.Role == zookeeper.NotKafka {
		return nil
	}
	if t := z.findTree(st.Chroot); t != nil {
		return t
	}
	if !st.IsDistinctive() && !st.Holds(st.Data()) && !z.isKafkasController(st) {
		return nil
	}
	if len(z.trees) >= maxTrees {
		full := limit{max: maxTrees, count: maxTrees, what: "chroots with Kafka's znodes", reported: z.treesOverflowed}
		full.take(&x.context)
		z.treesOverflowed = true
		return nil
	}
	t := &tree{chroot: st.Chroot, live: map[int32]bool{}}
	t.conn.peer = z.resolver.PeerIn(z.freeCluster())
	z.trees = append(z.trees, t)
	return t
}

// isKafkasController is true when a watch on /controller fires. In mid-stream that
// is the first sign of a failover, before any other path has shown the chroot.
func (z *zooKeeper) isKafkasController(st *step) bool {
	return len(z.trees) == 0 && st.Role == zookeeper.Controller && st.Op == zookeeper.Notification
}

// freeCluster guesses that the first chroot is the cluster of the other traffic.
// A broker's address or the cluster's id may correct that.
func (z *zooKeeper) freeCluster() *identity.Cluster {
	if first := z.resolver.FirstCluster(); z.treeWith(first) == nil {
		return first
	}
	return z.resolver.NewCluster()
}

func (z *zooKeeper) treeWith(c *identity.Cluster) *tree {
	for _, t := range z.trees {
		if t.cluster() == c {
			return t
		}
	}
	return nil
}

// treeOfCluster also serves a cluster of which only pings were seen, with no chroot.
func (z *zooKeeper) treeOfCluster(c *identity.Cluster) *tree {
	if len(z.trees) == 0 {
		t := &tree{live: map[int32]bool{}}
		t.conn.peer = z.resolver.PeerIn(c)
		return t
	}
	return z.treeWith(c)
}

// enter makes the exchange's events be about a znode, in its cluster.
func (z *zooKeeper) enter(x *exchange, node zookeeper.Node, path string) *tree {
	t := z.findTree(node.Chroot)
	if t == nil {
		return nil
	}
	named := *x.zooKeeper
	named.Path = path
	x.zooKeeper = &named
	x.conn = &t.conn
	x.origin.ClusterID = t.cluster().ID
	return t
}

func (z *zooKeeper) join(x *exchange, t *tree, c *identity.Cluster) {
	t.conn.peer = z.resolver.PeerIn(c)
	x.origin.ClusterID = c.ID
}

// follow passes on what the steps of an exchange say about Kafka.
func (z *zooKeeper) follow(x *exchange, s *session, parsed *zookeeper.Exchange, steps []step) {
	for i := range steps {
		st := &steps[i]
		if st.Role == zookeeper.NotKafka {
			continue
		}
		t := z.enter(x, st.Node, st.Path)
		switch {
		case t == nil:
		case st.Op == zookeeper.Notification:
			z.notified(x, t, st)
		case st.Code == zookeeper.NoNode && (st.Op == zookeeper.GetData || st.Op == zookeeper.Exists):
			z.missing(x, t, st)
		case st.Role == zookeeper.Owner && st.Code == zookeeper.NodeExists:
			z.contested(x, st)
		case !st.Done:
		case st.Op == zookeeper.Delete:
			z.release(st.Path)
			z.deleted(x, t, s, st)
		case st.Op == zookeeper.GetChildren, st.Op == zookeeper.GetChildren2:
			z.listed(x, t, st)
		case st.Op.IsCreate(), st.Op == zookeeper.SetData, st.Op == zookeeper.GetData:
			if st.IsEphemeral() {
				z.hold(x, s, st.Path, parsed.Zxid)
			}
			z.content(x, t, s, st)
		}
	}
}

// content follows a znode's data, as it is written or read.
func (z *zooKeeper) content(x *exchange, t *tree, s *session, st *step) {
	switch st.Role {
	case zookeeper.ClusterID:
		if id, ok := zookeeper.ReadClusterID(st.Data()); ok {
			z.join(x, t, z.resolver.NameCluster(id, t.cluster()))
		}
	case zookeeper.Registration:
		z.registration(x, t, st)
	case zookeeper.Controller:
		z.controller(x, t, st)
	case zookeeper.ControllerEpoch:
		z.controllerEpoch(t, st)
	case zookeeper.Assignment:
		z.assignment(x, t, s, st)
	case zookeeper.PartitionState:
		z.partitionState(x, t, st)
	case zookeeper.Reassignment, zookeeper.PreferredLeaders, zookeeper.Deletion, zookeeper.Config:
		if st.Op != zookeeper.GetData {
			z.adminWrite(x, t, s, st)
		}
	case zookeeper.Member:
		z.member(x, s, st)
	case zookeeper.Owner:
		z.partitionOwner(x, st)
	case zookeeper.Offset:
		z.offset(x, st)
	}
}

func (z *zooKeeper) listed(x *exchange, t *tree, st *step) {
	children := st.Reply.Get("children")
	if !children.Exists() {
		return
	}
	var names []string
	for _, child := range children.Items {
		names = append(names, child.Text())
	}
	switch st.Role {
	case zookeeper.BrokerList:
		z.brokersListed(x, t, names)
	case zookeeper.MemberList:
		z.membersListed(x, t, st, names)
	}
}

func (z *zooKeeper) notified(x *exchange, t *tree, st *step) {
	trigger := st.Reply.Get("event_type").Meaning()
	isOfBrokers := st.Role == zookeeper.BrokerList || st.Role == zookeeper.Controller && trigger == zookeeper.NodeDeleted
	if isOfBrokers && x.time.Sub(t.stirred.time) >= settleTime {
		t.stirred = x.context
	}
	// Each watcher is told in turn, so the last may hear of it after the znode is back.
	isOld := z.holders[st.Path] != nil && z.holders[st.Path].connected && !z.holders[st.Path].isOverdue(x.time)
	if trigger == zookeeper.NodeDeleted && !isOld {
		z.missing(x, t, st)
	}
}

// missing follows a znode that proves not to be there.
func (z *zooKeeper) missing(x *exchange, t *tree, st *step) {
	switch {
	case st.Role == zookeeper.Controller && st.Op == zookeeper.Notification && t.election == nil:
		z.vanished(x.context, st.Path)
		t.controllerLost = x.time
	case st.Role == zookeeper.Registration && (t.live[st.Number] || st.Op == zookeeper.Notification):
		z.brokerVanished(x, t, st.Number)
	}
}

func (z *zooKeeper) deleted(x *exchange, t *tree, s *session, st *step) {
	switch st.Role {
	case zookeeper.Assignment:
		z.topics.forget(x, st.Topic, noID)
	case zookeeper.Deletion:
		delete(t.deleting, st.Topic)
	default:
		z.removed(x, t, st.Node, s)
	}
}

// removed follows an ephemeral znode that a session deleted, or took with it.
func (z *zooKeeper) removed(x *exchange, t *tree, node zookeeper.Node, s *session) {
	switch node.Role {
	case zookeeper.Controller:
		t.controllerLost = x.time
	case zookeeper.Registration:
		z.brokerGone(x, t, node.Number, s)
	case zookeeper.Member:
		z.memberGone(x, node, s)
	case zookeeper.Owner:
		z.ownerGone(x, node)
	}
}

// reasonOfEnd says why a session's znodes went. s may be nil.
func reasonOfEnd(s *session) string {
	switch {
	case s == nil:
		return ""
	case s.ended == event.StateExpired:
		return event.ReasonSessionExpired
	case s.ended == event.StateClosed:
		return "it closed its ZooKeeper session"
	}
	return ""
}
