package proxy

import (
	"time"

	"kafkatap/decode/stream"
)

const (
	drainPoll = 20 * time.Millisecond
	// farewell is how long a client gets to read its last response and leave.
	// Closing over its unread bytes would send a reset, which can overtake it.
	farewell = time.Second
)

// drain lets each connection finish the requests that it has begun, and then
// ends it. It polls, so that forwarding need not look out for it.
func (p *Proxy) drain() {
	deadline := time.Now().Add(p.cfg.Grace)
	dismissed := map[*conn]bool{}
	for p.cfg.Grace > 0 {
		conns := p.openConns()
		busy := 0
		for _, c := range conns {
			if dismissed[c] {
				continue
			}
			c.pending.refuseNew()
			dismissed[c] = c.settled()
			if dismissed[c] {
				p.tasks.Go(c.dismiss)
			} else {
				busy++
			}
		}
		if len(conns) == 0 {
			return
		}
		if time.Now().After(deadline) {
			if busy > 0 {
				p.log.warnf("the grace period of %v is over: closing %d connections with requests under way", p.cfg.Grace, busy)
			}
			return
		}
		time.Sleep(drainPoll)
	}
}

// settled reports whether no request is under way.
func (c *conn) settled() bool {
	// The kernel takes megabytes from us, and would drop them with a reset if the
	// client sent anything after we had closed.
	return c.forwardedAll() && undelivered(c.sockets[stream.Dialer].tcp) == 0
}

func (c *conn) forwardedAll() bool {
	waiting, isKafka := c.pending.state()
	if isKafka {
		return waiting == 0 && !c.delivering.Load()
	}
	return !c.moved.Swap(false) && !c.owed.Load()
}

func (c *conn) dismiss() {
	c.ended(stream.End{How: stream.Abandoned})
	c.sockets[stream.Dialer].closeWrite()
	c.setDeadline(time.Now().Add(farewell))
}
