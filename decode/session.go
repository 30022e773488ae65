package decode

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/text"
)

const (
	// longestWait is when a request counts as unanswered, if its
	// connection goes on. The slowest, JoinGroup, waits 5 minutes by default.
	longestWait = time.Hour
	// waitingOverhead is about what a waiting request costs besides its bytes.
	waitingOverhead = 384
)

// session pairs the frames of a connection that is known to be Kafka.
type session struct {
	*connection
	options             *Options
	requests, responses framer
	// waiting is in the order of sending, which is also that of answering.
	waiting  []*waitingRequest
	clientID string
	// inTokens is true from SaslHandshake v0 until the next request.
	inTokens bool
	// answered is true once any request was, and lossy from a loss of
	// responses until the next whole answer.
	answered, lossy bool
	// overflowed is true once too many requests were waiting.
	overflowed bool
	// responsesLost is like lossy, but also counts what the network lost.
	responsesLost bool
	// hadGap is true once bytes were missed, other than by joining late.
	hadGap bool
	// unasked covers the Produce requests with acks=0, which Azure Event Hubs
	// answers all the same.
	unasked idRange
	// polledUntil is when a Fetch last stopped holding up the requests behind it.
	polledUntil time.Time
}

// idRange is the correlation ids from first to last. The zero value is empty.
type idRange struct {
	first, last int32
	used        bool
}

func (r *idRange) add(id int32) {
	if !r.used || id < r.last {
		r.first = id
	}
	r.last = id
	r.used = true
}

func (r *idRange) has(id int32) bool { return r.used && r.first <= id && id <= r.last }

type waitingRequest struct {
	Exchange
	// buffer is behind Request.Raw.
	buffer []byte
	// charged is what counts towards MaxBufferedBytes.
	charged int
	// quietSince is the start of the pause before the request.
	quietSince time.Time
	// announced and overtaken are true once it was reported as Waiting or OutOfOrder.
	announced, overtaken bool
}

var waitingRequests = sync.Pool{New: func() any { return new(waitingRequest) }}

func newSession(c *connection) *session {
	if c.spare == nil {
		c.spare = new(session)
	}
	s := c.spare
	*s = session{connection: c, options: &c.decoder.options, waiting: s.waiting[:0]}
	s.requests = framer{session: s}
	s.responses = framer{session: s, fromBroker: true}
	return s
}

func (s *session) framer(from Side) *framer {
	if from == s.client {
		return &s.requests
	}
	return &s.responses
}

func (s *session) frame(fromBroker bool, frame Frame) {
	if !s.inTokens && readsLikeToken(frame.Raw) && s.isToken(fromBroker, frame) {
		s.notify(Notice{Kind: Unframed, At: frame.At, FromBroker: fromBroker, Detail: "it is text or a raw SASL token, and no SaslHandshake v0 was seen before it"})
		// Only a request ends the tokens, and a capture of the broker's side has none.
		s.inTokens = !fromBroker
		return
	}
	switch {
	case s.inTokens && s.isToken(fromBroker, frame):
		s.notify(Notice{Kind: Token, At: frame.At, FromBroker: fromBroker, Token: frame.Raw})
	case fromBroker:
		s.response(frame)
	default:
		s.request(frame)
	}
}

func (s *session) request(frame Frame) {
	header, ok := wire.ParseRequestHeader(frame.Raw)
	switch {
	case !ok && !frame.Partial:
		s.notify(Notice{Kind: Unframed, At: frame.At, Detail: "a request's header runs past the end of its frame"})
		return
	case len(frame.Raw) < wire.FixedHeaderSize:
		return
	case (ok || header.ClientID != nil) && string(header.ClientID) != s.clientID:
		s.clientID = text.Name(string(header.ClientID))
	}
	s.inTokens = kmsg.Key(header.Key) == kmsg.SASLHandshake && header.Version == 0
	frame.HeaderSize = header.Size
	w := waitingRequests.Get().(*waitingRequest)
	w.quietSince = s.quietSince
	w.announced = s.requests.announced
	w.overtaken = false
	w.Exchange = Exchange{
		Conn: s.conn, APIKey: header.Key, APIVersion: header.Version, CorrelationID: header.CorrelationID,
		ClientID: s.clientID, Request: frame,
	}
	if !wire.ExpectsResponse(header.Key, header.Version, frame.Raw[header.Size:]) {
		s.unasked.add(header.CorrelationID)
		s.emit(w, NoResponseExpected)
		return
	}
	if len(frame.Raw) > wire.OwnedAbove {
		w.buffer = frame.Raw
	} else {
		w.buffer = append(w.buffer[:0], frame.Raw...)
	}
	w.Request.Raw = w.buffer
	s.wait(w)
}

func (s *session) wait(w *waitingRequest) {
	at := w.Request.At
	w.charged = len(w.buffer) + waitingOverhead
	limit := s.decoder.charge(w.charged)
	if limit != "" && len(w.buffer) > headerBytes {
		// The header is enough to pair it with its response.
		s.requests.report(stream.Limit, int64(w.Request.Size), limit, at)
		w.buffer = slices.Clone(w.buffer[:headerBytes])
		w.Request.Raw = w.buffer
		w.Request.HeaderSize = min(w.Request.HeaderSize, headerBytes)
		w.Request.Partial = true
		w.charged = headerBytes + waitingOverhead
		limit = s.decoder.charge(w.charged)
	}
	if limit != "" {
		w.charged = 0
	}
	s.waiting = append(s.waiting, w)
	s.watch()
	if limit != "" || len(s.waiting) > s.options.MaxWaiting {
		if !s.overflowed {
			s.overflowed = true
			s.responses.report(stream.Limit, 0, "the oldest requests count as unanswered, because "+cmp.Or(limit, "too many requests wait for responses: raise Options.MaxWaiting"), at)
		}
		s.emit(s.take(0), Unanswered)
	}
	for len(s.waiting) > 1 && at.Time.Sub(s.waiting[0].Request.At.Time) > longestWait {
		s.emit(s.take(0), Unanswered)
	}
}

func (s *session) waitingFor(correlationID int32) int {
	for i, w := range s.waiting {
		if w.CorrelationID == correlationID {
			return i
		}
	}
	return -1
}

func (s *session) take(i int) *waitingRequest {
	w := s.waiting[i]
	s.decoder.handOver(w.charged)
	s.waiting = slices.Delete(s.waiting, i, i+1)
	return w
}

func (s *session) response(frame Frame) {
	if len(frame.Raw) < 4 {
		return
	}
	id := wire.Int32(frame.Raw)
	i := s.waitingFor(id)
	if i < 0 && s.unasked.has(id) {
		return
	}
	if i < 0 {
		frame.HeaderSize = 4
		w := waitingRequests.Get().(*waitingRequest)
		w.Exchange = Exchange{Conn: s.conn, APIKey: -1, APIVersion: -1, CorrelationID: id, ClientID: s.clientID, Response: frame}
		s.emit(w, RequestMissed)
		return
	}
	if i > 0 {
		i = s.passOver(i, frame.At)
	}
	w := s.take(i)
	if len(s.waiting) > 0 && isLongPoll(w.APIKey) {
		s.polledUntil = frame.At.Time
	}
	// Whatever still waits is answered after this, so no earlier gap hid that.
	s.lossy = s.lossy && frame.Partial
	s.responsesLost = s.responsesLost && frame.Partial
	s.answered = true
	s.speaks[s.client.Other()] = speaksKafka
	frame.HeaderSize, _ = wire.ResponseHeaderSize(frame.Raw, w.APIKey, w.APIVersion)
	w.Response = frame
	s.emit(w, Answered)
}

// passOver deals with the requests before waiting[i], which is being answered,
// and returns its new index.
func (s *session) passOver(i int, at Mark) int {
	// A broker answers in order, so after a gap they have lost their responses.
	for i > 0 && (s.responsesLost || s.waiting[0].Unfinished) {
		s.emit(s.take(0), Unanswered)
		i--
	}
	if i == 0 || s.hadGap || !s.answered && !s.info.FromStart {
		return i
	}
	if first := s.waiting[0]; !first.overtaken {
		first.overtaken = true
		s.notify(Notice{Kind: OutOfOrder, At: at, FromBroker: true, Request: s.snapshot(&first.Exchange)})
	}
	return i
}

func (s *session) emit(w *waitingRequest, outcome Outcome) {
	w.Outcome = outcome
	if outcome == Unanswered {
		s.explainSilence(&w.Exchange)
	}
	s.decoder.handler.Exchange(&w.Exchange)
	if cap(w.buffer) <= maxPooledBytes {
		w.Request.Raw = nil
		w.Response.Raw = nil
		waitingRequests.Put(w)
	}
}

// finishRequests takes the end of the client's bytes, and adds what it knows to
// the closing notice.
func (s *session) finishRequests(closed *Notice) {
	s.requests.finish(closed.End, closed.At)
	s.requests = framer{session: s, latest: s.requests.latest}
	s.describeWaiting(closed)
}

func (s *session) describeWaiting(closed *Notice) {
	closed.Unanswered = len(s.waiting)
	closed.Lossy = s.lossy
	if len(s.waiting) > 0 {
		closed.Lossy = s.lossy || s.unseen(s.client.Other())
		first := s.waiting[0]
		closed.Idle = max(first.Request.At.Time.Sub(first.quietSince), 0)
	}
}

// finish flushes the session, and adds what it knows to the closing notice.
func (s *session) finish(closed *Notice) {
	s.requests.finish(closed.End, closed.At)
	s.responses.finish(closed.End, closed.At)
	s.describeWaiting(closed)
	for len(s.waiting) > 0 {
		s.emit(s.take(0), Unanswered)
	}
}
