package decode

import (
	"net/netip"
	"sync"
	"time"

	"kafkatap/decode/stream"
)

// connection is the Stream of one TCP connection. It is probed until it proves
// to be Kafka and gets a session, or proves not to be.
type connection struct {
	decoder    *Decoder
	info       Info
	opened     Mark
	lastActive time.Time
	// silence is the pause before the latest bytes.
	silence time.Duration
	// speaks is what each Side's first bytes looked like.
	speaks         [2]string
	originalClient netip.AddrPort

	// conn and client are set once the roles are known.
	conn   *Conn
	client Side

	probe   *probe
	session *session
	foreign bool
	// spare is the session of the connection that last had this memory.
	spare *session
}

// connections are reused, because short ones are most of a capture's garbage.
var connections = sync.Pool{New: func() any { return new(connection) }}

func (c *connection) Data(from Side, data []byte, at Mark) {
	if len(data) == 0 {
		return
	}
	c.silence = at.Time.Sub(c.lastActive)
	c.lastActive = at.Time
	if c.speaks[from] == "" {
		c.speaks[from] = sniff(data)
	}
	switch {
	case c.session != nil:
		c.session.framer(from).data(data, at)
	case !c.foreign:
		c.probeData(from, data, at)
	}
}

func (c *connection) Gap(from Side, size int64, cause Cause, at Mark) {
	switch {
	case c.session != nil:
		c.session.framer(from).gap(size, cause, at)
	case !c.foreign:
		c.probeGap(from, size, cause, at)
	}
}

func (c *connection) Note(note Note, at Mark) {
	if tls := note.TLS; tls != nil {
		c.identify(tls.Client)
		if !tls.Decrypted {
			c.markForeign()
			c.speaks[tls.Client] = speaksTLS
			if tls.Answered {
				c.speaks[tls.Client.Other()] = speaksTLS
			}
		}
	}
	c.notify(Notice{Kind: Noted, At: at, Note: note})
}

func (c *connection) Close(end End, at Mark) {
	defer connections.Put(c)
	if c.probe != nil {
		c.probeEnd()
	}
	notice := Notice{Kind: Closed, At: at, End: end, Idle: at.Time.Sub(c.lastActive)}
	switch {
	case c.session != nil:
		c.session.finish(&notice)
	case c.info.FromStart:
		c.identify(Dialer)
	case c.conn == nil:
		return
	}
	notice.Idle = max(notice.Idle, 0)
	notice.FromBroker = end.How == stream.Closed && end.By != c.client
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
