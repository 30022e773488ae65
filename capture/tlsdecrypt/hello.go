package tlsdecrypt

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"

	"golang.org/x/crypto/cryptobyte"
)

const (
	tls12 = tls.VersionTLS12
	tls13 = tls.VersionTLS13

	typeClientHello = 1
	typeServerHello = 2
	typeTicket      = 4
	// maxHello is the most that a hello's fields can add up to.
	maxHello = 1 << 18

	extensionServerName = 0
	extensionALPN       = 16
	extensionTicket     = 35
	extensionEarlyData  = 42
	extensionVersions   = 43
)

// retryRandom marks a ServerHello that is really a HelloRetryRequest.
var retryRandom = random(sha256.Sum256([]byte("HelloRetryRequest")))

// hello is what matters of a ClientHello or a ServerHello.
type hello struct {
	random         random
	version, suite uint16
	serverName     string
	protocols      []string
	earlyData      bool
	// sessionID and ticket name a TLS 1.2 session that may be resumed.
	sessionID, ticket string
}

// parseHello returns nil for a message that is not a well-formed hello.
func parseHello(kind byte, body cryptobyte.String) *hello {
	h := new(hello)
	var skipped, extensions cryptobyte.String
	ok := body.ReadUint16(&h.version) && body.CopyBytes(h.random[:]) && body.ReadUint8LengthPrefixed(&skipped)
	h.sessionID = string(skipped)
	if kind == typeClientHello {
		ok = ok && body.ReadUint16LengthPrefixed(&skipped) && body.ReadUint8LengthPrefixed(&skipped)
	} else {
		ok = ok && body.ReadUint16(&h.suite) && body.Skip(1)
	}
	if !ok || !body.Empty() && !body.ReadUint16LengthPrefixed(&extensions) {
		return nil
	}
	for !extensions.Empty() {
		var id uint16
		var value, list, item cryptobyte.String
		if !extensions.ReadUint16(&id) || !extensions.ReadUint16LengthPrefixed(&value) {
			return nil
		}
		switch id {
		case extensionServerName:
			if value.ReadUint16LengthPrefixed(&list) && list.Skip(1) && list.ReadUint16LengthPrefixed(&item) {
				h.serverName = string(item)
			}
		case extensionALPN:
			value.ReadUint16LengthPrefixed(&list)
			for list.ReadUint8LengthPrefixed(&item) {
				h.protocols = append(h.protocols, string(item))
			}
		case extensionTicket:
			h.ticket = string(value)
		case extensionEarlyData:
			h.earlyData = true
		case extensionVersions:
			if kind == typeServerHello {
				value.ReadUint16(&h.version)
			}
		}
	}
	return h
}

var tls13Name = versionName(tls13)

func versionName(version uint16) string {
	if version >= tls.VersionTLS10 && version <= tls13 {
		return fmt.Sprintf("1.%d", version-tls.VersionTLS10)
	}
	return tls.VersionName(version)
}
