package pipeline

import (
	"slices"

	"kafkatap/decode"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/wire"
)

const (
	// batchBytes is large enough to make the hand-over cheap, and small enough
	// to stay in a processor's cache.
	batchBytes = 64 << 10
	// waitingBacklog is where a file waits, and lossyBacklog where a live
	// source starts to lose every exchange: a second or so of the busiest.
	waitingBacklog = 512 << 10
	lossyBacklog   = 32 << 20
	// itemBytes is about the size of an exchange or a notice, without its frames.
	itemBytes = 440
)

// batch holds copies of what the decoder lent, in order.
type batch struct {
	// order is true for an exchange and false for a notice.
	order     []bool
	exchanges []decode.Exchange
	notices   []decode.Notice
	arena     []byte
	// bodies goes with exchanges, or is empty if none are read ahead.
	bodies []track.Bodies
	// seeds come before all the rest.
	seeds []func(*track.Tracker)
	// copied counts the bytes in the arena, and those too large for it.
	copied int
	// large counts the bytes of the frames that took from the budget on their own.
	large int
	// next, nextExchange and nextNotice are the reader's positions.
	next, nextExchange, nextNotice int
}

func (b *batch) size() int { return len(b.order)*itemBytes + b.copied }

// small is the part of its size that is taken from the budget when it is handed over.
func (b *batch) small() int { return b.size() - b.large }

func (b *batch) keep(raw []byte) []byte {
	if b.arena == nil {
		b.arena = make([]byte, 0, batchBytes)
	}
	b.copied += len(raw)
	if len(raw) > wire.OwnedAbove {
		b.large += len(raw)
		budget.Force(len(raw))
		return raw
	}
	start := len(b.arena)
	if len(raw) > cap(b.arena)-start {
		return slices.Clone(raw)
	}
	b.arena = append(b.arena, raw...)
	return b.arena[start:len(b.arena):len(b.arena)]
}

func (b *batch) addExchange(x *decode.Exchange) {
	b.order = append(b.order, true)
	b.exchanges = append(b.exchanges, *x)
	kept := &b.exchanges[len(b.exchanges)-1]
	kept.Request.Raw = b.keep(x.Request.Raw)
	kept.Response.Raw = b.keep(x.Response.Raw)
}

// readAhead reads the bodies of the exchange that was added last.
func (b *batch) readAhead(parser *decode.Parser) {
	last := len(b.exchanges) - 1
	b.bodies = append(b.bodies, track.Bodies{})
	b.bodies[last].ReadAhead(&b.exchanges[last], parser)
}

// takenBodies returns those of the exchange that was taken last, or nil.
func (b *batch) takenBodies() *track.Bodies {
	if len(b.bodies) == 0 {
		return nil
	}
	return &b.bodies[b.nextExchange-1]
}

func (b *batch) addNotice(n *decode.Notice) {
	b.order = append(b.order, false)
	b.notices = append(b.notices, *n)
	if n.Request != nil {
		b.copied += len(n.Request.Request.Raw) + len(n.Request.Response.Raw)
	}
	if n.Token != nil {
		b.notices[len(b.notices)-1].Token = b.keep(n.Token)
	}
}

// take returns the next item: one of the two.
func (b *batch) take() (*decode.Exchange, *decode.Notice) {
	b.next++
	if b.order[b.next-1] {
		b.nextExchange++
		return &b.exchanges[b.nextExchange-1], nil
	}
	b.nextNotice++
	return nil, &b.notices[b.nextNotice-1]
}

// reset empties the batch for reuse, letting go of any large frames.
func (b *batch) reset() {
	if b.copied > len(b.arena) {
		clear(b.exchanges)
		clear(b.notices)
		clear(b.bodies)
	}
	*b = batch{order: b.order[:0], exchanges: b.exchanges[:0], notices: b.notices[:0], arena: b.arena[:0], bodies: b.bodies[:0]}
}
