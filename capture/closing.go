package capture

import "time"

const (
	// closeWait is how long a connection lasts without progress, once either
	// side has sent a FIN or a reset.
	closeWait = time.Second
	// A FIN within halfCloseWait of the start of a request only says that no
	// more will follow. A client that has stopped waiting closes much later.
	halfCloseWait = 200 * time.Millisecond
)

// closing describes the first FIN or reset that was seen, which may still lie
// behind a hole.
type closing struct {
	closeSeen bool
	closer    Side
	// askerClosed is true if the closer is the side that asks, and stillReads
	// if it seems to wait for the answer.
	askerClosed, stillReads bool
	// halfClosed is true once the Stream has been told so.
	halfClosed bool
	// progress is the sum of both positions, which last changed at progressAt.
	progress   uint32
	progressAt time.Duration
}

// followClose takes a segment of a connection that is waiting or ending.
func (e *engine) followClose(c *conn, from Side, s *segment) {
	progress := c.halves[Dialer].next + c.halves[Listener].next
	switch {
	case c.closeSeen:
		if progress != c.progress {
			c.progress = progress
			c.progressAt = e.clock
		}
	case s.flags&(flagFIN|flagRST) != 0:
		spokeLast := c.speaker == from
		asks := spokeLast
		if c.fromStart || len(e.opts.Ports) > 0 {
			asks = from == Dialer
		}
		c.closing = closing{
			closeSeen:   true,
			closer:      from,
			askerClosed: asks,
			stillReads:  asks && spokeLast && s.flags&flagRST == 0 && e.clock-c.turnStart <= halfCloseWait,
			progress:    progress,
			progressAt:  e.clock,
		}
	}
}

// reviewClose ends a connection that makes no progress after its first FIN or
// reset, and says whether that is yet to come. If an answer can still arrive,
// the Stream stays open for it and is told of the end by a note.
func (e *engine) reviewClose(c *conn) (pending bool) {
	closer := &c.halves[c.closer]
	finAcked := closer.finished && closer.placed && closer.acked == closer.next
	mayBeAnswered := c.ending && !c.stalled() && c.askerClosed && (c.stillReads || finAcked)
	switch {
	case !c.stalled() && e.clock-c.progressAt < closeWait:
		return true
	case !mayBeAnswered:
		e.abandon(c)
	case !c.halfClosed:
		c.halfClosed = true
		e.reportDelivery(c, e.latest)
		c.stream.Note(Note{HalfClosed: &End{How: Closed, By: c.by}}, c.closed.mark())
	}
	return false
}

// stalled reports whether either side's bytes have long failed to arrive.
func (c *conn) stalled() bool {
	a := c.halves[Dialer].resending
	b := c.halves[Listener].resending
	return a != nil && a.reported || b != nil && b.reported
}
