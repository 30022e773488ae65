package decode

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
)

// answerWait is how long a request may wait, beyond what it allows the broker,
// before it is reported.
const answerWait = time.Second

// watchlist is the connections on which a request may be waiting. One joins
// with a request, and leaves at a Tick that finds none, so a busy connection
// touches the list once a Tick at most.
type watchlist struct {
	mu    sync.Mutex
	conns []*connection
}

func (c *connection) watch() {
	if !c.watched {
		c.decoder.watchlist.add(c)
	}
}

func (c *connection) unwatch() {
	if c.watched {
		c.decoder.watchlist.remove(c)
	}
}

func (l *watchlist) add(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.watched = true
	c.watchIndex = len(l.conns)
	l.conns = append(l.conns, c)
}

func (l *watchlist) remove(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.conns) - 1
	l.conns[c.watchIndex] = l.conns[last]
	l.conns[c.watchIndex].watchIndex = c.watchIndex
	l.conns[last] = nil
	l.conns = l.conns[:last]
	c.watched = false
}

// lockBefore locks the last connection before an index that is not being fed,
// and returns it with its own index. It returns nil if there is none.
func (l *watchlist) lockBefore(index int) (*connection, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := min(index, len(l.conns)) - 1; i >= 0; i-- {
		if c := l.conns[i]; c.mu.TryLock() {
			return c, i
		}
	}
	return nil, 0
}

// reviewWatched holds one connection at a time, and never the list with it.
func (d *Decoder) reviewWatched(now time.Time) {
	c, i := d.watchlist.lockBefore(math.MaxInt)
	for c != nil {
		c.review(now)
		c, i = d.watchlist.lockBefore(i)
	}
}

// review takes a connection that is locked, and unlocks it.
func (c *connection) review(now time.Time) {
	defer c.mu.Unlock()
	var pending bool
	if c.session != nil {
		pending = c.session.announceWaiting(now)
	} else {
		pending = c.tunnel.review(now)
	}
	if !pending {
		c.unwatch()
	}
}

// announceWaiting reports the requests that are overdue, and says whether any
// may become so. A broker serves them in turn, so none is due before the last.
func (s *session) announceWaiting(now time.Time) (pending bool) {
	for _, w := range s.waiting {
		if w.announced {
			continue
		}
		if !s.overdue(&w.Exchange, now) {
			return true
		}
		w.announced = true
		s.announce(&w.Exchange)
	}
	f := &s.requests
	if f.announced || f.current == nil && f.oversized == nil {
		return false
	}
	if now.Sub(f.began.Time) < answerWait {
		return true
	}
	if x, ok := f.unfinishedRequest(); ok {
		f.announced = true
		s.announce(&x)
	}
	return !f.announced
}

func (s *session) announce(x *Exchange) {
	request := s.snapshot(x)
	s.notify(Notice{Kind: Waiting, At: x.Request.At, Request: request})
}

func (s *session) overdue(x *Exchange, now time.Time) bool {
	waited := min(now.Sub(x.Request.At.Time), now.Sub(s.polledUntil))
	return waited >= answerWait && waited >= answerWait+maxWait(x)
}

func isLongPoll(key int16) bool {
	return kmsg.Key(key) == kmsg.Fetch || kmsg.Key(key) == kmsg.ShareFetch
}

// maxWait returns how long a request lets the broker wait for records.
func maxWait(x *Exchange) time.Duration {
	if !isLongPoll(x.APIKey) {
		return 0
	}
	// The field is among the first, so a request that was cut short may have it.
	body := wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion)
	if body.Layout == nil {
		return 0
	}
	return time.Duration(max(body.Root().Get("max_wait_millis").Int(), 0)) * time.Millisecond
}

// snapshot returns a copy of a request as it would be reported if it stayed unanswered.
func (s *session) snapshot(x *Exchange) *Exchange {
	copied := *x
	// What a large frame has so far is never written again.
	if len(x.Request.Raw) <= wire.OwnedAbove || x.Request.Skimmed {
		copied.Request.Raw = slices.Clone(x.Request.Raw)
	}
	copied.Outcome = Unanswered
	s.explainSilence(&copied)
	return &copied
}

// explainSilence adds what the source knows about a request without an answer.
func (s *session) explainSilence(x *Exchange) {
	x.Lossy = s.lossy || s.unseen(s.client.Other())
	if !x.Unfinished {
		x.Delivered, x.Undelivered = s.delivered(x.Request.At.Time)
		return
	}
	// Of half a request, what counts is whether the part that was sent arrived.
	x.Delivered, x.Undelivered = s.delivered(s.requests.latest.Time)
}

// noteDelivery has requests announced again when a retransmission shows that their
// answers were not just missed. A capture that begins in an outage has no other sign.
func (c *connection) noteDelivery(delivery *stream.Delivery) {
	wasUnseen := c.unseen(c.client.Other())
	c.delivery = delivery
	s := c.session
	if s == nil || s.answered || !wasUnseen || c.unseen(c.client.Other()) || !delivery.Lost[c.client] {
		return
	}
	// If an earlier request got through, the capture holds only the client's side.
	if len(s.waiting) > 0 && s.waiting[0].Request.At.Time.Before(delivery.UnackedSince[c.client]) {
		return
	}
	s.requests.announced = false
	for _, w := range s.waiting {
		w.announced = false
	}
	c.watch()
}

func (c *connection) unseen(from Side) bool { return c.delivery != nil && c.delivery.Unseen[from] }

// delivered says whether the broker's host has what the client sent at some
// time, or is known not to have it.
func (c *connection) delivered(sent time.Time) (delivered, undelivered bool) {
	if c.delivery == nil {
		return false, false
	}
	since := c.delivery.UnackedSince[c.client]
	if since.IsZero() || sent.Before(since) {
		return true, false
	}
	return false, c.delivery.Lost[c.client]
}

// lockedConnection is a connection whose source may tick from another goroutine.
type lockedConnection connection

func (l *lockedConnection) Data(from Side, data []byte, at Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	(*connection)(l).Data(from, data, at)
}

func (l *lockedConnection) Gap(from Side, size int64, cause Cause, at Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	(*connection)(l).Gap(from, size, cause, at)
}

func (l *lockedConnection) Note(note Note, at Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	(*connection)(l).Note(note, at)
}

func (l *lockedConnection) Close(end End, at Mark) {
	c := (*connection)(l)
	defer connections.Put(c)
	l.mu.Lock()
	defer l.mu.Unlock()
	c.close(end, at)
}
