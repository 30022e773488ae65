package login

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
)

const (
	// ownCorrelationID lies far from where any client counts.
	ownCorrelationID = -0x6b746170
	tokenTimeout     = 30 * time.Second
)

// renewing is a connection that logs in again (KIP-368) before the first
// request after its session is due. A broker minds an expired session only when
// a request comes, so an idle connection is left idle.
type renewing struct {
	net.Conn
	session *session
	warn    func(error)

	// size holds the first bytes of the request being written, and unwritten
	// counts the rest once they are complete.
	size      []byte
	unwritten int

	reader *bufio.Reader
	// unread counts the rest of the response being read.
	unread int

	// asking is true while Read should divert a response to answers.
	asking  atomic.Bool
	answers chan []byte
	// ended is done when no answer can come any more.
	ended context.Context
	end   context.CancelCauseFunc
}

func newRenewing(c net.Conn, s *session, warn func(error)) *renewing {
	r := &renewing{Conn: c, session: s, warn: warn, reader: bufio.NewReader(c), answers: make(chan []byte, 1)}
	r.ended, r.end = context.WithCancelCause(context.Background())
	return r
}

func (r *renewing) Write(p []byte) (written int, err error) {
	due := !r.session.renewAt.IsZero() && time.Now().After(r.session.renewAt)
	for at := 0; at < len(p); {
		if r.unwritten > 0 {
			n := min(r.unwritten, len(p)-at)
			r.unwritten = r.unwritten - n
			at += n
			continue
		}
		if due && len(r.size) == 0 {
			if written, err = r.Conn.Write(p[:at]); err != nil {
				return written, err
			}
			if err := r.renew(); err != nil {
				return written, err
			}
			due = false
		}
		r.size = append(r.size, p[at])
		at = at + 1
		if len(r.size) == wire.PrefixSize {
			r.unwritten = wire.Size(r.size)
			r.size = r.size[:0]
		}
	}
	n, err := r.Conn.Write(p[written:])
	return written + n, err
}

func (r *renewing) renew() error {
	ctx, cancel := context.WithTimeout(r.ended, tokenTimeout)
	defer cancel()
	err := r.session.authenticate(ctx, r.ask)
	if err != nil {
		if context.Cause(r.ended) == nil {
			r.warn(fmt.Errorf("cannot renew the session with %s: %w", r.session.target, err))
		}
		r.Conn.Close()
	}
	return err
}

// ask has no timeout: its turn comes after the client's requests, which may
// wait for minutes on purpose.
func (r *renewing) ask(req kmsg.Request) (kmsg.Response, error) {
	r.asking.Store(true)
	if _, err := r.Conn.Write(wire.EncodeRequest(req, ownCorrelationID, "kafkatap")); err != nil {
		return nil, err
	}
	resp := req.ResponseKind()
	select {
	case frame := <-r.answers:
		return resp, wire.DecodeResponse(frame, resp)
	case <-r.ended.Done():
		return nil, context.Cause(r.ended)
	}
}

func (r *renewing) Read(p []byte) (n int, err error) {
	for r.unread <= 0 && err == nil {
		err = r.nextResponse()
	}
	if err == nil {
		n, err = r.reader.Read(p[:min(len(p), r.unread)])
		r.unread -= n
	}
	if err != nil {
		r.end(err)
	}
	return n, err
}

// nextResponse measures a response for the client, or diverts one of our own.
func (r *renewing) nextResponse() error {
	head, err := r.reader.Peek(wire.ResponseHeadSize)
	if err != nil {
		return err
	}
	if wire.CorrelationID(head) != ownCorrelationID || !r.asking.Swap(false) {
		r.unread = wire.PrefixSize + wire.Size(head)
		if r.unread < wire.ResponseHeadSize {
			return wire.ErrNotKafka
		}
		return nil
	}
	frame, err := wire.ReadResponse(r.reader)
	if err == nil {
		r.answers <- frame
	}
	return err
}

func (r *renewing) Close() error {
	r.end(net.ErrClosed)
	return r.Conn.Close()
}
