package state

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// HangUp is what the traffic shows of why a broker closed a connection. A
// broker refuses many things in this one way, and says nothing.
type HangUp uint8

// The reasons.
const (
	// NoHangUp means that the broker did not close it.
	NoHangUp HangUp = iota
	Unexplained
	// Announced means that an event has said why: a refused login, for one.
	Announced
	VersionTooOld
	VersionTooNew
	NoLogin
	SessionExpired
	RequestTooLarge
	// OnHandshake is a hang-up before the first answer.
	OnHandshake
)

// smallestLimit is the least size at which a request may be too large. Hosted
// services allow about 1 MB, and a SASL listener 512 KiB before the login.
const smallestLimit = 512 << 10

func (s *State) whyHungUp(e *event.Event, c *Conn) HangUp {
	request := c.Waiting
	switch {
	case c.explained:
		return Announced
	case c.Lossy || e.Unanswered.Value == 0:
		return Unexplained
	case c.Login.Lifetime > 0 && s.At-c.Login.At >= c.Login.Lifetime-time.Second && s.At-request.Sent < time.Second:
		return SessionExpired
	case c.Encrypted || !e.APIKey.Known:
		return Unexplained
	}
	key := e.APIKey.Value
	l := c.Listener
	lowest, highest, listed := l.Versions(e.API)
	// The broker reads a request's size and header first, and hangs up at once.
	atOnce := s.At-request.Sent < 2*time.Second || request.Sent == 0
	switch version := e.APIVersion.Value; {
	case key == kafka.APIVersions && c.Answered == 0 && c.Opened != 0:
		return OnHandshake
	case l.Answered != 0 && listed && version > highest && key != kafka.APIVersions:
		return VersionTooNew
	case l.Answered != 0 && atOnce && (listed && version < lowest || !l.Before4 && kafka.RemovedIn4(key, version)):
		return VersionTooOld
	case request.Partial && request.Bytes >= smallestLimit && atOnce:
		return RequestTooLarge
	case c.lacksLogin(key):
		return NoLogin
	case c.Answered == 0 && c.Opened != 0:
		return OnHandshake
	}
	return Unexplained
}

// lacksLogin reports whether a hang-up looks like that of a SASL listener,
// which answers ApiVersions and closes on anything else but a login.
func (c *Conn) lacksLogin(key int16) bool {
	l := c.Listener
	if c.Working || c.Opened == 0 || kafka.IsHandshake(key) {
		return false
	}
	return l.WantsSASL || c.Answered != 0 && !l.NeedsNoSASL
}
