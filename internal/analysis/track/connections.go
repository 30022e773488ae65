package track

import (
	"cmp"
	"net/netip"
	"sync"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
)

// connection is what is remembered of one connection.
type connection struct {
	*decode.Conn
	endpoint *endpoint
	// cluster and origin are as of the address book's edition.
	cluster *cluster
	origin  event.Origin
	edition int

	isKafka   bool
	encrypted bool
	// firstUnanswered is the oldest request since the last answer.
	firstUnanswered event.Call
	// injected holds the correlation ids that a fault is about to touch.
	injected map[int32]bool

	refused *handshake
	login   login
	session fetchSession
}

var spareConnections = sync.Pool{New: func() any { return new(connection) }}

func (t *Tracker) connection(conn *decode.Conn) *connection {
	c := t.connections[conn]
	if c == nil {
		c = spareConnections.Get().(*connection)
		c.session.reset()
		*c = connection{Conn: conn, edition: -1, session: fetchSession{topics: c.session.topics}}
		c.origin = event.Origin{Conn: conn.ID, Client: formatAddr(conn.Client), Broker: formatAddr(conn.Broker), Tap: t.options.Tap}
		t.connections[conn] = c
	}
	t.refresh(c)
	return c
}

func formatAddr(addr netip.AddrPort) string {
	if !addr.IsValid() {
		return ""
	}
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()).String()
}

// refresh catches up with what has been learnt about the connection's broker.
func (t *Tracker) refresh(c *connection) {
	if c.edition == t.edition {
		return
	}
	c.edition = t.edition
	byName := t.endpoints[c.Target]
	byAddr := t.endpoints[c.origin.Broker]
	c.endpoint = cmp.Or(byName, byAddr, c.endpoint)
	if byAddr != nil && !c.endpoint.id.Known && byAddr.id.Known {
		c.endpoint = byAddr
	}
	if c.endpoint == nil {
		c.endpoint = &endpoint{}
	}
	known, id := t.identify(c.endpoint, c.Broker.Addr().Unmap())
	c.cluster = cmp.Or(known, t.defaultCluster)
	c.origin.BrokerID = id
	if known != nil {
		c.origin.ClusterID = known.id
	}
}

// isBroker reports whether the connection's listener is known to be a broker.
func (c *connection) isBroker() bool { return c.Expected || c.endpoint.address != "" }

// Notice tracks anything from the decoder that is not an exchange.
func (t *Tracker) Notice(n *decode.Notice) {
	if n.Kind == decode.Ticked {
		t.tick(n.At.Time)
		return
	}
	var c *connection
	t.scene = scene{time: n.At.Time, origin: event.Origin{Tap: t.options.Tap}}
	if n.Conn != nil {
		c = t.connection(n.Conn)
		t.scene.origin = c.origin
	}
	t.scene.origin.Packet = n.At.Packet
	t.scene.origin.File = n.At.File
	switch n.Kind {
	case decode.Opened:
		t.opened(c)
	case decode.Closed:
		t.closed(c, n)
		delete(t.connections, n.Conn)
		spareConnections.Put(c)
	case decode.Gap:
		t.gap(n.Cause, n.Bytes, n.Detail)
	case decode.Unframed:
		t.begin(event.Undecoded, event.Warn).Reason = n.Detail
		t.send()
	case decode.Token:
		t.saslToken(c, n.FromBroker, n.Token)
	case decode.Noted:
		t.noted(c, n.Note)
	}
}

func (t *Tracker) opened(c *connection) {
	if c.endpoint.address == "" {
		c.endpoint = t.endpoint(cmp.Or(c.Target, c.origin.Broker))
	}
	c.isKafka = true
	c.endpoint.plaintext = c.endpoint.plaintext || !c.encrypted
	for _, e := range t.suspects[c.origin.Broker] {
		if !c.encrypted || e.Kind != event.ProtocolMismatch {
			e.ClusterID = cmp.Or(e.ClusterID, c.origin.ClusterID)
			e.BrokerID = cmp.Or(e.BrokerID, c.origin.BrokerID)
			t.out.Event(e)
		}
	}
	delete(t.suspects, c.origin.Broker)
	e := t.begin(event.ConnectionOpen, event.Debug)
	e.JoinedLate = !c.FromStart
	e.OriginalClient = formatAddr(c.OriginalClient)
	t.send()
}

func (t *Tracker) closed(c *connection, n *decode.Notice) {
	if n.End.How.Failed() {
		e := t.begin(event.ConnectionFailed, event.Warn)
		e.Reason = string(n.End.How)
		e.ErrorMessage = n.End.Detail
		e.Host = cmp.Or(c.Target, c.origin.Broker)
		if c.endpoint.host != "" && c.Target == "" {
			e.Host = joinHostPort(c.endpoint.host, int32(c.Broker.Port()))
		}
		t.sendIfBroker(c, c.isBroker())
		return
	}
	t.abandonHandshake(c)
	t.abandonLogin(c, n)
	mismatched := t.mismatch(c, n)
	if !c.isKafka {
		return
	}
	e := t.begin(event.ConnectionClose, event.Debug)
	e.Unanswered = event.Some(int64(n.Unanswered))
	e.IdleMillis = event.Millis(n.Idle)
	e.Lossy = n.Lossy
	if n.Unanswered > 0 {
		e.Call = c.firstUnanswered
	}
	if n.End.How == stream.Closed {
		e.ClosedBy = "client"
		e.Reset = event.Some(n.End.Reset)
	}
	if n.FromBroker {
		e.ClosedBy = "broker"
		if n.Unanswered > 0 && !n.Lossy && !mismatched {
			e.Level = event.Warn
		}
	}
	t.send()
}

func (t *Tracker) sendIfBroker(c *connection, isBroker bool) {
	if isBroker {
		t.send()
	} else {
		t.suspect(c.origin.Broker)
	}
}

func (t *Tracker) gap(cause stream.Cause, bytes int64, reason string) {
	level := event.Warn
	if cause == stream.JoinedLate || cause == decode.CutOff {
		level = event.Debug
	}
	e := t.begin(event.Gap, level)
	e.Cause = event.Cause(cause)
	e.Reason = reason
	if bytes > 0 {
		e.Bytes = event.Some(bytes)
	}
	t.send()
}

func (t *Tracker) noted(c *connection, note decode.Note) {
	switch {
	case note.Lookup != nil:
		t.lookup(note.Lookup)
	case note.Loss != nil:
		t.gap(note.Loss.Cause, note.Loss.Bytes, note.Loss.Detail)
	case c == nil:
	case note.TLS != nil:
		t.tls(c, note.TLS)
	case note.Fault != nil:
		if c.injected == nil {
			c.injected = map[int32]bool{}
		}
		c.injected[note.Fault.CorrelationID] = true
		e := t.begin(event.Fault, event.Info)
		e.Fault = event.FaultKind(note.Fault.Kind)
		e.Spec = note.Fault.Spec
		e.Reason = note.Fault.Detail
		e.CorrelationID = event.Some(note.Fault.CorrelationID)
		t.send()
	}
}
