package track

import (
	"bytes"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
)

// login is a SASL authentication under way.
type login struct {
	mechanism, principal string
	// started is true from the client's first token until the outcome.
	started bool
	// inTokens is true while raw tokens of an unknown number pass.
	inTokens bool
}

func (t *Tracker) saslHandshake() {
	conn := t.call.conn
	request, response := parse[*kmsg.SASLHandshakeRequest, *kmsg.SASLHandshakeResponse](t)
	conn.login = login{mechanism: request.Mechanism}
	switch {
	case response == nil || response.ErrorCode == 0:
	case response.ErrorCode == kerr.IllegalSaslState.Code && conn.origin.Principal == "":
		e := t.begin(event.ProtocolMismatch, event.Warn)
		e.ClientSpeaks = "sasl"
		e.BrokerSpeaks = "kafka"
		e.Mechanism = request.Mechanism
		setError(e, response.ErrorCode, "")
		t.send()
	case response.ErrorCode == kerr.IllegalSaslState.Code:
		t.refuseLogin(conn, response.ErrorCode, "", "the connection is logged in already, as "+conn.origin.Principal)
	case len(response.SupportedMechanisms) == 0:
		t.refuseLogin(conn, response.ErrorCode, "", "")
	default:
		t.refuseLogin(conn, response.ErrorCode, "", "the broker offers "+strings.Join(response.SupportedMechanisms, ", "))
	}
}

func (t *Tracker) saslAuthenticate() {
	conn := t.call.conn
	request, response := parse[*kmsg.SASLAuthenticateRequest, *kmsg.SASLAuthenticateResponse](t)
	conn.login.clientSays(request.SASLAuthBytes)
	switch {
	case response == nil:
	case response.ErrorCode != 0:
		t.refuseLogin(conn, response.ErrorCode, deref(response.ErrorMessage), "")
	case conn.login.isFinal(response.SASLAuthBytes):
		t.acceptLogin(conn)
	default:
		conn.login.inTokens = conn.login.mechanism == "GSSAPI"
	}
}

func (t *Tracker) saslToken(conn *connection, fromBroker bool, token []byte) {
	switch {
	case conn.login.mechanism == "":
		// Without a handshake, these may not be a login at all.
	case !fromBroker:
		conn.login.clientSays(token)
		conn.login.inTokens = true
	case conn.login.started && conn.login.isFinal(token):
		t.acceptLogin(conn)
	}
}

// clientSays takes the user's name from the first token, and nothing else.
func (l *login) clientSays(token []byte) {
	if l.started {
		return
	}
	l.started = true
	var user []byte
	switch {
	case l.mechanism == "PLAIN":
		if parts := bytes.SplitN(token, []byte{0}, 3); len(parts) == 3 && len(parts[2]) > 0 {
			user = parts[1]
		}
	case strings.HasPrefix(l.mechanism, "SCRAM-"):
		if parts := bytes.SplitN(token, []byte(","), 4); len(parts) == 4 && bytes.HasPrefix(parts[2], []byte("n=")) {
			user = []byte(scramEscapes.Replace(string(parts[2][2:])))
		}
	case l.mechanism == "OAUTHBEARER":
		if parts := bytes.SplitN(token, []byte(","), 3); len(parts) == 3 && bytes.HasPrefix(parts[1], []byte("a=")) {
			user, _, _ = bytes.Cut(parts[1][2:], []byte{1})
		}
	}
	if len(user) > 0 {
		l.principal = "User:" + string(user)
	}
}

var scramEscapes = strings.NewReplacer("=2C", ",", "=3D", "=")

// isFinal reports whether a broker's token, sent without an error, accepts the login.
func (l *login) isFinal(token []byte) bool {
	switch {
	case strings.HasPrefix(l.mechanism, "SCRAM-"), l.mechanism == "":
		return bytes.HasPrefix(token, []byte("v=")) || len(token) == 0 && l.mechanism == ""
	case l.mechanism == "OAUTHBEARER":
		return len(token) == 0
	}
	// Kerberos shows success only by what follows.
	return l.mechanism != "GSSAPI"
}

func (t *Tracker) acceptLogin(conn *connection) {
	l := conn.login
	conn.login = login{mechanism: l.mechanism}
	conn.origin.Principal = l.principal
	t.scene.origin.Principal = l.principal
	e := t.begin(event.Auth, event.Info)
	e.Mechanism = l.mechanism
	e.OK = event.Some(true)
	t.send()
}

func (t *Tracker) refuseLogin(conn *connection, code int16, message, reason string) {
	e := t.begin(event.Auth, event.Warn)
	e.Mechanism = conn.login.mechanism
	e.Principal = conn.login.principal
	e.OK = event.Some(false)
	e.Reason = reason
	setError(e, code, message)
	conn.login = login{}
	t.send()
}

// abandonLogin reports the refusal that raw tokens have no way to say.
func (t *Tracker) abandonLogin(conn *connection, closed *decode.Notice) {
	if conn.login.inTokens && closed.FromBroker && !closed.Lossy {
		t.refuseLogin(conn, 0, "", "the broker hung up")
	}
}
