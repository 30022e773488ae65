// Package track turns exchanges into events. It remembers what the protocol
// says only once (topic ids, fetch sessions, leaders, groups) and reports
// facts. What they mean is for package diagnose.
//
// Each subject (connections, brokers, topics, groups, errors) is a small type
// with its own state, which is given the current exchange as an argument.
// handlers.go says which of them reads which API.
package track

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka/records"
)

// Options configure a Tracker.
type Options struct {
	// Tap names this instance in every event.
	Tap string
	// Bodies adds Request and Response to exchange events.
	Bodies bool
	// Frames adds RequestHex and ResponseHex to them, and Records adds an event
	// for each record. Both need the decoder's KeepRecords.
	Frames  bool
	Records *records.Reader
	// MaxPartitions bounds the topics and partitions remembered, together.
	MaxPartitions int
	// MaxGroups bounds the groups and members remembered, together.
	MaxGroups int
}

// Tracker follows one source. It is not safe for concurrent use.
type Tracker struct {
	options Options
	emitter emitter
	// now is the latest time seen, and swept when idle state was last dropped.
	now, swept time.Time

	resolver    *identity.Resolver
	names       *names
	connections *connections
	lookups     *lookups
	topics      *topics
	groups      *groups
	problems    *problems
	handlers    handlers
	zooKeeper   *zooKeeper

	// current is reused for every exchange.
	current exchange
}

// New returns a Tracker that sends its events to out.
func New(out event.Consumer, options Options) *Tracker {
	maxPartitions := cmp.Or(options.MaxPartitions, bounded.DefaultMaxPartitions)
	resolver := identity.NewResolver()
	topics := newTopics(maxPartitions)
	t := &Tracker{
		options:     options,
		emitter:     emitter{out: out},
		resolver:    resolver,
		names:       newNames(maxPartitions),
		connections: newConnections(resolver, options.Tap),
		lookups:     &lookups{resolver: resolver},
		topics:      topics,
		groups:      newGroups(cmp.Or(options.MaxGroups, bounded.DefaultMaxGroups)),
		problems:    &problems{topics: topics},
	}
	state := clusterState{brokers: newBrokers(), controllers: controllers{}, topics: topics}
	t.zooKeeper = newZooKeeper(t, state)
	t.handlers = newHandlers(state, t.groups, t.problems, t.zooKeeper)
	t.current = exchange{context: context{emitter: &t.emitter}, names: t.names, parser: new(decode.Parser)}
	return t
}

// Handler returns the functions that a decoder should call.
func (t *Tracker) Handler() decode.Handler {
	return decode.Handler{Exchange: t.Exchange, Notice: t.Notice}
}

// KnowTopic supplies a topic's name from outside the traffic.
func (t *Tracker) KnowTopic(id [16]byte, name string) {
	if l := t.names.label(id, t.now); l.name == "" {
		l.name = name
		l.pinned = true
	}
}

// KnowBroker supplies a broker's id from outside the traffic. addrs are what
// its advertised host resolves to, if that is known.
func (t *Tracker) KnowBroker(clusterID string, id int32, host string, port int32, addrs ...netip.Addr) {
	t.resolver.KnowBroker(clusterID, id, host, port, addrs)
}

// TopicName returns the name of a topic id, or "" if it is not known.
func (t *Tracker) TopicName(id [16]byte) string { return t.names.topicName(id) }

// Exchange tracks one exchange. Its own event goes out first, then those that
// any API can give, then those of its API.
func (t *Tracker) Exchange(decoded *decode.Exchange) { t.ExchangeWith(decoded, nil) }

// ExchangeWith is Exchange with the bodies that were read ahead, or nil.
func (t *Tracker) ExchangeWith(decoded *decode.Exchange, bodies *Bodies) {
	x := t.start(decoded)
	defer x.release()
	if bodies != nil && bodies.checked {
		x.Bodies = *bodies
	}
	x.conn.noteExchange(x)
	follow := t.describe(x)
	t.emitter.out.Event(&x.event)

	x.reportUndecoded()
	t.problems.report(x)
	x.reportThrottle()
	if follow != nil {
		follow(x)
	}
	if t.options.Records != nil {
		reportRecords(x, t.options.Records)
	}
}

// Waiting reports a request that has had no answer so far, given as an
// unanswered exchange. It changes nothing, since the exchange is still to come.
func (t *Tracker) Waiting(decoded *decode.Exchange) {
	x := t.start(decoded)
	defer x.release()
	x.session = x.session.Clone()
	x.call.Injected = x.conn.injected[x.CorrelationID]
	t.describe(x)
	x.event.Kind = event.RequestWaiting
	t.emitter.out.Event(&x.event)
}

func (t *Tracker) start(decoded *decode.Exchange) *exchange {
	x := &t.current
	x.start(decoded, t.connections.get(decoded.Conn))
	if x.time.After(t.now) {
		t.now = x.time
	}
	x.now = t.now
	x.affordBodies()
	return x
}

// describe builds an exchange's own event, and returns its handler's follow, if any.
func (t *Tracker) describe(x *exchange) (follow func(*exchange)) {
	h := t.handlers.of(x.APIKey)
	// Produce and Fetch are too frequent to be read twice.
	if key := x.key(); key != kmsg.Produce && key != kmsg.Fetch {
		x.checkBodies()
		x.describeSubject()
		// A broker refuses a version of ApiVersions from the future in a body that decodes.
		if !x.request.Exists() && key != kmsg.ApiVersions {
			h = handler{}
		}
	}
	if h.describe != nil {
		h.describe(x)
		x.conn.refreshContext(&x.context)
	}
	x.describeTransport()
	x.complete(&t.options)
	return h.follow
}

// Notice tracks anything from the decoder that is not an exchange.
func (t *Tracker) Notice(n *decode.Notice) {
	if n.Kind == decode.Ticked {
		t.tick(n.At.Time)
		return
	}
	if n.Kind == decode.Waiting && n.Request != nil {
		t.reportWaiting(n.Request)
		return
	}
	if t.zooKeeper.takes(n) {
		t.noteZooKeeper(n)
		return
	}
	var c *connection
	at := context{emitter: &t.emitter, time: n.At.Time, origin: event.Origin{Tap: t.options.Tap}}
	if n.Conn != nil {
		c = t.connections.get(n.Conn)
		at.origin = c.origin
	}
	at.origin.Packet = n.At.Packet
	at.origin.File = n.At.File
	switch n.Kind {
	case decode.Opened:
		t.zooKeeper.seesKafka = true
		t.connections.opened(&at, c)
	case decode.Closed:
		t.connections.closed(&at, c, n)
	case decode.HalfClosed:
		c.halfClosed(&at, n)
	case decode.Gap:
		if n.Cause == stream.NetworkLoss {
			reportNetworkLoss(&at, c, n)
		} else {
			reportGap(&at, n.Cause, n.Bytes, n.Detail)
		}
	case decode.OutOfOrder:
		reportViolation(&at, event.ViolationOutOfOrder, n)
	case decode.Abandoned:
		reportViolation(&at, event.ViolationAbandonedRequest, n)
	case decode.Turn:
		c.reportTurn(&at, n)
	case decode.Waiting:
		c.reportWaitingTurn(&at, n)
	case decode.Unframed:
		at.begin(event.Undecoded, event.Warn).Reason = n.Detail
		at.send()
	case decode.Token:
		c.saslToken(&at, n.FromBroker, n.Token)
	case decode.Noted:
		t.noted(&at, c, n)
	}
}

// noteZooKeeper keeps the time, and drops what was begun for a connection before
// it proved to be ZooKeeper's.
func (t *Tracker) noteZooKeeper(n *decode.Notice) {
	if n.At.Time.After(t.now) {
		t.now = n.At.Time
	}
	if n.Kind == decode.Closed {
		delete(t.connections.open, n.Conn)
	}
}

func (t *Tracker) noted(at *context, c *connection, n *decode.Notice) {
	note := &n.Note
	switch {
	case note.Lookup != nil:
		t.lookups.add(at, note.Lookup)
	case note.Loss != nil:
		reportGap(at, note.Loss.Cause, note.Loss.Bytes, note.Loss.Detail)
	case c == nil:
	case note.TLS != nil:
		c.reportTLS(at, note.TLS)
		t.connections.openEncrypted(at, c, n)
	case note.HandshakeFailure != nil:
		t.connections.reportHandshakeFailure(at, c, n)
	case note.Network != nil:
		t.connections.reportNetwork(at, c, n)
	case note.Fault != nil:
		c.reportFault(at, note.Fault)
	}
}

// End reports what was still waiting to settle, and ends the consumer.
func (t *Tracker) End() {
	t.lookups.settle(t.now, true)
	t.zooKeeper.review(t.now, true)
	t.groups.settle(t.now, true)
	t.emitter.out.End()
}

func (t *Tracker) tick(now time.Time) {
	const sweepInterval = 10 * time.Minute
	t.now = now
	t.lookups.settle(now, false)
	t.zooKeeper.review(now, false)
	t.groups.settle(now, false)
	if now.Sub(t.swept) >= sweepInterval {
		t.swept = now
		t.forget(now.Add(-idleExpiry))
	}
	t.emitter.out.Tick(now)
}
