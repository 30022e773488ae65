package redact

import (
	"bytes"

	"kafkatap/internal/kafka/schema"
)

// BlankToken overwrites a SASL token in place, but for the part that names the
// user or says that a login succeeded. It goes by the token's shape, because
// the handshake that chose the mechanism may not have been seen.
func BlankToken(token []byte, fromBroker bool) {
	public := publicClientPrefix(token)
	if fromBroker {
		// A SCRAM server's last message is v= and its signature.
		public = len(token) - len(bytes.TrimPrefix(token, []byte("v=")))
	}
	fill(token[public:])
}

func publicClientPrefix(token []byte) int {
	// PLAIN is authorisation id, user and password, with a NUL between them.
	if parts := bytes.SplitN(token, []byte{0}, 3); len(parts) == 3 && schema.IsText(parts[0]) && schema.IsText(parts[1]) {
		return len(token) - len(parts[2])
	}
	// SCRAM and OAUTHBEARER begin with a GS2 header: n,, or n,a=NAME,
	parts := bytes.SplitN(token, []byte(","), 4)
	if len(parts) < 3 || len(parts[0]) != 1 || len(parts[1]) > 0 && !bytes.HasPrefix(parts[1], []byte("a=")) || !schema.IsText(parts[1]) {
		return 0
	}
	if len(parts) == 4 && bytes.HasPrefix(parts[2], []byte("n=")) {
		return len(token) - len(parts[3])
	}
	return len(parts[0]) + len(parts[1]) + 2
}
