package tlsdecrypt

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

// state is how far a session has come:
//
//	awaitingHello ──> awaitingSecrets ──> decrypting
//	      │                  │                 │
//	      │ no usable        │ none within     │ they open
//	      v ServerHello      v secretsWait     v no record
//	      └───────────────> opaque <───────────┘
type state int

const (
	awaitingHello state = iota
	awaitingSecrets
	decrypting
	// opaque is the end of a session that cannot be decrypted.
	opaque
)

// session is one TLS connection.
type session struct {
	sink  *sink
	next  stream.Stream
	state state
	// note is sent once it is known whether the session can be decrypted.
	note   stream.TLS
	noted  bool
	closed bool

	// hellos and sides are indexed by stream.Side.
	hellos [2]*hello
	sides  [2]direction
	suite  tlskey.Suite
	master []byte
	// candidates are the current keys that the key log has for addrs.
	candidates []*tlskey.Key
	addrs      [2]netip.AddrPort
	// failures counts the records that no key opened.
	failures int

	// held is what came while awaitingSecrets, which lasts until deadline.
	held      []call
	heldBytes int
	deadline  time.Time
	last      stream.Mark

	// began is the time of the ClientHello.
	began   time.Time
	outline outline
	// uncounted is the application data that came before the session was opaque.
	uncounted []call
}

func (c *conn) newSession(client stream.Side, at stream.Mark) *session {
	return &session{sink: c.sink, next: c.Stream, addrs: c.addrs, note: stream.TLS{Client: client}, began: at.Time}
}

// receive takes the next bytes of one side. The outline comes second, because
// it needs the version that they may give.
func (s *session) receive(from stream.Side, data []byte, at stream.Mark) {
	s.data(from, data, at)
	if !s.note.Decrypted || !s.outline.accepted {
		s.count(from, s.follow(from, data, at), at)
	}
}

func (s *session) receiveGap(from stream.Side, size int64, cause stream.Cause, at stream.Mark) {
	s.gap(from, size, cause, at)
	if s.state == opaque && cause == stream.NetworkLoss {
		s.next.Gap(from, size, cause, at)
	}
	s.count(from, s.outline.skip(from, size, cause), at)
}

func (s *session) data(from stream.Side, data []byte, at stream.Mark) {
	d := &s.sides[from]
	for len(data) > 0 && s.state != opaque {
		if s.state == awaitingSecrets {
			s.hold(call{from: from, data: data, at: at})
			break
		}
		record, rest, passed := d.next(data)
		data = rest
		if passed > 0 {
			s.passedOver(from, passed, at)
		}
		switch {
		case record == nil:
		case s.state == awaitingHello:
			s.handshake(from, record, at)
		case s.state == decrypting:
			s.decrypt(from, record, at)
		}
	}
	d.release()
}

func (s *session) passedOver(from stream.Side, size int, at stream.Mark) {
	switch {
	case s.state == decrypting:
		s.lose(from, int64(size), stream.PacketLoss, at)
	case from != s.note.Client:
		s.stopDecrypting("the other side answered with something other than TLS", at)
	}
}

func (s *session) gap(from stream.Side, size int64, cause stream.Cause, at stream.Mark) {
	d := &s.sides[from]
	switch {
	case s.state == opaque:
	case s.state == awaitingSecrets:
		s.hold(call{from: from, size: size, cause: cause, at: at})
	case s.state == decrypting:
		discarded := int64(d.lose(size))
		if size == 0 {
			size = maxLost
		}
		s.lose(from, size+discarded, cause, at)
	case from == s.note.Client:
		d.lose(size)
		d.lost += size
		d.message = nil
	default:
		s.note.Answered = true
		s.stopDecrypting(missedHello, at)
	}
}

const missedHello = "part of the handshake is not in the capture"

// handshake takes a record that comes before the ServerHello is complete.
func (s *session) handshake(from stream.Side, record []byte, at stream.Mark) {
	d := &s.sides[from]
	body := record[headerSize:]
	fromClient := from == s.note.Client
	s.note.Answered = s.note.Answered || !fromClient
	switch kind := record[0]; {
	case kind == recordAlert && len(body) == 2 && !fromClient:
		const warning = 1
		if body[0] != warning {
			s.stopDecrypting(fmt.Sprintf("the server refused the handshake (%v)", tls.AlertError(body[1])), at)
		}
	case kind == recordData && fromClient && s.hellos[from] != nil && s.hellos[from].earlyData:
		d.skippedEarlyData = true
	case kind == recordData:
		// Nobody sends data to a peer that did not answer.
		s.note.Answered = true
		s.stopDecrypting(missedHello, at)
	case kind == recordHandshake && (!fromClient || s.hellos[from] == nil):
		d.message = append(d.message, body...)
		s.readHello(from, at)
	}
}

func messageHeader(message []byte) (kind byte, size int) {
	return message[0], int(binary.BigEndian.Uint32(message) & 0xffffff)
}

// findTicket looks through the rest of the server's TLS 1.2 handshake.
func (s *session) findTicket(messages []byte) {
	const beforeTicket = 10 // the header, a lifetime and the ticket's length
	for len(messages) >= beforeTicket {
		kind, size := messageHeader(messages)
		end := min(4+size, len(messages))
		if kind == typeTicket && end > beforeTicket {
			s.sink.keys.remember(string(messages[beforeTicket:end]), s.master)
		}
		messages = messages[end:]
	}
}

func (s *session) readHello(from stream.Side, at stream.Mark) {
	d := &s.sides[from]
	if len(d.message) < 4 {
		return
	}
	kind, size := messageHeader(d.message)
	want := byte(typeServerHello)
	if from == s.note.Client {
		want = typeClientHello
	}
	var h *hello
	if kind == want && size <= maxHello {
		if len(d.message) < 4+size {
			return
		}
		h = parseHello(kind, d.message[4:4+size])
	}
	if h == nil || h.version == tls13 || from == s.note.Client {
		d.message = nil
	} else {
		d.message = d.message[4+size:] // a ticket may be among what follows
	}
	switch {
	case from == s.note.Client:
		s.hellos[from] = h
		if h != nil {
			s.note.ServerName = h.serverName
			s.note.Protocols = h.protocols
		}
	case h == nil:
		s.stopDecrypting("the ServerHello is malformed", at)
	case h.random != retryRandom:
		s.hellos[from] = h
		s.negotiated(h, at)
	}
}

func (s *session) negotiated(server *hello, at stream.Mark) {
	s.note.Version = versionName(server.version)
	s.suite = tlskey.Suite(server.suite)
	switch {
	case server.version != tls12 && server.version != tls13:
		s.stopDecrypting("only TLS 1.2 and 1.3 can be decrypted", at)
	case !s.suite.Known() || s.suite.IsTLS13() != (server.version == tls13):
		s.stopDecrypting(fmt.Sprintf("its cipher suite %s is neither AES-GCM nor ChaCha20-Poly1305", tls.CipherSuiteName(server.suite)), at)
	case s.hellos[s.note.Client] == nil:
		s.stopDecrypting(missedHello, at)
	default:
		s.state = awaitingSecrets
		s.deadline = at.Time.Add(secretsWait)
		s.last = at
		s.retry(false)
		if s.state == awaitingSecrets {
			s.sink.waiting = append(s.sink.waiting, s)
		}
	}
}

func (s *session) stopDecrypting(reason string, at stream.Mark) {
	s.state = opaque
	s.note.Reason = reason
	s.sides = [2]direction{}
	s.announce(at)
	for _, c := range s.uncounted {
		s.count(c.from, c.size, c.at)
	}
	s.uncounted = nil
}

func (s *session) announce(at stream.Mark) {
	if !s.noted {
		s.noted = true
		note := s.note
		s.next.Note(stream.Note{TLS: &note}, at)
	}
}

func (s *session) close(end stream.End, at stream.Mark) {
	if s.closed {
		return
	}
	s.closed = true
	s.retry(true)
	switch {
	case s.note.Decrypted:
		for from := range s.sides {
			if s.sides[from].lost > 0 {
				s.reportLoss(stream.Side(from), at)
			}
		}
	case s.failures > 0, s.note.JoinedLate && s.state == decrypting:
		s.stopDecrypting(wrongSecrets, at)
	case s.note.Answered:
		s.stopDecrypting("the handshake did not finish", at)
	default:
		s.stopDecrypting("the ClientHello was not answered", at)
	}
	if failure := s.handshakeFailure(end); failure != nil {
		s.next.Note(stream.Note{HandshakeFailure: failure}, at)
	}
}
