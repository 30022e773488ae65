package tlsdecrypt_test

import (
	"bytes"
	"crypto/tls"
	"encoding/hex"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

var addrs = [2]netip.AddrPort{netip.MustParseAddrPort("[2001:db8::a]:40000"), netip.MustParseAddrPort("[2001:db8::1]:9093")}

// currentKeys turns an ordinary key log into one that gives current keys.
func currentKeys(keyLog []byte, suite tlskey.Suite, writes []write) *tlsdecrypt.KeyLog {
	const randomAt = 11 // after the headers of the record and the hello, and the version
	var secrets []tlskey.Secret
	for line := range strings.Lines(string(keyLog)) {
		fields := strings.Fields(line)
		switch fields[0] {
		case "CLIENT_TRAFFIC_SECRET_0", "SERVER_TRAFFIC_SECRET_0":
			secrets = append(secrets, tlskey.Secret{Suite: suite, Material: string(must(hex.DecodeString(fields[2])))})
		case "CLIENT_RANDOM":
			client, server := suite.Split(must(hex.DecodeString(fields[2])), writes[0].data[randomAt:][:32], writes[1].data[randomAt:][:32])
			secrets = append(secrets, server, client)
		}
	}
	keys := new(tlsdecrypt.KeyLog)
	for _, secret := range secrets {
		keys.Add([]byte(secret.Line(tlskey.EndsOf(addrs[0], addrs[1]))))
	}
	return keys
}

func playBetween(keys *tlsdecrypt.KeyLog, fromStart bool, writes []write) *result {
	r := new(result)
	s := tlsdecrypt.New(r, keys).Open(stream.Info{Addrs: addrs, FromStart: fromStart}, stream.Mark{})
	feed(s, writes)
	s.Close(stream.End{}, stream.Mark{})
	return r
}

func TestCurrentKeysOpenASessionAtAnyPoint(t *testing.T) {
	for _, c := range []conversation{
		talk(t, tls.VersionTLS13),
		talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256),
		talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384),
	} {
		keys := currentKeys(c.keyLog, tlskey.Suite(c.state.CipherSuite), c.writes)
		playBetween(keys, true, cut(c.writes, 3)).wantBoth(t, c.sent)
		segments := cut(c.writes, 1448)
		for start := 1; start < len(segments)-8; start++ {
			r := playBetween(keys, false, segments[start:])
			if n := r.note(t); !n.Decrypted || "TLS "+n.Version != tls.VersionName(c.state.Version) {
				t.Fatalf("%x from segment %d: %+v", c.state.CipherSuite, start, n)
			}
			for side, out := range r.out {
				var onWire int
				for _, w := range segments[start:] {
					if w.from == stream.Side(side) {
						onWire += len(w.data)
					}
				}
				// At most the record that was under way is lost.
				if len(out) == 0 || !bytes.HasSuffix(c.sent, out) || len(out) < onWire-(1<<14)-4000 {
					t.Errorf("%x from segment %d: side %d has %d bytes of %d", c.state.CipherSuite, start, side, len(out), onWire)
				}
			}
		}
	}
}

func TestCurrentKeysOfChaChaOpenASessionFromItsStart(t *testing.T) {
	c := talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256)
	playBetween(currentKeys(c.keyLog, tlskey.ChaChaTLS12, c.writes), true, c.writes).wantBoth(t, c.sent)
}

func TestAnotherSessionsCurrentKeysOpenNothing(t *testing.T) {
	for _, version := range versions {
		c := talk(t, version)
		other := talk(t, version)
		r := playBetween(currentKeys(other.keyLog, tlskey.Suite(other.state.CipherSuite), other.writes), false, c.writes[6:])
		r.wantBoth(t, nil)
		if n := r.note(t); n.Decrypted || !strings.Contains(n.Reason, "do not decrypt") {
			t.Errorf("%+v", n)
		}
	}
}

// expectUpdatesFollowedInMidStream joins a session of TestOpenSSL at its first line.
func expectUpdatesFollowedInMidStream(t *testing.T, keyLog []byte, writes []write) {
	t.Helper()
	const lineOnWire = 5 + len("abc0\n") + 1 + tlskey.TagSize
	// The line may have shared a segment with the handshake's end.
	ending := func(w write) []byte { return w.data[max(0, len(w.data)-lineOnWire):] }
	start := slices.IndexFunc(writes, func(w write) bool {
		return w.from == stream.Dialer && bytes.HasPrefix(ending(w), []byte{23, 3, 3, 0, byte(lineOnWire - 5)})
	})
	joined := slices.Clone(writes[start:])
	joined[0].data = ending(joined[0])
	suite := tlskey.AES128TLS13
	if len(keyLog)-bytes.LastIndexByte(keyLog, ' ') > 2*48 {
		suite = tlskey.AES256TLS13
	}
	r := playBetween(currentKeys(keyLog, suite, nil), false, joined)
	if string(r.out[0]) != "abc0\nabc1\nabc2\n" || string(r.out[1]) != "0cba\n1cba\n2cba\n" {
		t.Errorf("in mid-stream: %q, %+v", r.out, r.notes)
	}
}
