package diagnose

import (
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/text"
)

var _ = register[sessionExpired](kind{
	name: "session_expired", level: event.Warn, rank: proven, quiet: time.Hour,
	when:   "A broker hangs up when a SASL session's lifetime has ended, because the client did not log in again.",
	events: []event.Kind{event.ConnectionClose, event.Auth},
})

type sessionExpired struct{ base }

type expiredSession struct {
	finding
	lifetime time.Duration
	api      string
	broker   *state.Broker
}

func (x *sessionExpired) observe(e *event.Event, c *state.Conn) {
	if e.Kind == event.Auth {
		x.loggedIn(e, c)
		return
	}
	if c.HangUp != state.SessionExpired && !x.mayHaveExpired(c) {
		return
	}
	s := open[expiredSession](&x.base, c.Client.Family.Name(), e)
	s.noteClient(e)
	s.likely = c.HangUp != state.SessionExpired
	s.lifetime = choose(s.likely, x.At-c.Login.At, c.Login.Lifetime)
	s.api = e.API
	s.broker = c.Broker
	if !s.likely {
		s.raise()
	}
}

// mayHaveExpired is for a client that is not told the lifetime. The broker hangs
// up the moment that it reads the first request after the end.
func (x *sessionExpired) mayHaveExpired(c *state.Conn) bool {
	const atOnce, shortestLifetime = 250 * time.Millisecond, 2 * time.Second
	return c.HangUp == state.Unexplained && c.Login.Untold && c.Waiting.Sent != 0 && !c.Lossy && !c.Waiting.Partial &&
		x.At-c.Waiting.Sent < atOnce && x.At-c.Login.At >= shortestLifetime
}

// loggedIn confirms a suspicion: a broker that had stopped would not be back so soon.
func (x *sessionExpired) loggedIn(e *event.Event, c *state.Conn) {
	s := find[expiredSession](&x.base, c.Cluster, c.Client.Family.Name())
	if s != nil && e.OK.Value && s.origin.Broker == e.Broker && x.At-s.last < state.DetectionTime && s.broker.Dials.Last < s.last {
		s.raise()
	}
}

func (x *sessionExpired) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.HungUpFor(state.SessionExpired) {
		return nil
	}
	return ifOpen(find[expiredSession](&x.base, s.Conn.Cluster, i.Client.Family.Name()))
}

func (s *expiredSession) describe() (msg, advice string) {
	msg = sentences(fmt.Sprintf("%s did not re-authenticate before its SASL session of %s expired, so %s hung up on its next request (%s), %s",
		s.clients, text.Duration(s.lifetime), s.origin.BrokerName(), s.api, s.often()))
	if s.likely {
		msg = sentences(
			fmt.Sprintf("%s hung up on a request (%s) of %s %s after its login, %s, and took a new login at once", capital(s.broker.Name()), s.api, s.clients, text.Duration(s.lifetime), s.often()),
			"That is how a SASL session's lifetime ends, and this client's version of the login cannot re-authenticate",
			"A proxy that cuts connections looks the same, but the broker's log would then have no expired session")
	}
	return msg,
		"Use a client library that re-authenticates (KIP-368), or have it reconnect before the session ends. " +
			"The lifetime is the broker's connections.max.reauth.ms, or what is left of the token's if that is less."
}
