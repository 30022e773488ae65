package track

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
	"kafkatap/internal/zookeeper"
)

// zooKeeper follows the connections to ZooKeeper. It reports each exchange, keeps
// the sessions, and passes what the znodes say about Kafka to the same state that
// Kafka's own traffic feeds, so that a change which both reveal is one event.
type zooKeeper struct {
	clusterState
	groups   *groups
	resolver *identity.Resolver
	options  *Options

	conns   map[*decode.Conn]*zooKeeperConn
	servers map[string]*server
	// sessions is in the order of their first sight, and byID has those with an id.
	sessions []*session
	byID     map[int64]*session
	// sessionLimit and nodeLimit count the sessions and their ephemeral znodes.
	sessionLimit, nodeLimit limit
	holders                 map[string]*session
	trees                   []*tree
	treesOverflowed         bool
	// requests are the admin events that Kafka's own traffic may yet replace.
	requests []*event.Event
	// seesKafka is true once a Kafka connection was decoded.
	seesKafka bool

	// current is reused for every exchange, and reviewed is the last review.
	current  exchange
	reviewed time.Time
}

type zooKeeperConn struct {
	*decode.Conn
	origin event.Origin
	server *server
	// session is nil until the first exchange, and for a four-letter word.
	session *session
	// lostAt is the last gap that may have hidden what the client sent.
	lostAt time.Time
}

// server is one of ZooKeeper's.
type server struct {
	address  string
	answered time.Time
	// inEnsemble is true if a zxid had an epoch, so that there are other servers.
	inEnsemble bool
	// isForPeers is true for a port that only other servers dial.
	isForPeers bool
}

const (
	maxSessions   = 1 << 14
	maxEphemerals = 1 << 17
	maxServers    = 1 << 10
)

func newZooKeeper(t *Tracker, state clusterState) *zooKeeper {
	return &zooKeeper{
		clusterState: state, groups: t.groups, resolver: t.resolver, options: &t.options,
		conns: map[*decode.Conn]*zooKeeperConn{}, byID: map[int64]*session{}, holders: map[string]*session{},
		sessionLimit: limit{max: maxSessions, what: "ZooKeeper sessions"},
		nodeLimit:    limit{max: maxEphemerals, what: "ephemeral znodes"},
		current:      exchange{context: context{emitter: &t.emitter}, names: t.names},
	}
}

// takes handles a notice if it is about ZooKeeper.
func (z *zooKeeper) takes(n *decode.Notice) bool {
	if n.Kind == decode.ZooKeeperOpened {
		z.open(n)
		return true
	}
	if len(z.servers) == 0 {
		return false
	}
	if n.Conn == nil {
		z.noteLoss(n)
		return false
	}
	c := z.conns[n.Conn]
	if c == nil {
		return z.takesStranger(n)
	}
	x := z.start(c, n.At)
	switch n.Kind {
	case decode.ZooKeeperExchange:
		z.exchange(c, n)
	case decode.Closed:
		delete(z.conns, n.Conn)
		z.disconnected(x, c, n)
	case decode.Gap:
		if !n.FromBroker && n.Cause != stream.JoinedLate && n.Cause != stream.NetworkLoss {
			c.lostAt = n.At.Time
		}
		reportGap(&x.context, n.Cause, n.Bytes, n.Detail)
	case decode.Unframed:
		x.begin(event.Undecoded, event.Warn).Reason = n.Detail
		x.send()
	}
	return true
}

// noteLoss keeps what the tap itself dropped from counting as a session's silence.
func (z *zooKeeper) noteLoss(n *decode.Notice) {
	if n.Note.Loss == nil || n.Note.Loss.Cause != stream.Overload {
		return
	}
	for _, c := range z.conns {
		c.lostAt = n.At.Time
	}
}

// takesStranger handles a connection to a known server in which nothing was decoded.
func (z *zooKeeper) takesStranger(n *decode.Notice) bool {
	s := z.servers[formatAddr(n.Conn.Broker)]
	if s == nil || n.Kind != decode.Closed && n.Note.Network == nil {
		return false
	}
	if n.Kind == decode.Closed && n.End.How.Failed() && !s.isForPeers {
		x := z.start(z.newConn(n.Conn), n.At)
		e := x.begin(event.ZooKeeperExchange, event.Warn)
		e.Op = zookeeper.Connect.String()
		e.Outcome = event.OutcomeUnanswered
		e.Reason = string(n.End.How)
		x.send()
	}
	return true
}

func (z *zooKeeper) newConn(conn *decode.Conn) *zooKeeperConn {
	address := formatAddr(conn.Broker)
	s := z.servers[address]
	if s == nil {
		s = &server{address: address}
		bounded.Put(&z.servers, maxServers, address, s)
	}
	return &zooKeeperConn{Conn: conn, server: s, origin: event.Origin{Conn: conn.ID, Client: formatAddr(conn.Client), Tap: z.options.Tap}}
}

func (z *zooKeeper) open(n *decode.Notice) {
	c := z.newConn(n.Conn)
	z.conns[n.Conn] = c
	x := z.start(c, n.At)
	e := x.begin(event.ZooKeeperConnection, event.Debug)
	e.ClientSpeaks = event.Speaks(n.ClientSpeaks)
	c.server.isForPeers = e.ClientSpeaks != event.SpeaksZooKeeper
	e.JoinedLate = !c.FromStart
	e.OriginalClient = formatAddr(c.OriginalClient)
	x.send()
}

// start points the current exchange at a place in a connection.
func (z *zooKeeper) start(c *zooKeeperConn, at decode.Mark) *exchange {
	x := &z.current
	x.Exchange = &decode.Exchange{Conn: c.Conn, Request: decode.Frame{At: at}}
	x.time = at.Time
	if at.Time.After(x.now) {
		x.now = at.Time
	}
	x.origin = c.origin
	x.origin.Packet = at.Packet
	x.origin.File = at.File
	x.zooKeeper = &event.ZooKeeper{Source: event.SourceZooKeeper, Server: c.server.address}
	c.session.name(x)
	return x
}

func (c *zooKeeperConn) host() netip.Addr {
	return cmp.Or(c.OriginalClient, c.Client).Addr().Unmap()
}

// exchange learns whose session it is, sends the exchange's own event, and then
// those of what it means.
func (z *zooKeeper) exchange(c *zooKeeperConn, n *decode.Notice) {
	frames := n.Request
	at := frames.Response.At
	if frames.Response.Size == 0 {
		at = frames.Request.At
	}
	x := z.start(c, at)
	x.Exchange = frames
	defer z.releaseGrant()
	parsed := affordParsing(x, zookeeper.Op(n.Opcode))
	if frames.Request.At.File == at.File {
		x.origin.RequestPacket = frames.Request.At.Packet
	}
	if parsed.Answered() {
		c.server.answered = x.time
		c.server.inEnsemble = c.server.inEnsemble || parsed.Zxid>>32 > 0
	}
	steps := locate(parsed.Steps())
	switch parsed.Op {
	case zookeeper.Command:
	case zookeeper.Connect:
		z.handshake(x, c, parsed)
	default:
		z.sessionOf(x, c).heard(x, c, parsed)
		z.identify(x, c.session, steps)
	}
	c.session.name(x)
	nameExchange(x.zooKeeper, parsed)

	mayAttach := z.affordAttaching(x)
	e := z.describe(x, parsed, steps)
	if mayAttach {
		z.attach(x, e, parsed)
	}
	if frames.Outcome == decode.Unanswered {
		e.DurationMillis = event.Millis(max(n.At.Time.Sub(at.Time), 0))
	}
	if c.session == nil || !z.placeInStory(e, c.session, mainStep(steps)) {
		c.session.sendOrHold(x, e, parsed.Op.IsWrite())
	}
	reportMalformed(x, parsed)

	if c.session != nil {
		z.follow(x, c.session, parsed, steps)
		z.followSession(x, c.session, parsed)
	}
}

// step is what an exchange does to one znode, with what that znode is to Kafka.
type step struct {
	zookeeper.Step
	zookeeper.Node
}

func locate(plain []zookeeper.Step) (steps []step) {
	for _, s := range plain {
		steps = append(steps, step{s, zookeeper.Locate(s.Path)})
	}
	return steps
}

// mainStep returns the step that says most: the one that failed, or else the first
// that is more than a check.
func mainStep(steps []step) *step {
	if len(steps) == 0 {
		return &step{}
	}
	i := slices.IndexFunc(steps, func(s step) bool { return s.Code != 0 })
	if i < 0 {
		i = slices.IndexFunc(steps, func(s step) bool { return s.Op != zookeeper.Check })
	}
	return &steps[max(i, 0)]
}

func nameExchange(named *event.ZooKeeper, parsed *zookeeper.Exchange) {
	named.Op = parsed.Name()
	if parsed.HasHeader() {
		named.Xid = event.Some(parsed.Xid)
	}
	if parsed.HasHeader() && parsed.Answered() {
		named.Zxid = event.Natural(parsed.Zxid)
	}
}

// describe begins the exchange's own event.
func (z *zooKeeper) describe(x *exchange, parsed *zookeeper.Exchange, steps []step) *event.Event {
	e := x.begin(event.ZooKeeperExchange, event.Debug)
	main := mainStep(steps)
	e.Path = main.Path
	e.Topic = main.Topic
	e.Group = main.Group
	if main.Topic != "" {
		e.Partition = event.Natural(main.Number)
	}
	if main.Role == zookeeper.Owner && main.Code == zookeeper.NodeExists {
		e.Reason = z.heldBy(main)
	}
	if parsed.Op == zookeeper.Multi || parsed.Op == zookeeper.MultiRead {
		for _, s := range steps {
			e.Parts = append(e.Parts, event.Part{Op: s.Op.String(), Path: s.Path, Error: s.Code.String()})
		}
	}
	if parsed.Code != 0 {
		e.Error = parsed.Code.String()
		e.ErrorCode = event.Some(int16(parsed.Code))
		e.Routine = parsed.Code.IsRoutine()
	}
	if parsed.Code != 0 && !e.Routine {
		e.Level = event.Warn
	}
	e.Watch = parsed.Request.Get("watch").Int != 0
	e.Trigger = parsed.Reply.Get("event_type").Meaning()
	if parsed.Op != zookeeper.Notification {
		e.Outcome = event.Outcome(x.Outcome)
	}
	e.Lossy = x.Lossy
	e.RequestBytes = int64(x.Request.Size)
	e.ResponseBytes = int64(x.Response.Size)
	if x.Outcome == decode.Answered {
		e.LatencyMillis = event.Millis(max(x.Response.At.Time.Sub(x.Request.At.Time), 0))
	}
	return e
}

func reportMalformed(x *exchange, parsed *zookeeper.Exchange) {
	err := cmp.Or(parsed.RequestErr, parsed.ReplyErr)
	if err == nil {
		return
	}
	side := "request"
	if parsed.RequestErr == nil {
		side = "reply"
	}
	e := x.begin(event.Undecoded, event.Warn)
	e.Reason = "the " + side + " is malformed: " + err.Error()
	e.Field = err.Field
	e.FrameOffset = event.Some(int64(err.Offset))
	x.send()
}

// review lets time decide, or with all the end.
func (z *zooKeeper) review(now time.Time, all bool) {
	const interval = 250 * time.Millisecond
	if len(z.servers) == 0 || !all && now.Sub(z.reviewed).Abs() < interval {
		return
	}
	z.reviewed = now
	z.reviewSessions(now, all)
	for _, t := range z.trees {
		if t.election != nil && (all || now.Sub(t.election.at.time) >= settleTime) {
			t.reportElection()
		}
		if len(t.watches) > 0 && (all || now.Sub(t.watches[0].Time) >= settleTime) {
			z.releaseWatches(t, event.Debug)
		}
	}
	z.releaseRequests(now, all)
}
