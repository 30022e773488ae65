package tlsdecrypt

import "crypto/sha256"

// generationSize bounds what would otherwise grow for as long as a capture
// runs. Between this many sessions and twice as many are kept.
const generationSize = 1 << 16

// generations is a map that can forget its older half.
type generations[K comparable, V any] struct{ newer, older map[K]V }

func (g *generations[K, V]) get(id K) V {
	if session, ok := g.newer[id]; ok {
		return session
	}
	return g.older[id]
}

func (g *generations[K, V]) put(id K, session V, bounded bool) {
	if g.newer == nil || bounded && len(g.newer) >= generationSize {
		g.older = g.newer
		g.newer = make(map[K]V)
	}
	g.newer[id] = session
}

// keyLookup is what a key log knows of one session.
type keyLookup struct {
	secrets
	// complete says that both directions' data can be decrypted, and later
	// that the log may yet make it so.
	complete, later bool
	// given is false when there is no key log at all.
	given bool
}

func (k *KeyLog) lookup(client, server *hello) keyLookup {
	if k == nil {
		return keyLookup{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	found := keyLookup{later: k.path != "", given: k.path != "" || k.sessions.newer != nil || k.current.newer != nil}
	found.secrets, found.complete = k.find(client, server)
	if !found.complete && found.later {
		// A log that cannot be read just now shows as missing secrets.
		_ = k.catchUp()
		found.secrets, found.complete = k.find(client, server)
	}
	return found
}

func (k *KeyLog) find(client, server *hello) (found secrets, complete bool) {
	found = k.sessions.get(client.random)
	if server.version == tls13 {
		return found, found[clientTrafficSecret] != nil && found[serverTrafficSecret] != nil
	}
	if found[masterSecret] == nil {
		found = k.sessions.get(sha256.Sum256([]byte(server.sessionID)))
	}
	// Go logs nothing for a resumed TLS 1.2 session, which keeps its old secret.
	resumed := client.sessionID == server.sessionID
	for _, name := range []string{client.ticket, client.sessionID} {
		if resumed && found[masterSecret] == nil {
			found = k.resumable.get(sha256.Sum256([]byte(name)))
		}
	}
	return found, found[masterSecret] != nil
}

// remember keeps a master secret under a session id or a ticket.
func (k *KeyLog) remember(name string, master []byte) {
	if name == "" || master == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.resumable.put(sha256.Sum256([]byte(name)), secrets{masterSecret: master}, true)
}
