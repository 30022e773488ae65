package state

import (
	"slices"
	"time"

	"kafkatap/decode/event"
)

// LargeSegment is less than a full TCP segment on any usual network, and more
// than every path carries.
const LargeSegment = 1200

// Path is the way from one client host to one broker.
type Path struct {
	// Answered is the last answer on any connection, and Reached the opening of
	// the last new connection that got one.
	Answered, Reached Instant
	// SmallLost is the last time that a small segment did not get through.
	SmallLost Instant
	// LargePassed is the last exchange that took full segments.
	LargePassed Instant
}

// Stall is a long wait on one connection, and what went on beside it. That
// tells a broker that is silent from a connection that is dead.
type Stall struct {
	Request Request
	// Due is when the answer should have come. Last is the end of the wait, or the
	// latest time at which it went on.
	Due, Last Instant
	// Over is true once it has ended, and Answered if an answer ended it.
	Over, Answered bool
	// Replicated is true if the request may have waited for other brokers.
	Replicated bool

	// These are the first answers that others got meanwhile.
	brokerAnswered, pathAnswered Instant
}

// BrokerAnswered reports whether the broker served other connections during the wait.
func (w *Stall) BrokerAnswered() bool { return w.outlasted(w.brokerAnswered) }

// PathAnswered reports whether it served another connection from the same host.
func (w *Stall) PathAnswered() bool { return w.outlasted(w.pathAnswered) }

// outlasted allows for a broker that wakes, and answers its connections one by one.
func (w *Stall) outlasted(answer Instant) bool {
	const waking = 2 * time.Second
	return answer != 0 && w.Last-answer >= waking
}

func (s *State) path(c *Conn) *Path {
	host := c.Client.Machine
	if host.paths == nil {
		host.paths = map[*Broker]*Path{}
	}
	p, _ := entry(s, host.paths, c.Broker, Fixed(maxBrokers), "brokers of one client host")
	return p
}

func (s *State) beginStall(e *event.Event, c *Conn) {
	if c.Lossy || c.Stall != nil && !c.Stall.Over || !s.Room(len(s.stalled), s.Limits.Clients.Times(connsPerClient), "connections that wait") {
		return
	}
	due := c.Started + Millis(e.MaxWaitMillis)
	c.Stall = &Stall{Request: c.Waiting, Due: due, Last: s.Now, Replicated: s.waitsForOthers(e, c)}
	s.stalled = append(s.stalled, stalledConn{c, c.Stall})
}

type stalledConn struct {
	conn  *Conn
	stall *Stall
}

func (w *Stall) end(at Instant, answered bool) {
	if w != nil && !w.Over {
		w.Over = true
		w.Answered = answered
		w.Last = at
	}
}

func (s *State) reviewStalls() {
	s.stalled = slices.DeleteFunc(s.stalled, func(entry stalledConn) bool {
		c := entry.conn
		w := entry.stall
		if w.Over {
			return true
		}
		w.Last = s.Now
		// Answers that were on their way when the wait began do not count.
		settled := w.Due + time.Second/2
		if w.brokerAnswered == 0 && c.Broker.Answered > settled {
			w.brokerAnswered = c.Broker.Answered
		}
		if w.pathAnswered == 0 && c.Path.Answered > settled {
			w.pathAnswered = c.Path.Answered
		}
		return false
	})
}
