package decode

import "time"

// turnWait is the broker's silence after which its answer counts as whole.
const turnWait = 200 * time.Millisecond

// tunnel follows a TLS connection that is not decrypted. A turn is what the
// client sends, and then what the broker sends until the client speaks again.
type tunnel struct {
	*connection
	// sent counts each Side's bytes in all.
	sent [2]int64
	turn turn
}

type turn struct {
	requestBytes, responseBytes int64
	// first and asked are the client's first and last bytes, and last the broker's.
	first, asked, last Mark
	latency            time.Duration
	// idle is the silence before the turn.
	idle      time.Duration
	announced bool
}

func (t *turn) waiting() bool { return t.requestBytes > 0 && t.responseBytes == 0 }

func (t *tunnel) data(from Side, size int64, at Mark) {
	t.sent[from] += size
	quietSince := t.lastActive
	t.lastActive = at.Time
	switch {
	case from == t.client:
		if t.turn.responseBytes > 0 {
			t.endTurn()
		}
		if t.turn.requestBytes == 0 {
			t.turn.first = at
			t.turn.idle = at.Time.Sub(quietSince)
		}
		t.turn.requestBytes += size
		t.turn.asked = at
	case t.sent[t.client] == 0:
		// A session ticket, or the answer to what was sent before the capture.
		return
	default:
		if t.turn.waiting() {
			t.turn.latency = max(at.Time.Sub(t.turn.asked.Time), 0)
		}
		t.turn.responseBytes += size
		t.turn.last = at
	}
	t.watch()
}

func (t *tunnel) endTurn() {
	t.notify(Notice{Kind: Turn, At: t.turn.last, RequestBytes: t.turn.requestBytes, ResponseBytes: t.turn.responseBytes, Latency: t.turn.latency})
	t.turn = turn{}
}

// review reports a turn that is over or overdue, and says whether one may become so.
func (t *tunnel) review(now time.Time) (pending bool) {
	switch {
	case t.turn.responseBytes > 0:
		if now.Sub(t.turn.last.Time) < turnWait {
			return true
		}
		t.endTurn()
	case t.turn.waiting() && !t.turn.announced:
		if now.Sub(t.turn.first.Time) < answerWait {
			return true
		}
		t.turn.announced = true
		notice := Notice{Kind: Waiting, At: t.turn.first, RequestBytes: t.turn.requestBytes, Lossy: t.answerMayBeMissing()}
		notice.Delivered, notice.Undelivered = t.delivered(t.turn.asked.Time)
		t.notify(notice)
	}
	return false
}

func (t *tunnel) answerMayBeMissing() bool { return t.unseen(t.client.Other()) }

// finish reports the last turn, and adds what it knows to the closing notice.
func (t *tunnel) finish(closed *Notice) {
	closed.RequestBytes = t.sent[t.client]
	closed.ResponseBytes = t.sent[t.client.Other()]
	if t.turn.waiting() {
		closed.Unanswered = 1
		closed.Idle = t.turn.idle
		closed.Lossy = t.answerMayBeMissing()
	} else if t.turn.responseBytes > 0 {
		t.endTurn()
	}
}

// likelyClient guesses the client of a connection whose content cannot tell.
func (c *connection) likelyClient() Side {
	dialer := c.info.Addrs[Dialer].Port()
	listener := c.info.Addrs[Listener].Port()
	switch {
	case c.isBroker(Listener):
		return Dialer
	case c.isBroker(Dialer):
		return Listener
	case isUsualPort(listener) && !isUsualPort(dialer):
		return Dialer
	case isUsualPort(dialer) && !isUsualPort(listener), dialer < listener:
		return Listener
	}
	return Dialer
}

// isUsualPort is true for 9090 to 9099, and for the likes of 19092 and 29093.
func isUsualPort(port uint16) bool { return port%10000/10 == 909 }
