package decode

import (
	"net/netip"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/zookeeper"
)

// This file is the selector between Kafka and ZooKeeper. ZooKeeper is tried
// first, because its requests read as Produce requests with an empty client id.
// Once a connection is Kafka's, none of this runs.

// proveZooKeeper looks at the next bytes of a connection that is being probed.
func (c *connection) proveZooKeeper(from Side, data []byte) zookeeper.Proof {
	p := c.probe
	at := zookeeper.Position{FromStart: c.info.FromStart && !p.hadGap, Dialer: from == Dialer}
	// The client's first bytes were not ZooKeeper's, so no answer to them is.
	answersStranger := at.FromStart && c.speaks[Dialer] != ""
	proof := p.detectors[from].Feed(data, at)
	switch {
	case proof == zookeeper.ByClient && !at.FromStart && isAlsoKafka(data) && !c.isZooKeeper(from.Other()):
	case proof == zookeeper.ByClient && c.mayBeClient(from), proof == zookeeper.ByServer && c.mayBeClient(from.Other()) && !answersStranger:
		return proof
	case proof == zookeeper.Quorum, proof == zookeeper.Election:
		// The servers' packets are so plain that pieces of a Kafka frame can add up to one.
		alone, _ := zookeeper.Prove(data, at)
		if at.FromStart || alone == proof {
			return proof
		}
	}
	return zookeeper.Unproven
}

// mayBeZooKeeper reports whether a connection's first bytes need a closer look
// before they are taken for Kafka's.
func (c *connection) mayBeZooKeeper(from Side, data []byte) bool {
	if !c.info.FromStart && (c.decoder.isBroker(c.info.Addrs[Dialer]) || c.decoder.isBroker(c.info.Addrs[Listener])) {
		return false
	}
	_, m := zookeeper.Prove(data, zookeeper.Position{FromStart: c.info.FromStart, Dialer: from == Dialer})
	if m != zookeeper.No || c.info.FromStart {
		return m != zookeeper.No
	}
	// A port that the user named may be ZooKeeper's, and a reply cannot show that.
	return c.isZooKeeper(Listener) || c.isZooKeeper(Dialer) || c.info.Expected && from == Listener && zookeeper.MatchReply(data) == zookeeper.Yes
}

// unlessZooKeeper has the last word on what matches as a Kafka request.
func (c *connection) unlessZooKeeper(from Side, at candidate) matchResult {
	switch connect := zookeeper.MatchConnect(at.bytes); {
	case connect == zookeeper.Yes:
		return no
	case connect == zookeeper.Maybe:
		return maybeIf(!at.final)
	case at.first:
		return yes
	}
	isRequest := zookeeper.MatchRequest(at.bytes) == zookeeper.Yes
	return yesIf(!isRequest || isAlsoKafka(at.bytes) && !c.isZooKeeper(from.Other()))
}

// isAlsoKafka is true for a frame that is a Kafka request to the last byte, such
// as a FindCoordinator without a client id, for a group whose name is a path.
func isAlsoKafka(b []byte) bool {
	if len(b) < smallestFrame || wire.Int32(b) < 0 || int(wire.Int32(b)) > len(b)-wire.PrefixSize {
		return false
	}
	frame := b[wire.PrefixSize : wire.PrefixSize+int(wire.Int32(b))]
	header, ok := wire.ParseRequestHeader(frame)
	if !ok || kmsg.Key(header.Key) == kmsg.Produce {
		return false
	}
	_, err := wire.RequestBody(frame, header.Size, header.Key, header.Version).Check()
	return err == nil
}

// isZooKeeper reports whether a side is likely to be a ZooKeeper server.
func (c *connection) isZooKeeper(side Side) bool {
	addr := c.info.Addrs[side]
	if addr.Port() == zookeeper.DefaultPort {
		return true
	}
	c.decoder.mu.RLock()
	defer c.decoder.mu.RUnlock()
	return c.decoder.zooKeepers[addr]
}

func (d *Decoder) rememberZooKeeper(addr netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.brokers, addr)
	if len(d.zooKeepers) < maxKnownBrokers {
		d.zooKeepers[addr] = true
	}
}

// recogniseZooKeeper hands the connection over, with whatever was held.
func (c *connection) recogniseZooKeeper(proof zookeeper.Proof, from Side) {
	if proof == zookeeper.Quorum || proof == zookeeper.Election {
		c.skipPeers(proof)
		return
	}
	client := from
	if proof == zookeeper.ByServer {
		client = from.Other()
	}
	c.identify(client)
	c.decoder.rememberZooKeeper(c.conn.Broker)
	c.speaks = [2]string{speaksZooKeeper, speaksZooKeeper}
	c.notify(Notice{Kind: ZooKeeperOpened, At: c.opened, ClientSpeaks: speaksZooKeeper})
	p := c.takeProbe()
	c.foreign = true
	c.zooKeeper = zookeeper.NewConn((*zooKeeperOutput)(c), c.info.FromStart)
	for _, side := range []Side{Dialer, Listener} {
		if p.dropped[side] > 0 {
			c.zooKeeper.Gap(side != client, p.dropped[side], stream.JoinedLate, c.opened)
		}
	}
	for _, held := range p.backlog {
		if held.data != nil {
			c.zooKeeper.Data(held.from != client, held.data, held.at)
		} else {
			c.zooKeeper.Gap(held.from != client, held.hole, held.cause, held.at)
		}
	}
}

// skipPeers names a connection between two of ZooKeeper's servers.
func (c *connection) skipPeers(proof zookeeper.Proof) {
	speaks := speaksQuorum
	if proof == zookeeper.Election {
		speaks = speaksElection
	}
	if c.info.FromStart {
		c.identify(Dialer)
	} else {
		c.identify(c.likelyClient())
	}
	c.markForeign()
	c.speaks = [2]string{speaks, speaks}
	c.notify(Notice{Kind: ZooKeeperOpened, At: c.opened, ClientSpeaks: speaks})
}

// zooKeeperOutput turns what is found in a ZooKeeper connection into notices.
type zooKeeperOutput connection

func (o *zooKeeperOutput) Pair(p zookeeper.Pair, at Mark) {
	x := &Exchange{Conn: o.conn, Outcome: Answered, APIKey: -1, APIVersion: -1, Request: frameOf(p.Request), Response: frameOf(p.Reply), Lossy: p.Lossy}
	switch {
	case p.Request.Size == 0:
		x.Outcome = RequestMissed
	case p.Reply.Size == 0:
		x.Outcome = Unanswered
	}
	(*connection)(o).notify(Notice{Kind: ZooKeeperExchange, At: at, Request: x, Opcode: int32(p.Op)})
}

func frameOf(f zookeeper.Frame) Frame {
	return Frame{At: f.At, Size: f.Size, Raw: f.Raw, Partial: f.Partial}
}

func (o *zooKeeperOutput) Gap(fromServer bool, cause Cause, size int64, detail string, at Mark) {
	(*connection)(o).notify(Notice{Kind: Gap, At: at, FromBroker: fromServer, Cause: cause, Bytes: size, Detail: detail})
}

func (o *zooKeeperOutput) Unframed(fromServer bool, detail string, at Mark) {
	(*connection)(o).notify(Notice{Kind: Unframed, At: at, FromBroker: fromServer, Detail: detail})
}

func (o *zooKeeperOutput) Charge(size int) (refusal string) { return o.decoder.charge(size) }

func (o *zooKeeperOutput) Release(size int) { o.decoder.release(size) }
