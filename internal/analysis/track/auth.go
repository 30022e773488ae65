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
	// delegationToken is true if the principal is the id of a token.
	delegationToken bool
	// lifetimeMillis is known if the broker will end the session.
	lifetimeMillis event.Opt[int64]
}

func followSASLHandshake(x *exchange) {
	conn := x.conn
	request, response := parse[*kmsg.SASLHandshakeRequest, *kmsg.SASLHandshakeResponse](x)
	conn.login = login{mechanism: request.Mechanism}
	switch {
	case response == nil || response.ErrorCode == 0:
	case response.ErrorCode == kerr.IllegalSaslState.Code && conn.origin.Principal == "":
		e := x.begin(event.ProtocolMismatch, event.Warn)
		e.ClientSpeaks = event.SpeaksSASL
		e.BrokerSpeaks = event.SpeaksKafka
		e.Mechanism = request.Mechanism
		setError(e, response.ErrorCode, "")
		x.send()
	case response.ErrorCode == kerr.IllegalSaslState.Code:
		conn.refuseLogin(&x.context, response.ErrorCode, "", "the connection is logged in already, as "+conn.origin.Principal)
	case len(response.SupportedMechanisms) == 0:
		conn.refuseLogin(&x.context, response.ErrorCode, "", "")
	default:
		conn.refuseLogin(&x.context, response.ErrorCode, "", "the broker offers "+strings.Join(response.SupportedMechanisms, ", "))
	}
}

// describeSASLAuthenticate gives the exchange that ends a login its principal.
func describeSASLAuthenticate(x *exchange) {
	request, response := parse[*kmsg.SASLAuthenticateRequest, *kmsg.SASLAuthenticateResponse](x)
	l := x.conn.login
	if response != nil && response.ErrorCode == 0 && l.isFinal(response.SASLAuthBytes) {
		l.clientSays(request.SASLAuthBytes)
		x.origin.Principal = l.principal
	}
}

func followSASLAuthenticate(x *exchange) {
	conn := x.conn
	request, response := parse[*kmsg.SASLAuthenticateRequest, *kmsg.SASLAuthenticateResponse](x)
	conn.login.clientSays(request.SASLAuthBytes)
	if response != nil && response.SessionLifetimeMillis > 0 {
		conn.login.lifetimeMillis = event.Some(response.SessionLifetimeMillis)
	}
	switch {
	case response == nil:
	case response.ErrorCode != 0:
		conn.refuseLogin(&x.context, response.ErrorCode, deref(response.ErrorMessage), "")
	case conn.login.isFinal(response.SASLAuthBytes):
		conn.acceptLogin(&x.context)
	default:
		conn.login.inTokens = conn.login.mechanism == "GSSAPI"
	}
}

func (c *connection) saslToken(at *context, fromBroker bool, token []byte) {
	switch {
	case c.login.mechanism == "":
		// Without a handshake, these may not be a login at all.
	case !fromBroker:
		c.login.clientSays(token)
		c.login.inTokens = true
	case c.login.started && c.login.isFinal(token):
		c.acceptLogin(at)
	}
}

// inferLogin ends a login whose success shows only in that a request is answered.
func (c *connection) inferLogin(x *exchange) {
	if c.login.inTokens && !x.isSASL() {
		c.acceptLogin(&x.context)
	}
}

func (x *exchange) isSASL() bool {
	return x.key() == kmsg.SASLHandshake || x.key() == kmsg.SASLAuthenticate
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
			l.delegationToken = asksForTokenAuth(string(parts[3]))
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

// asksForTokenAuth reads the nonce and the extensions of SCRAM's first message.
func asksForTokenAuth(attributes string) bool {
	for attribute := range strings.SplitSeq(attributes, ",") {
		if value, ok := strings.CutPrefix(attribute, "tokenauth="); ok {
			return strings.EqualFold(value, "true")
		}
	}
	return false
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

func (c *connection) acceptLogin(at *context) {
	l := c.login
	c.login = login{mechanism: l.mechanism}
	c.origin.Principal = l.principal
	at.origin.Principal = l.principal
	e := at.begin(event.Auth, event.Info)
	e.Mechanism = l.mechanism
	e.DelegationToken = l.delegationToken
	e.TimeoutMillis = l.lifetimeMillis
	e.OK = event.Some(true)
	at.send()
}

func (c *connection) refuseLogin(at *context, code int16, message, reason string) {
	e := at.begin(event.Auth, event.Warn)
	e.Mechanism = c.login.mechanism
	e.Principal = c.login.principal
	e.DelegationToken = c.login.delegationToken
	e.OK = event.Some(false)
	e.Reason = reason
	setError(e, code, message)
	c.login = login{}
	at.send()
}

// abandonLogin reports the refusal that raw tokens have no way to say.
func (c *connection) abandonLogin(at *context, closed *decode.Notice) {
	if c.login.inTokens && closed.FromBroker && !closed.Lossy {
		c.refuseLogin(at, 0, "", "the broker hung up")
	}
}
