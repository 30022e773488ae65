package proxy

import (
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"

	"kafkatap/internal/kafka/wire"
)

const (
	// smallFrame is the largest frame that waits to be rewritten whole.
	smallFrame = 16 << 10
	// maxHeld bounds the part of a frame that waits for its rewriting: a list
	// of brokers or coordinators, never topics or records.
	maxHeld = 4 << 20
)

// phase is where in a frame the next byte from the broker falls.
type phase uint8

const (
	// inHead lasts until enough is known to send the frame's first byte.
	inHead phase = iota
	passing
	// walking forwards a body while looking for the hints at its end.
	walking
	inHints
)

// responses follows a broker's frames, and has those with addresses rewritten.
type responses struct {
	pending *pending
	// rewriter is nil when no byte may change. Then none is held back either.
	rewriter *rewriter

	phase phase
	// left counts the rest of the frame, past inHead.
	left int
	// request is valid when paired is true.
	request awaited
	paired  bool
	// held is the head or the hints so far, when they span reads.
	held *scratch
	// forwarded is true when held is only a copy of bytes that went on.
	forwarded bool
	// retryAt is the length at which an incomplete head is parsed again.
	retryAt int
	walker  walker
	out     output
}

// rewrite returns what to send for the next bytes. It is valid until release.
// An error means that the connection cannot go on.
func (r *responses) rewrite(data []byte) ([]byte, error) {
	r.out.input = data
	for at := 0; at < len(data); {
		var n int
		var err error
		switch r.phase {
		case inHead:
			n, err = r.head(at)
		case passing:
			n = min(r.left, len(data)-at)
			r.out.pass(at, at+n)
		case walking:
			n = r.walk(at)
		case inHints:
			n, err = r.hints(at)
		}
		if err != nil {
			return r.out.bytes(), err
		}
		at += n
		r.left -= n
		if r.phase != inHead && r.left == 0 {
			r.endFrame()
		}
	}
	return r.out.bytes(), nil
}

func (r *responses) release() { r.out.release() }

func (r *responses) midFrame() bool { return r.phase != inHead || r.held != nil }

// withheld returns the bytes that were waiting for more.
func (r *responses) withheld() []byte {
	if r.held == nil || r.forwarded {
		return nil
	}
	return r.held.b
}

func (r *responses) endFrame() {
	if r.phase == walking {
		r.rewriter.warnUnparsed(r.request, errShort)
	}
	r.phase = inHead
	r.paired = false
	r.retryAt = 0
}

func (r *responses) hold(b []byte) {
	if r.held == nil {
		r.held = newScratch()
	}
	r.held.b = append(r.held.b, b...)
}

func (r *responses) dropHeld() {
	r.held.free()
	r.held = nil
	r.forwarded = false
}

// head deals with the start of a frame, and returns how much input it used.
func (r *responses) head(at int) (int, error) {
	input := r.out.input[at:]
	head := input
	before := 0
	if r.held != nil {
		before = len(r.held.b)
		wanted := wire.ResponseHeadSize
		if r.paired {
			wanted = wire.PrefixSize + wire.Size(r.held.b)
		}
		r.hold(input[:min(len(input), wanted-before)])
		head = r.held.b
	}

	length, edit, err := r.decide(head)
	if errors.Is(err, errShort) {
		n := len(head) - before
		if before == 0 {
			r.forwarded = r.rewriter == nil || !r.paired && !r.pending.mayBeAnswered()
			r.hold(head)
		}
		if r.forwarded {
			r.out.pass(at, at+n)
		}
		return n, nil
	}
	if err != nil {
		return 0, err
	}

	used := max(edit.replaces, before)
	switch {
	case edit.with != nil:
		wire.SetSize(edit.with, length-wire.PrefixSize+len(edit.with)-edit.replaces)
		r.out.add(edit.with)
		r.out.add(head[edit.replaces:used])
	case before > 0 && !r.forwarded:
		r.out.add(head[:used])
	default:
		r.out.pass(at, at+used-before)
	}
	r.dropHeld()
	r.left = length - before
	return used - before, nil
}

// edit replaces the first bytes of a frame. With nil, they stay as they are.
type edit struct {
	replaces int
	with     []byte
}

// decide looks at the start of a frame. Unless it says errShort, it sets the
// next phase, and returns the frame's length and what to do with its head.
func (r *responses) decide(head []byte) (length int, e edit, err error) {
	if len(head) < wire.PrefixSize {
		return 0, e, errShort
	}
	length = wire.PrefixSize + wire.Size(head)
	if length < wire.PrefixSize {
		length = math.MaxInt // Not frames: the rest is one long pass.
	}
	head = head[:min(len(head), length)]
	if !r.paired && length >= wire.ResponseHeadSize {
		if len(head) < wire.ResponseHeadSize {
			return 0, e, errShort
		}
		r.request, r.paired = r.pending.pop(wire.CorrelationID(head))
	}
	next := passing
	if r.paired && r.rewriter != nil && !r.forwarded {
		e, next, err = r.plan(head, length)
		switch _, fatal := errors.AsType[routeError](err); {
		case fatal || errors.Is(err, errShort) && len(head) < min(length, maxHeld):
			return 0, e, err
		case err != nil:
			r.rewriter.warnUnparsed(r.request, err)
			e = edit{}
			next = passing
		}
	}
	r.phase = next
	return length, e, nil
}

// plan chooses how to rewrite a response.
func (r *responses) plan(head []byte, length int) (edit, phase, error) {
	api := rewrittenAPI(r.request)
	whole := len(head) == length
	switch {
	case api == nil:
		return edit{}, passing, nil
	case r.request.version > api.maxVersion && !api.stable:
		return edit{}, passing, errNewerVersion
	case !whole && len(head) < min(r.retryAt, maxHeld), !whole && api.hints != nil && length <= smallFrame:
		return edit{}, passing, errShort
	}
	body := kbin.Reader{Src: head[wire.ResponseHeadSize:]}
	if api.hasHeaderTags(r.request.version) {
		skipTags(&body)
	}
	if !body.Ok() && len(head) > smallFrame {
		return edit{}, passing, errMalformed
	} else if !body.Ok() {
		return edit{}, passing, errShort
	}
	bodyAt := len(head) - len(body.Src)
	if api.hints == nil {
		r.retryAt = 2 * len(head)
		e, err := api.head(r.rewriter, head, bodyAt, r.request.version)
		return e, passing, err
	}
	r.walker.reset(api.hints.body(r.request))
	if !whole {
		return edit{replaces: bodyAt}, walking, nil
	}
	n, err := r.walker.advance(body.Src)
	if err != nil {
		return edit{}, passing, err
	}
	hintsAt := bodyAt + n
	hints, err := r.rewriter.rewriteHints(api.hints, head[hintsAt:], false)
	if hints == nil {
		return edit{replaces: length}, passing, err
	}
	return edit{length, append(head[:hintsAt:hintsAt], hints...)}, passing, nil
}

func (r *responses) walk(at int) int {
	input := r.out.input[at:]
	input = input[:min(len(input), r.left)]
	n, err := r.walker.advance(input)
	r.out.pass(at, at+n)
	switch {
	case errors.Is(err, errShort):
	case err == nil && r.left > n && r.left-n <= maxHeld:
		r.phase = inHints
	default:
		r.rewriter.warnUnparsed(r.request, errMalformed)
		r.phase = passing
	}
	return n
}

// hints rewrites the end of a frame whose length has been sent.
func (r *responses) hints(at int) (int, error) {
	input := r.out.input[at:]
	n := min(len(input), r.left)
	tail := input[:n]
	if n < r.left || r.held != nil {
		r.hold(tail)
		if n < r.left {
			return n, nil
		}
		tail = r.held.b
	}
	defer r.dropHeld()
	rewritten, err := r.rewriter.rewriteHints(rewrittenAPI(r.request).hints, tail, true)
	if _, fatal := errors.AsType[routeError](err); fatal {
		return 0, err
	} else if err != nil {
		r.rewriter.warnUnparsed(r.request, err)
	}
	switch {
	case rewritten != nil:
		r.out.add(rewritten)
	case r.held != nil:
		r.out.add(tail)
	default:
		r.out.pass(at, at+n)
	}
	return n, nil
}
