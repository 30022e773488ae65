package gate

import (
	"slices"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/internal/capfile/tlskey"
)

// findKeys lets the connection go, decrypted, if an offer opens it.
func (c *conn) findKeys() bool {
	if c.records() == 0 {
		return false
	}
	pool := c.gate.pool
	candidates, version := pool.since(c.tried, PortsOf(c.info.Addrs[0].Port(), c.info.Addrs[1].Port()))
	c.tried = version
	for _, candidate := range candidates {
		secrets := c.choose(candidate.pairs)
		if secrets != nil {
			pool.take(candidate.offer)
			c.decrypt(candidate.offer.Owner, secrets)
			return true
		}
	}
	return false
}

// choose returns the secrets that open the connection. While only one direction
// is proven, it adds each secret that may be the other's.
func (c *conn) choose(pairs [][]tlskey.Secret) []tlskey.Secret {
	var proven, partners []tlskey.Secret
	for _, pair := range pairs {
		for _, secret := range pair {
			if !c.isOpenedBy(secret) {
				continue
			}
			partners = append(partners, pair...)
			if !slices.Contains(proven, secret) {
				proven = append(proven, secret)
			}
		}
	}
	if len(proven) == len(c.samplers) {
		return proven
	}
	return partners
}

func (c *conn) isOpenedBy(secret tlskey.Secret) bool {
	key, err := secret.Key()
	if err != nil {
		return false
	}
	room := c.gate.room[:]
	return c.samplers[0].opens(key, room, c.info.FromStart) || c.samplers[1].opens(key, room, c.info.FromStart)
}

// decrypt gives the connection a key log of its own, which ends with it.
func (c *conn) decrypt(owner Owner, secrets []tlskey.Secret) {
	var lines []byte
	for _, secret := range secrets {
		lines = append(lines, secret.Line(tlskey.EndsOf(c.info.Addrs[0], c.info.Addrs[1]))...)
	}
	c.gate.processes.Opened(lines)
	var keys tlsdecrypt.KeyLog
	keys.Add(lines)
	if !c.owned {
		c.owner = owner
	}
	c.release(tlsdecrypt.New(c.gate.Sink, &keys).Open(c.named(), c.opened))
}
