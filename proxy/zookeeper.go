package proxy

import (
	"net"
	"slices"
	"strconv"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

// ZooKeeper names no addresses that a client would follow, so its traffic passes
// unchanged. It only has to be kept from what is done for Kafka.

// peek is wire.PeekRequest for a connection that may turn out to be ZooKeeper's.
func (r *requests) peek(head []byte) (wire.RequestStart, wire.Verdict) {
	if r.begun {
		return wire.PeekRequest(head)
	}
	switch max(zookeeper.MatchConnect(head), zookeeper.MatchCommand(head)) {
	case zookeeper.Maybe:
		return wire.RequestStart{}, wire.Short
	case zookeeper.Yes:
		r.isZooKeeper = true
		return wire.RequestStart{}, wire.Foreign
	}
	r.begun = true
	return wire.PeekRequest(head)
}

// forwardsZooKeeper is true if the servers are ZooKeeper's, which must not be
// asked for their brokers: by their port, or because one has answered a ZooKeeper client.
func (p *Proxy) forwardsZooKeeper() bool {
	hasOtherPort := func(address string) bool {
		_, port, _ := net.SplitHostPort(address)
		return port != strconv.Itoa(zookeeper.DefaultPort)
	}
	return p.sawZooKeeper.Load() || !slices.ContainsFunc(p.cfg.Bootstrap, hasOtherPort)
}
