package diagnose

import (
	"strings"
	"sync"
	"time"

	"kafkatap/decode/event"
)

// conn is one connection. It leads to all else that an exchange touches, so
// that one lookup is enough.
type conn struct {
	client   *client
	listener *listener
	cluster  *cluster
	// clientID and clusterID are those that client and cluster were found by.
	clientID, clusterID string
	// topic is the one that it used last.
	topic *topic

	// opened is 0 if the start was not seen.
	opened, seen instant
	// heldUntil is the end of the last long poll, and mutedUntil of a throttle.
	// Requests queue behind them, through no fault of the broker's.
	heldUntil, mutedUntil instant
	// waitingSince is when the oldest unanswered request was sent.
	waitingSince  instant
	waitingPacket uint64
	// answered is true after any answer, and working after one that is not
	// ApiVersions.
	answered, working bool
	failed, lossy     bool
	// explained is true if an event has said why the connection will end.
	explained bool

	askedMetadata instant
	commits       habit
	blocker       *blocker
}

type arrival struct {
	listener *listener
	at       instant
}

func (d *diagnoser) conn(e *event.Event) *conn {
	c := d.conns[e.Conn]
	if c == nil {
		c = d.addConn(e)
	}
	if c.client == nil || c.clientID != e.ClientID || c.clusterID != e.ClusterID {
		c.client = d.client(e)
		c.cluster = d.cluster(e)
		c.clientID = e.ClientID
		c.clusterID = e.ClusterID
		c.topic = nil
		c.blocker = nil
	}
	c.seen = d.at
	return c
}

// spareConns are reused, because short connections are most of the garbage.
var spareConns = sync.Pool{New: func() any { return new(conn) }}

func (d *diagnoser) addConn(e *event.Event) *conn {
	c := spareConns.Get().(*conn)
	*c = conn{listener: d.listener(e.Broker)}
	if d.room(len(d.conns), maxConns, "connections") {
		d.conns[e.Conn] = c
	}
	return c
}

func (d *diagnoser) connectionOpened(e *event.Event) {
	// The client has yet to give its id, so it is looked up later.
	earlier := d.conns[e.Conn]
	c := d.addConn(e)
	c.seen = d.at
	c.lossy = earlier != nil && earlier.lossy
	if !e.JoinedLate {
		c.opened = d.at
		d.dialSucceeded(e)
	}
}

func (d *diagnoser) firstAnswer(c *conn) {
	c.answered = true
	if c.opened != 0 {
		arrivals := &c.client.arrivals
		copy(arrivals[:], arrivals[1:])
		arrivals[len(arrivals)-1] = arrival{c.listener, d.at}
	}
}

// firstRequest learns from the first real answer whether a listener wants a login.
func (d *diagnoser) firstRequest(key int16, c *conn) {
	c.working = true
	if key != saslHandshake && key != saslAuthenticate && c.opened != 0 && !c.lossy {
		c.listener.needsNoSASL = true
	}
}

func (d *diagnoser) notAnswered(e *event.Event, c *conn) {
	switch e.Outcome {
	case "no_response_expected":
		c.working = true
		d.followSeeker(e, c)
		d.countBatch(e, c)
	case "request_missed":
		c.working = true
		c.heldUntil = d.at
		c.listener.answered = d.at
	case "unanswered":
		if c.waitingSince == 0 {
			c.waitingSince = d.at
			c.waitingPacket = e.Packet
		}
		d.followSeeker(e, c)
		if e.APIKey.Is(produce) && c.answered && !c.lossy {
			d.writeUnanswered(e, c)
		}
	}
}

func (d *diagnoser) negotiated(e *event.Event, c *conn) {
	l := c.listener
	if e.APIs != nil {
		l.apis = e.APIs
		major, _, _ := strings.Cut(e.BrokerRelease, ".")
		l.before4 = len(major) == 1 && major < "4"
	}
}

// highestVersion returns the newest version of an API that the listener offers.
func (l *listener) highestVersion(api string) (version int16, known bool) {
	for _, offer := range l.apis {
		if offer.Name == api && len(offer.Numbers) == 2 {
			return int16(offer.Numbers[1]), true
		}
	}
	return 0, false
}

func (d *diagnoser) connectionClosed(e *event.Event) {
	c := d.conn(e)
	delete(d.conns, e.Conn)
	defer spareConns.Put(c)
	c.lossy = c.lossy || e.Lossy
	waiting := e.Unanswered.Value > 0 && !c.lossy && !c.explained
	switch e.ClosedBy {
	case "client":
		c.client.left = d.at
		d.countVisit(e, c)
	case "broker":
		if waiting && (d.hungUpOnVersion(e, c) || d.hungUpForSASL(e, c)) {
			return
		}
		if c.working && !c.explained {
			d.dropped(e, c)
		}
	}
	if waiting {
		d.lostAfterIdling(e, c)
	}
}

// dropped notes what may prove to be the first sign of an outage.
func (d *diagnoser) dropped(e *event.Event, c *conn) {
	if l := c.listener; l.dropped == 0 || d.at-l.dropped > time.Minute {
		l.dropped = d.at
	}
	d.broker(c.cluster, e.BrokerID).dropped = d.at
}

// lost notes a gap, across which nothing's absence counts.
func (d *diagnoser) lost(e *event.Event) {
	if e.Conn != 0 {
		c := d.conn(e)
		c.lossy = true
		c.client.lostAt = d.now
	}
	if e.ClientID == "" {
		d.lostAt = d.now
	}
}

// sawAll reports whether none of a client's traffic was missed since a time.
func (d *diagnoser) sawAll(c *client, since instant) bool {
	return max(d.lostAt, c.lostAt) < since
}
