package decode

import (
	"bytes"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// gssapiTag begins Kerberos's first token.
const gssapiTag = 0x60

// isToken tells tokens from the frames around them. How many tokens there are
// depends on the mechanism, so they end with the first request that decodes.
func (s *session) isToken(fromBroker bool, frame Frame) bool {
	if fromBroker {
		return len(frame.Raw) < 4 || s.waitingFor(wire.Int32(frame.Raw)) < 0
	}
	header, ok := wire.ParseRequestHeader(frame.Raw)
	if frame.Partial && len(frame.Raw) >= wire.FixedHeaderSize && schema.Request(header.Key, header.Version) != nil {
		return false
	}
	if !ok {
		return true
	}
	_, err := wire.RequestBody(frame.Raw, header.Size, header.Key, header.Version).Check()
	return err != nil && (s.clientID == "" || string(header.ClientID) != s.clientID)
}

// readsLikeToken catches the tokens whose handshake was missed. Read as a
// header, a password could come out as a correlation id or a client id.
//
// Tokens are Kerberos's, or else text with PLAIN's two NULs or OAUTHBEARER's
// ^A between the parts. Kafka's own frames have more NULs in their first bytes.
func readsLikeToken(raw []byte) bool {
	const distinctive, kerberosID = 32, "\x06\x09\x2a\x86\x48\x86"
	if len(raw) < wire.FixedHeaderSize {
		return false
	}
	raw = raw[:min(len(raw), distinctive)]
	if raw[0] == gssapiTag && bytes.Contains(raw, []byte(kerberosID)) {
		return true
	}
	nuls := 0
	for _, b := range raw {
		if b == 0 {
			nuls++
		}
		if nuls > 2 || b > 1 && b < ' ' || b == 0xff {
			return false
		}
	}
	return true
}
