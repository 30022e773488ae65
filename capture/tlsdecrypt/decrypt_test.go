package tlsdecrypt_test

import (
	"bytes"
	"crypto/tls"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/stream"
)

var versions = []uint16{tls.VersionTLS12, tls.VersionTLS13}

func TestCiphersInPiecesOfAnySize(t *testing.T) {
	for name, c := range map[string]conversation{
		"1.3":         talk(t, tls.VersionTLS13),
		"1.2 AES-128": talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256),
		"1.2 AES-256": talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384),
		"1.2 ChaCha":  talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256),
		"1.2 RSA":     talk(t, tls.VersionTLS12, tls.TLS_RSA_WITH_AES_128_GCM_SHA256),
	} {
		for _, size := range []int{1, 3, 1448, 1 << 20} {
			r := play(keysOf(c.keyLog), true, cut(c.writes, size))
			r.wantBoth(t, c.sent)
			if n := r.note(t); n.Version != name[:3] || !n.Decrypted || !n.Answered || n.Reason != "" ||
				n.ServerName != "broker.example" || !slices.Equal(n.Protocols, []string{"one", "two"}) {
				t.Errorf("%s in pieces of %d: %+v", name, size, n)
			}
		}
	}
}

func TestResumption(t *testing.T) {
	for _, version := range versions {
		client, server := configs(version)
		first := converse(t, client, server)
		c := converse(t, client, server)
		if !c.state.DidResume {
			t.Fatal("the session was not resumed")
		}
		keys := keysOf(append(first.keyLog, c.keyLog...))
		play(keys, true, first.writes).wantBoth(t, first.sent)
		play(keys, true, c.writes).wantBoth(t, c.sent)
	}
}

func TestHelloRetryRequest(t *testing.T) {
	client, server := configs(tls.VersionTLS13)
	server.CurvePreferences = []tls.CurveID{tls.CurveP384}
	c := converse(t, client, server)
	if !c.state.HelloRetryRequest {
		t.Fatal("the server did not ask for a second hello")
	}
	play(keysOf(c.keyLog), true, c.writes).wantBoth(t, c.sent)
}

func TestTrafficSecretsAloneSuffice(t *testing.T) {
	c := talk(t, tls.VersionTLS13)
	play(keysOf(bytes.ReplaceAll(c.keyLog, []byte("HANDSHAKE"), nil)), true, c.writes).wantBoth(t, c.sent)
}

func TestAnyOneSegmentLost(t *testing.T) {
	for _, version := range versions {
		c := talk(t, version)
		segments, recovered := cut(c.writes, 1448), 0
		for i := range segments {
			segments[i].lost = true
			r := play(keysOf(c.keyLog), true, segments)
			segments[i].lost = false
			if !r.note(t).Decrypted {
				continue
			}
			recovered++
			for side, out := range r.out {
				before, behind, gap := bytes.Cut(out, []byte("|"))
				missing := len(c.sent) - len(before) - len(behind)
				if !bytes.HasPrefix(c.sent, before) || !bytes.HasSuffix(c.sent, behind) || missing > 1<<14 || missing > 0 && !gap {
					t.Errorf("%x, segment %d lost: side %d has %d bytes, gap %t, then %d, of %d", version, i, side, len(before), gap, len(behind), len(c.sent))
				}
			}
		}
		// Only the hellos are beyond repair.
		if recovered < len(segments)-4 {
			t.Errorf("%x: recovered from %d of %d losses", version, recovered, len(segments))
		}
	}
}

func TestReasons(t *testing.T) {
	c := talk(t, tls.VersionTLS13)
	cbc, old := talk(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA), talk(t, tls.VersionTLS11)
	wrong := regexp.MustCompile(`[0-9a-f]{8}\n`).ReplaceAll(c.keyLog, []byte("00000000\n"))
	oneSided := slices.DeleteFunc(slices.Clone(c.writes), func(w write) bool { return w.from == stream.Listener })
	answer := func(text string) []write { return []write{c.writes[0], {from: stream.Listener, data: []byte(text)}} }
	for _, test := range []struct {
		r        *result
		answered bool
		reason   string
	}{
		{play(nil, true, c.writes), true, "no key log"},
		{play(keysOf(cbc.keyLog), true, c.writes), true, "not in the key log"},
		{play(keysOf(wrong), true, c.writes), true, "do not decrypt"},
		{play(keysOf(cbc.keyLog), true, cbc.writes), true, "AES_128_CBC_SHA"},
		{play(keysOf(old.keyLog), true, old.writes), true, "only TLS 1.2 and 1.3"},
		{play(keysOf(c.keyLog), true, oneSided), true, "not in the capture"},
		{play(nil, true, c.writes[:1]), false, "not answered"},
		{play(nil, true, answer("HTTP/1.1 400 Bad Request")), false, "other than TLS"},
		{play(nil, true, answer("\x15\x03\x03\x00\x02\x02\x28")), true, "handshake failure"},
	} {
		test.r.wantBoth(t, nil)
		if n := test.r.note(t); n.Decrypted || n.Answered != test.answered || !strings.Contains(n.Reason, test.reason) {
			t.Errorf("want %q, got %+v", test.reason, n)
		}
	}
}

func TestJoinedLate(t *testing.T) {
	segments := cut(talk(t, tls.VersionTLS13).writes, 1448)
	for start := 1; start < len(segments)-6; start++ {
		if n := play(nil, false, segments[start:]).note(t); n.Decrypted || !n.Answered {
			t.Errorf("from segment %d: %+v", start, n)
		}
	}
}

func TestPlainConnectionsPassUnchanged(t *testing.T) {
	records := strings.Repeat("\x17\x03\x03\x00\x01x", 5)
	for _, said := range [][2]string{
		{"\x00\x00\x00\x08abcdefgh", "\x15\x03\x03\x00\x02\x02\x50"},
		{"\x16\x03", ""}, {"\x16\x03", "hello"}, {"PROX", ""}, {"PROXY UNKNOWN\r\nhello", "hello"},
		{"PROXY " + strings.Repeat("x", 200), ""}, {"\r\n\r\nhello", ""},
		{"\x00\x00\x00\x04abcd", records},
	} {
		for _, size := range []int{1, 1000} {
			writes := []write{{from: stream.Dialer, data: []byte(said[0])}}
			if said[1] != "" {
				writes = append(writes, write{from: stream.Listener, data: []byte(said[1])})
			}
			for _, fromStart := range []bool{true, false} {
				r := play(nil, fromStart, cut(writes, size))
				if string(r.out[0]) != said[0] || string(r.out[1]) != said[1] || len(r.notes) > 0 || r.closed != 1 {
					t.Errorf("%q became %q, with notes %+v", said, r.out, r.notes)
				}
			}
		}
	}
}

func TestProxyHeaderBeforeTheHello(t *testing.T) {
	c := talk(t, tls.VersionTLS13)
	for _, header := range []string{"PROXY TCP4 10.0.0.1 10.0.0.2 1 2\r\n", "\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0cabcdefghijkl"} {
		for _, size := range []int{1, 7, 1 << 20} {
			writes := slices.Clone(c.writes)
			writes[0].data = append([]byte(header), writes[0].data...)
			r := play(keysOf(c.keyLog), true, cut(writes, size))
			if string(r.out[stream.Dialer]) != header+string(c.sent) {
				t.Errorf("%q in pieces of %d: got %.60q", header, size, r.out[stream.Dialer])
			}
		}
	}
}

// results keeps each connection apart.
type results struct{ all []*result }

func (*results) Note(stream.Note, stream.Mark) {}
func (*results) Tick(time.Time)                {}
func (r *results) Open(stream.Info, stream.Mark) stream.Stream {
	r.all = append(r.all, new(result))
	return r.all[len(r.all)-1]
}

func TestRecordingDecryptsToWholeKafkaFrames(t *testing.T) {
	keys := new(tlsdecrypt.KeyLog)
	if err := keys.Load("../../pcaps/tls.keylog"); err != nil {
		t.Fatal(err)
	}
	var got results
	must(capture.Read(t.Context(), []string{"../../pcaps/tls.pcap"}, tlsdecrypt.New(&got, keys), capture.Options{}))
	requests, seen := 0, map[string]bool{}
	for _, r := range got.all {
		seen[r.note(t).Version] = r.note(t).Decrypted
		for side, out := range r.out {
			for ; len(out) > 0; requests += 1 - side {
				out = out[4+int(out[1])<<16+int(out[2])<<8+int(out[3]):]
			}
		}
	}
	if requests < 130 || !seen["1.2"] || !seen["1.3"] {
		t.Errorf("%d requests, versions %v", requests, seen)
	}
}

func FuzzStream(f *testing.F) {
	keys := new(tlsdecrypt.KeyLog)
	for _, version := range versions {
		c := talk(f, version)
		keys.Add(c.keyLog)
		var seed []byte
		for _, w := range cut(c.writes[:8], 255) {
			seed = append(append(seed, byte(w.from), byte(len(w.data))), w.data...)
		}
		f.Add(seed, true)
	}
	f.Add([]byte("\x00\x08PROXY x\n\x02\x01x\x01\x06\x17\x03\x03\x00\x01x"), false)
	f.Fuzz(func(t *testing.T, script []byte, fromStart bool) {
		var writes []write
		for len(script) > 2 {
			end := min(2+max(int(script[1]), 1), len(script))
			writes, script = append(writes, write{stream.Side(script[0] & 1), script[2:end], script[0]&2 != 0}), script[end:]
		}
		if r := play(keys, fromStart, writes); len(r.notes) > 1 || r.closed != 1 {
			t.Errorf("%d notes, %d closes", len(r.notes), r.closed)
		}
	})
}
