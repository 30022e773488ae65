package tlsdecrypt

import (
	"net/netip"
	"slices"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

const (
	// maxCurrent bounds the current keys of one pair of addresses. Ports are
	// used again, so they may be those of several connections.
	maxCurrent = 256
	// firstRecords is how far a key that cannot locate a record is tried.
	firstRecords = 8
)

// addCurrent takes a line that gives a key which was in use at some time.
func (k *KeyLog) addCurrent(fields []string) bool {
	ends, secret, ok := tlskey.ParseLine(fields)
	if !ok {
		return false
	}
	known := k.current.get(ends)
	if !slices.Contains(known, secret) {
		known = known[max(len(known)+1-maxCurrent, 0):]
		k.current.put(ends, append(slices.Clip(known), secret), k.path != "")
	}
	return true
}

// currentKeys returns the keys that a connection's two directions may have.
func (k *KeyLog) currentKeys(addrs [2]netip.AddrPort) []*tlskey.Key {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	var keys []*tlskey.Key
	for _, secret := range k.current.get(tlskey.EndsOf(addrs[0], addrs[1])) {
		key, err := secret.Key()
		if err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// startFromCurrent starts decrypting, if the key log has current keys.
func (s *session) startFromCurrent() bool {
	s.candidates = s.sink.keys.currentKeys(s.addrs)
	if s.candidates == nil {
		return false
	}
	s.state = decrypting
	for side := range s.sides {
		s.sides[side].effort = searchEffort
		s.sides[side].resyncing = s.sides[side].resyncing || s.note.JoinedLate
	}
	return true
}

// adoptKey gives a direction the candidate that opens a record, if one does.
// The candidate may be one update behind.
func (s *session) adoptKey(from stream.Side, room, record []byte) bool {
	for _, candidate := range s.candidates {
		d := direction{keys: []epochKey{{Key: candidate}}}
		d.hasNextKey()
		for _, key := range d.keys {
			seq, ok := key.Find(room, record, 0, firstRecords)
			if !ok {
				continue
			}
			s.sides[from].keys = []epochKey{key}
			s.sides[from].seq = seq
			s.note.Version = versionName(tls12)
			if key.IsTLS13() {
				s.note.Version = tls13Name
			}
			return true
		}
	}
	return false
}
