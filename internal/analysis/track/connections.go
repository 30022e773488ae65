package track

import (
	"cmp"
	"net/netip"
	"sync"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka/fetchsession"
)

// connections follows each connection from its opening to its end.
type connections struct {
	resolver *identity.Resolver
	tap      string
	open     map[*decode.Conn]*connection
	// held has the events that count only if their address proves to be a broker's.
	held map[string][]*event.Event
	// kafkaPorts holds each client's address, with the ports at which it has found Kafka.
	kafkaPorts map[netip.AddrPort]bool
	// brokerAddresses lets the connections to a broker share one string.
	brokerAddresses map[netip.AddrPort]string
}

// connection is what is remembered of one connection.
type connection struct {
	*decode.Conn
	peer identity.Peer
	// origin is as of the last refresh.
	origin event.Origin

	isKafka       bool
	encrypted     bool
	closeReported bool
	// These describe TLS. An opaque connection may be Kafka, and is not decrypted.
	mayBeKafka, otherService, opaque bool
	// firstUnanswered is the oldest request since the last answer.
	firstUnanswered event.Call
	// injected holds the correlation ids that a fault is about to touch.
	injected map[int32]bool

	refused *handshake
	login   login
	session fetchsession.Session
	// redirects holds the follower that each partition was last sent to.
	redirects map[partitionKey]int32
}

var spareConnections = sync.Pool{New: func() any { return new(connection) }}

func newConnections(resolver *identity.Resolver, tap string) *connections {
	return &connections{resolver: resolver, tap: tap, open: map[*decode.Conn]*connection{}}
}

func (cs *connections) get(conn *decode.Conn) *connection {
	c := cs.open[conn]
	if c == nil {
		c = spareConnections.Get().(*connection)
		c.session.Reset()
		*c = connection{Conn: conn, session: c.session}
		c.origin = event.Origin{Conn: conn.ID, Client: formatAddr(conn.Client), Broker: cs.brokerAddress(conn.Broker), Tap: cs.tap}
		c.origin.PID = int64(conn.PID)
		c.origin.Process = conn.Process
		c.peer = cs.resolver.Peer(conn.Target, c.origin.Broker, conn.Broker)
		cs.open[conn] = c
	}
	c.refresh()
	return c
}

func (cs *connections) brokerAddress(addr netip.AddrPort) string {
	address, known := cs.brokerAddresses[addr]
	if !known {
		address = formatAddr(addr)
		bounded.Put(&cs.brokerAddresses, identity.MaxEndpoints, addr, address)
	}
	return address
}

func formatAddr(addr netip.AddrPort) string {
	if !addr.IsValid() {
		return ""
	}
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()).String()
}

// refresh catches up with what has been learnt about the connection's broker.
func (c *connection) refresh() {
	c.peer.Refresh()
	c.origin.ClusterID = c.peer.ClusterID
	c.origin.BrokerID = c.peer.BrokerID
}

// refreshContext is refresh for an event that is under way.
func (c *connection) refreshContext(at *context) {
	c.refresh()
	at.origin.ClusterID = c.origin.ClusterID
	at.origin.BrokerID = c.origin.BrokerID
}

// isBroker reports whether the connection's listener is known to be a broker.
func (c *connection) isBroker() bool { return c.Expected || c.peer.IsBroker() }

// noteExchange follows what any exchange says of its connection.
func (c *connection) noteExchange(x *exchange) {
	if len(c.injected) > 0 {
		x.call.Injected = c.injected[x.CorrelationID]
		delete(c.injected, x.CorrelationID)
	}
	switch {
	case x.Outcome == decode.Answered:
		c.firstUnanswered.API = ""
		c.inferLogin(x)
	case x.Outcome == decode.Unanswered && c.firstUnanswered.API == "":
		c.firstUnanswered = x.call
	}
}

func (cs *connections) opened(at *context, c *connection) {
	c.peer.Confirm()
	c.isKafka = true
	cs.notePort(c)
	if !c.encrypted {
		c.peer.Listener.Plaintext = true
	}
	for _, e := range cs.held[c.origin.Broker] {
		// What was held about the other kind of listener is disproved now.
		disproved := c.encrypted && e.Kind == event.ProtocolMismatch || !c.encrypted && e.Encrypted
		if !disproved {
			e.ClusterID = cmp.Or(e.ClusterID, c.origin.ClusterID)
			e.BrokerID = cmp.Or(e.BrokerID, c.origin.BrokerID)
			at.emitter.out.Event(e)
		}
	}
	delete(cs.held, c.origin.Broker)
	e := at.begin(event.ConnectionOpen, event.Debug)
	e.JoinedLate = !c.FromStart
	e.Encrypted = c.opaque
	e.OriginalClient = formatAddr(c.OriginalClient)
	at.send()
}

func (cs *connections) closed(at *context, c *connection, n *decode.Notice) {
	if n.End.How.Failed() {
		cs.reportFailure(at, c, n)
	} else {
		cs.reportClose(at, c, n)
	}
	delete(cs.open, c.Conn)
	spareConnections.Put(c)
}

func (cs *connections) reportFailure(at *context, c *connection, n *decode.Notice) {
	e := c.beginFailure(at, n.End.How, n.End.Detail)
	if n.End.How == stream.TimedOut {
		e.First = n.Began.Time
	}
	cs.sendIfBroker(at, e, c.isBroker() || cs.kafkaPorts[c.portKey()])
}

// notePort lets a failed dial count before any Metadata is seen: a cluster's
// brokers mostly share a port. The well-known ports are other services' too.
func (cs *connections) notePort(c *connection) {
	const maxPorts, firstUserPort = 1 << 12, 1024
	if !c.Expected && !c.FromStart && c.Broker.Port() >= firstUserPort {
		bounded.Put(&cs.kafkaPorts, maxPorts, c.portKey(), true)
	}
}

func (c *connection) portKey() netip.AddrPort {
	return netip.AddrPortFrom(c.Client.Addr(), c.Broker.Port())
}

func (c *connection) beginFailure(at *context, how stream.Ending, detail string) *event.Event {
	e := at.begin(event.ConnectionFailed, event.Warn)
	e.Reason = string(how)
	e.ErrorMessage = detail
	e.Host = c.peer.Dialled()
	return e
}

func (cs *connections) reportClose(at *context, c *connection, n *decode.Notice) {
	c.abandonHandshake()
	c.abandonLogin(at, n)
	mismatched := cs.reportMismatch(at, c, n)
	if c.isKafka && !c.closeReported {
		c.sendClose(at, n, mismatched)
	}
}

// halfClosed reports the close at once, though the broker may still answer.
func (c *connection) halfClosed(at *context, n *decode.Notice) {
	if n.Request != nil && c.firstUnanswered.API == "" {
		c.firstUnanswered = callOf(n.Request)
		at.origin.ClientID = n.Request.ClientID
	}
	c.sendClose(at, n, false)
	c.closeReported = true
}

func (c *connection) sendClose(at *context, n *decode.Notice, mismatched bool) {
	e := at.begin(event.ConnectionClose, event.Debug)
	e.Unanswered = event.Some(int64(n.Unanswered))
	e.IdleMillis = event.Millis(n.Idle)
	e.Lossy = n.Lossy
	e.Encrypted = c.opaque
	e.RequestBytes = n.RequestBytes
	e.ResponseBytes = n.ResponseBytes
	if n.Unanswered > 0 {
		e.Call = c.firstUnanswered
	}
	if n.End.How == stream.Closed {
		e.ClosedBy = event.PartyClient
		e.Reset = event.Some(n.End.Reset)
	}
	if n.FromBroker {
		e.ClosedBy = event.PartyBroker
		if n.Unanswered > 0 && !n.Lossy && !mismatched {
			e.Level = event.Warn
		}
	}
	at.send()
}

// sendIfBroker sends the event that was begun, or else holds it until its
// address proves to be a broker's.
func (cs *connections) sendIfBroker(at *context, e *event.Event, isBroker bool) {
	const maxAddresses, maxEach = 256, 8
	if isBroker {
		at.send()
	} else if held := cs.held[e.Broker]; len(held) < maxEach {
		bounded.Put(&cs.held, maxAddresses, e.Broker, append(held, e.Clone()))
	}
}

func (c *connection) reportFault(at *context, fault *stream.Fault) {
	if c.injected == nil {
		c.injected = map[int32]bool{}
	}
	c.injected[fault.CorrelationID] = true
	e := at.begin(event.Fault, event.Info)
	e.Fault = event.FaultKind(fault.Kind)
	e.Spec = fault.Spec
	e.Reason = fault.Detail
	e.CorrelationID = event.Some(fault.CorrelationID)
	at.send()
}
