package proxy

import (
	"slices"
	"sync"

	"kafkatap/internal/kafka/wire"
)

// maxPending bounds the requests remembered for a server that reads them and
// never answers. The oldest is forgotten.
const maxPending = 1 << 16

// awaited is a request whose response has not begun.
type awaited struct {
	correlationID int32
	key, version  int16
}

// pending is the queue between a connection's two directions.
type pending struct {
	mu sync.Mutex
	// The queue is queue[first:].
	queue []awaited
	first int
	// overtaken holds the latest requests that a later one's response has passed.
	overtaken []awaited
	isKafka   bool
	refusing  bool
}

// push reports false when the proxy is draining, and takes no new request.
func (p *pending) push(req awaited) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusing {
		return false
	}
	if len(p.queue)-p.first >= maxPending {
		p.first++
	}
	if p.first > len(p.queue)/2 {
		p.queue = p.queue[:copy(p.queue, p.queue[p.first:])]
		p.first = 0
	}
	p.queue = append(p.queue, req)
	p.isKafka = true
	return true
}

// skipAhead is how many unanswered requests a response may pass. Brokers answer
// in order, so nothing waits for those, but another server may still answer them.
const skipAhead = 16

func (p *pending) pop(correlationID int32) (awaited, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := p.first; i < min(len(p.queue), p.first+skipAhead); i++ {
		if p.queue[i].correlationID == correlationID {
			if i > p.first {
				p.overtaken = append(p.overtaken, p.queue[p.first:i]...)
				p.overtaken = p.overtaken[max(len(p.overtaken)-skipAhead, 0):]
			}
			p.first = i + 1
			return p.queue[i], true
		}
	}
	for i, req := range p.overtaken {
		if req.correlationID == correlationID {
			p.overtaken = slices.Delete(p.overtaken, i, i+1)
			return req, true
		}
	}
	return awaited{}, false
}

// mayBeAnswered reports whether the next frame may be a response.
func (p *pending) mayBeAnswered() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.queue) > p.first || len(p.overtaken) > 0
}

func (p *pending) state() (waiting int, isKafka bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.queue) - p.first, p.isKafka
}

func (p *pending) refuseNew() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = true
}

// requests follows a client's frames to learn what each response will be. It
// never holds a byte back.
type requests struct {
	pending *pending
	// left counts the rest of the current frame, once its header is known.
	left int
	// head is a copy of a header that one read did not complete.
	head []byte
	// opaque is true once the bytes have turned out not to be frames.
	opaque bool
	// begun is true once the first frame is known not to be ZooKeeper's.
	begun, isZooKeeper bool
	// refused is true once draining has turned a request away.
	refused bool
}

// headStep is how much is added to an incomplete header at a time.
const headStep = 256

// scan returns how much of data to forward: all of it, unless the proxy is
// draining.
func (r *requests) scan(data []byte) int {
	if r.refused {
		return 0
	}
	for at, frameStart := 0, 0; at < len(data) && !r.opaque; {
		if r.left > 0 {
			n := min(r.left, len(data)-at)
			r.left -= n
			at += n
			frameStart = at
			continue
		}
		head := data[at:]
		before := len(r.head)
		if before > 0 {
			r.head = append(r.head, head[:min(len(head), max(headStep, before))]...)
			head = r.head
		}
		req, found := r.peek(head)
		switch found {
		case wire.Short:
			if before == 0 {
				r.head = append(r.head, head...)
			}
			at += len(head) - before
			continue
		case wire.Foreign:
			r.opaque = true
		case wire.IsRequest:
			if req.Answered && !r.pending.push(awaited{req.CorrelationID, req.Key, req.Version}) {
				r.refused = true
				return frameStart
			}
		}
		r.left = req.Len - before
		r.head = r.head[:0]
		if cap(r.head) > 4*headStep {
			r.head = nil
		}
	}
	return len(data)
}
