package tlsdecrypt

import (
	"bytes"
	"cmp"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

// A program writes its secrets during the handshake, but may buffer them. A
// session waits this long for a followed log, and holds this much meanwhile.
const (
	secretsWait    = 5 * time.Second
	maxHeld        = 4 << 20
	maxHeldInTotal = 32 << 20
	callOverhead   = 128
)

func (s *session) hold(c call) {
	c.data = bytes.Clone(c.data)
	s.held = append(s.held, c)
	s.last = c.at
	s.heldBytes += len(c.data) + callOverhead
	s.sink.heldBytes += len(c.data) + callOverhead
	s.retry(s.heldBytes > maxHeld || s.sink.heldBytes > maxHeldInTotal)
}

// retry looks for the secrets of a session that awaits them.
func (s *session) retry(lastChance bool) {
	if s.state != awaitingSecrets {
		return
	}
	found := s.sink.keys.lookup(s.hellos[s.note.Client], s.hellos[s.note.Client.Other()])
	fromCurrent := !found.complete && s.startFromCurrent()
	switch {
	case fromCurrent:
	case found.complete:
		s.state = decrypting
		if err := s.install(found.secrets); err != nil {
			s.stopDecrypting(err.Error(), s.last)
		}
	case found.later && !lastChance:
		return
	case found.given:
		s.stopDecrypting("its secrets are not in the key log", s.last)
	default:
		s.stopDecrypting("no key log was given", s.last)
	}
	held := s.held
	if len(held) > 0 {
		s.sink.heldBytes -= s.heldBytes
		s.held = nil
		s.heldBytes = 0
	}
	for _, c := range held {
		if c.data != nil {
			s.data(c.from, c.data, c.at)
		} else {
			s.gap(c.from, c.size, c.cause, c.at)
		}
	}
}

func (s *session) install(found secrets) error {
	client := s.note.Client
	server := s.note.Client.Other()
	s.sides[client].effort = searchEffort
	s.sides[server].effort = searchEffort
	if s.hellos[server].version == tls12 {
		s.master = found[masterSecret]
		s.sink.keys.remember(s.hellos[server].sessionID, s.master)
		clientSecret, serverSecret := s.suite.Split(s.master, s.hellos[client].random[:], s.hellos[server].random[:])
		return cmp.Or(s.sides[client].addKey(clientSecret, false), s.sides[server].addKey(serverSecret, false))
	}
	for _, epoch := range []struct {
		from stream.Side
		kind int
	}{{client, clientHandshakeSecret}, {server, serverHandshakeSecret}, {client, clientTrafficSecret}, {server, serverTrafficSecret}} {
		if found[epoch.kind] == nil {
			continue // some tools log only the traffic secrets
		}
		secret := tlskey.Secret{Suite: s.suite, Material: string(found[epoch.kind])}
		if err := s.sides[epoch.from].addKey(secret, epoch.kind < clientTrafficSecret); err != nil {
			return err
		}
	}
	return nil
}

func (d *direction) addKey(secret tlskey.Secret, handshake bool) error {
	key, err := secret.Key()
	d.keys = append(d.keys, epochKey{Key: key, handshake: handshake})
	return err
}
