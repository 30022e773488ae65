package decode

import (
	"net/netip"
	"sync"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/zookeeper"
)

// connection is the Stream of one TCP connection. It is probed until it proves
// to be Kafka and gets a session, or proves to be ZooKeeper or something else.
type connection struct {
	decoder    *Decoder
	info       Info
	opened     Mark
	lastActive time.Time
	// quietSince is the start of the pause before the latest bytes.
	quietSince time.Time
	// speaks is what each Side's first bytes looked like.
	speaks         [2]string
	originalClient netip.AddrPort

	// conn and client are set once the roles are known.
	conn   *Conn
	client Side

	// lateTLS waits until the decrypted bytes show which side is the client.
	lateTLS *Notice

	probe   *probe
	session *session
	tunnel  *tunnel
	// zooKeeper is set for a connection between one of its clients and a server.
	zooKeeper *zookeeper.Conn
	foreign   bool
	closed    bool
	// delivery is nil unless the source sees acknowledgements.
	delivery *stream.Delivery

	// mu keeps a Tick from the calls of a lockedConnection.
	mu sync.Mutex
	// watched is true while the connection is on the watchlist, at watchIndex.
	watched    bool
	watchIndex int
	// spare is the session of the connection that last had this memory.
	spare *session
}

// connections are reused, because short ones are most of a capture's garbage.
var connections = sync.Pool{New: func() any { return new(connection) }}

func (c *connection) Data(from Side, data []byte, at Mark) {
	if len(data) == 0 {
		return
	}
	c.quietSince = c.lastActive
	c.lastActive = at.Time
	if c.speaks[from] == "" {
		c.speaks[from] = sniff(data)
	}
	switch {
	case c.session != nil:
		c.session.framer(from).data(data, at)
	case c.zooKeeper != nil:
		c.zooKeeper.Data(from != c.client, data, at)
	case !c.foreign:
		c.probeData(from, data, at)
	}
}

func (c *connection) Gap(from Side, size int64, cause Cause, at Mark) {
	switch {
	case c.session != nil:
		c.session.framer(from).gap(size, cause, at)
	case c.zooKeeper != nil:
		c.zooKeeper.Gap(from != c.client, size, cause, at)
	case c.tunnel != nil:
		c.notify(Notice{Kind: Gap, At: at, FromBroker: from != c.client, Cause: cause, Bytes: size})
	case !c.foreign:
		c.probeGap(from, size, cause, at)
	}
}

func (c *connection) Note(note Note, at Mark) {
	from := c.client
	switch {
	case c.closed:
		return
	case note.Delivery != nil:
		c.noteDelivery(note.Delivery)
		return
	case note.Encrypted.Bytes > 0:
		if c.tunnel != nil {
			c.tunnel.data(note.Encrypted.From, note.Encrypted.Bytes, at)
		}
		return
	case note.HalfClosed != nil:
		c.halfClose(*note.HalfClosed, at)
		return
	case note.TLS != nil && note.TLS.JoinedLate && note.TLS.Decrypted && c.conn == nil:
		c.lateTLS = &Notice{Kind: Noted, At: at, Began: c.opened, Note: note}
		return
	case note.TLS != nil:
		c.noteTLS(note.TLS)
		from = c.client
	case note.Network != nil:
		if !c.concerns(note.Network) {
			return
		}
		from = note.Network.From
	case note.HandshakeFailure != nil:
		from = note.HandshakeFailure.From
	}
	c.notify(Notice{Kind: Noted, At: at, Began: c.opened, Note: note, FromBroker: from != c.client})
}

func (c *connection) noteTLS(tls *stream.TLS) {
	if tls.JoinedLate && !c.info.FromStart {
		c.identify(c.likelyClient())
	} else {
		c.identify(tls.Client)
	}
	if tls.Decrypted {
		return
	}
	c.markForeign()
	c.speaks[c.client] = speaksTLS
	if tls.Answered {
		c.speaks[c.client.Other()] = speaksTLS
	}
	if c.session == nil {
		c.tunnel = &tunnel{connection: c}
	}
}

// concerns reports whether trouble on this connection is worth passing on.
func (c *connection) concerns(trouble *stream.Network) bool {
	if trouble.Trouble == stream.SlowSegment {
		return c.session != nil && c.session.framer(trouble.From).midFrame()
	}
	if c.info.FromStart && !c.foreign {
		// It may yet prove to be Kafka or TLS, once the lost bytes arrive.
		c.identify(Dialer)
	}
	return c.conn != nil
}

func (c *connection) halfClose(end End, at Mark) {
	switch {
	case c.session != nil && end.By == c.client:
		notice := Notice{Kind: HalfClosed, At: at, Began: c.opened, End: end, Idle: at.Time.Sub(c.lastActive)}
		c.session.finishRequests(&notice)
		if notice.Unanswered > 0 {
			notice.Request = c.session.snapshot(&c.session.waiting[0].Exchange)
		}
		// Nobody waits any longer.
		c.unwatch()
		c.notifyEnd(notice)
	case c.tunnel != nil:
		// A late answer that cannot be read tells nothing.
		c.close(end, at)
		c.tunnel = nil
	case c.zooKeeper != nil:
		// This is all that shows when a frozen client's session expires.
		c.close(end, at)
	}
}

func (c *connection) Close(end End, at Mark) {
	c.close(end, at)
	connections.Put(c)
}

func (c *connection) close(end End, at Mark) {
	defer c.unwatch()
	if c.closed {
		return
	}
	c.closed = true
	if c.probe != nil {
		c.probeEnd()
	}
	notice := Notice{Kind: Closed, At: at, Began: c.opened, End: end, Idle: at.Time.Sub(c.lastActive)}
	switch {
	case c.session != nil:
		c.session.finish(&notice)
	case c.tunnel != nil:
		c.tunnel.finish(&notice)
	case c.zooKeeper != nil:
		notice.Lossy = c.unseen(c.client)
		c.zooKeeper.Close(c.unseen(c.client.Other()), at)
		c.zooKeeper = nil
	case c.info.FromStart:
		c.identify(Dialer)
	case c.conn == nil:
		return
	}
	c.notifyEnd(notice)
}

func (c *connection) notifyEnd(notice Notice) {
	notice.Idle = max(notice.Idle, 0)
	notice.FromBroker = notice.End.How == stream.Closed && notice.End.By != c.client
	notice.ClientSpeaks = c.speaks[c.client]
	notice.BrokerSpeaks = c.speaks[c.client.Other()]
	c.notify(notice)
}

// identify settles which side is the client, unless that is settled already.
func (c *connection) identify(client Side) {
	if c.conn != nil {
		return
	}
	c.client = client
	c.conn = &Conn{
		ID: c.decoder.lastConnID.Add(1), Client: c.info.Addrs[client], Broker: c.info.Addrs[client.Other()],
		OriginalClient: c.originalClient, Target: c.info.Target, FromStart: c.info.FromStart, Expected: c.info.Expected,
		PID: c.info.PID, Process: c.info.Process,
	}
	if c.lateTLS != nil {
		c.notify(*c.lateTLS)
	}
}

func (c *connection) notify(notice Notice) {
	notice.Conn = c.conn
	c.decoder.notify(notice)
}

// isBroker reports whether a side is known to be a broker, whatever it says.
func (c *connection) isBroker(side Side) bool {
	return c.info.Expected && side == Listener || c.decoder.isBroker(c.info.Addrs[side])
}
