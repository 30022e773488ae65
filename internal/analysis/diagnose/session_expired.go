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
	events: []event.Kind{event.ConnectionClose},
})

type sessionExpired struct{ base }

type expiredSession struct {
	finding
	lifetime time.Duration
	api      string
}

func (x *sessionExpired) observe(e *event.Event, c *state.Conn) {
	if c.HangUp != state.SessionExpired {
		return
	}
	s := open[expiredSession](&x.base, c.Client.Family.Name(), e)
	s.noteClient(e)
	s.lifetime = c.Login.Lifetime
	s.api = e.API
	s.raise()
}

func (x *sessionExpired) explain(i *progress.Impact, s *progress.Sign) incident {
	if !s.HungUpFor(state.SessionExpired) {
		return nil
	}
	return ifOpen(find[expiredSession](&x.base, s.Conn.Cluster, i.Client.Family.Name()))
}

func (s *expiredSession) describe() (msg, advice string) {
	return sentences(fmt.Sprintf("%s did not re-authenticate before its SASL session of %s expired, so %s hung up on its next request (%s), %s",
			s.clients, text.Duration(s.lifetime), s.origin.BrokerName(), s.api, s.often())),
		"Use a client library that re-authenticates (KIP-368), or have it reconnect before the session ends. " +
			"The lifetime is the broker's connections.max.reauth.ms, or what is left of the token's if that is less."
}
