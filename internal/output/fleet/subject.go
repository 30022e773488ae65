package fleet

import (
	"cmp"
	"strconv"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/netaddr"
)

// subject is what two findings must share to be about the same thing. A finding
// also names whatever its tap happened to see first, and that is left out.
type subject struct {
	kind       event.FindingKind
	name, more string
}

// subjectOf leaves the cluster and the broker to sameCluster and sameBroker,
// since a tap may not know their ids.
func subjectOf(f *event.Event) subject {
	s := subject{kind: f.FindingKind}
	client := identity.ClientAt(f.Client, f.ClientID).Family().Name()
	topic := cmp.Or(f.Topic, f.TopicID)
	switch f.FindingKind {
	case event.FindingControllerFailover, event.FindingIdleDrop, event.FindingLeaderImbalance, event.FindingLeaderMove,
		event.FindingNoCoordinator, event.FindingOfflinePartition, event.FindingReplicationWait:
		// These are about the cluster as a whole.
	case event.FindingHotPartition, event.FindingLogTruncated, event.FindingTopicRecreated, event.FindingUnknownTopic:
		s.name = topic
	case event.FindingOpenTransaction:
		s.name = cmp.Or(topic, f.TransactionalID)
	case event.FindingRejectedWrite:
		s.name = topic
		s.more = f.Error
	case event.FindingCannotJoin, event.FindingConsumerStalled, event.FindingGroupEmpty, event.FindingLongRebalance,
		event.FindingMemberEvicted, event.FindingRebalanceStorm, event.FindingUnassignedPartitions:
		s.name = cmp.Or(f.Group, client)
	case event.FindingGrowingLag, event.FindingOffsetJump, event.FindingOffsetReset, event.FindingRepeatedOffset:
		s.name = cmp.Or(f.Group, client)
		s.more = topic
	case event.FindingProducerFenced, event.FindingTransactionTimeout:
		s.name = cmp.Or(f.TransactionalID, client)
	case event.FindingACLDenied, event.FindingAuthFailure:
		s.name = cmp.Or(f.Principal, client)
		s.more = f.Error
	case event.FindingZooKeeperClient, event.FindingZooKeeperContestedOwner:
		s.name = cmp.Or(f.Group, netaddr.Host(f.Client))
	case event.FindingZooKeeperSessionExpired:
		s.name = netaddr.Host(f.Client)
		s.more = f.Group
		if f.BrokerID.Known {
			s.more = strconv.Itoa(int(f.BrokerID.Value))
		}
	case event.FindingZooKeeperSlow:
		s.name = f.Server
	default:
		s.more = f.Error
		if !isAboutBroker(f) {
			s.name = client
		}
	}
	return s
}

func isAboutBroker(f *event.Event) bool {
	switch f.FindingKind {
	case event.FindingBrokerDown, event.FindingBrokerHangsUp, event.FindingBrokerUnresponsive, event.FindingDeadConnection,
		event.FindingLeaderMismatch, event.FindingMisrouted, event.FindingPacketLoss, event.FindingPathMTU,
		event.FindingResponsesOutOfOrder, event.FindingSlowBroker, event.FindingUnderReplicated,
		event.FindingUnreachableListener, event.FindingWrongCluster:
		return true
	case event.FindingUnexplained:
		return f.Broker != "" || f.BrokerID.Known
	}
	return false
}

// sameCluster takes a broker's or a ZooKeeper server's address as evidence when a tap lacks the id.
func sameCluster(a, b *event.Event) bool {
	switch {
	case a.ClusterID != "" && b.ClusterID != "":
		return a.ClusterID == b.ClusterID
	case a.Broker != "" && a.Broker == b.Broker, a.Server != "" && a.Server == b.Server:
		return true
	}
	return a.ClusterID == b.ClusterID && !isAboutBroker(a)
}

// sameBroker prefers ids, since taps may reach one broker by different listeners.
func sameBroker(a, b *event.Event) bool {
	if a.BrokerID.Known && b.BrokerID.Known {
		return a.BrokerID == b.BrokerID
	}
	return a.Broker != "" && a.Broker == b.Broker
}

// outages are the kinds that other taps may see only a part of, the graver first.
var outages = []event.FindingKind{event.FindingBrokerDown, event.FindingBrokerUnresponsive}

// isSignOfOutage is true for what a tap reports of a broker that is down when it
// saw too little to know, such as a tap that started after the crash.
func isSignOfOutage(f *event.Event) bool {
	switch f.FindingKind {
	case event.FindingBrokerHangsUp, event.FindingBrokerUnresponsive, event.FindingDeadConnection,
		event.FindingUnexplained, event.FindingUnreachableListener:
		return true
	}
	return false
}
