package tlsdecrypt_test

import (
	"bytes"
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"testing"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/stream"
)

func TestApplicationDataIsCountedWithoutKeys(t *testing.T) {
	for _, version := range versions {
		c := talk(t, version)
		whole := play(nil, true, c.writes)
		overhead := whole.encrypted[stream.Dialer] - int64(len(c.sent))
		if overhead <= 0 || overhead > 1000 || whole.failure != nil {
			t.Errorf("%x: %d bytes for %d, failure %+v", version, whole.encrypted[stream.Dialer], len(c.sent), whole.failure)
		}
		if pieces := play(nil, true, cut(c.writes, 1)); pieces.encrypted != whole.encrypted {
			t.Errorf("%x: %v byte by byte, %v whole", version, pieces.encrypted, whole.encrypted)
		}
		if decrypted := play(keysOf(c.keyLog), true, c.writes); decrypted.encrypted != [2]int64{} {
			t.Errorf("%x: %v with keys", version, decrypted.encrypted)
		}
	}
}

// failToConverse records a real handshake that is meant to fail.
func failToConverse(client, server *tls.Config) conversation {
	var w wire
	var keyLog bytes.Buffer
	client.KeyLogWriter = &keyLog
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var serving sync.WaitGroup
	serving.Go(func() {
		conn := tls.Server(tapped{must(listener.Accept()), &w, stream.Listener}, server)
		defer conn.Close()
		_ = conn.Handshake() // the recording shows how it fails
	})
	socket := must(net.Dial("tcp", listener.Addr().String()))
	defer socket.Close()
	_, _ = tls.Client(tapped{socket, &w, stream.Dialer}, client).Read(make([]byte, 1))
	serving.Wait()
	return conversation{writes: w.writes, keyLog: keyLog.Bytes()}
}

func failureOf(keys *tlsdecrypt.KeyLog, end stream.Ending, writes []write) stream.HandshakeFailure {
	r := new(result)
	s := tlsdecrypt.New(r, keys).Open(stream.Info{FromStart: true}, stream.Mark{})
	feed(s, writes)
	s.Close(stream.End{How: end, By: stream.Listener}, stream.Mark{})
	if r.failure == nil {
		return stream.HandshakeFailure{}
	}
	return *r.failure
}

func TestFailedHandshakes(t *testing.T) {
	distrust := func(client, _ *tls.Config) { client.InsecureSkipVerify = false }
	demand := func(_, server *tls.Config) { server.ClientAuth = tls.RequireAnyClientCert }
	for _, test := range []struct {
		version  uint16
		change   func(client, server *tls.Config)
		from     stream.Side
		alert    string
		readable bool
	}{
		{tls.VersionTLS12, distrust, stream.Dialer, "bad_certificate", true},
		{tls.VersionTLS13, distrust, stream.Dialer, "bad_certificate", false},
		{tls.VersionTLS12, demand, stream.Listener, "handshake_failure", true},
		{tls.VersionTLS13, demand, stream.Listener, "certificate_required", false},
		{tls.VersionTLS12, func(_, server *tls.Config) { server.MinVersion = tls.VersionTLS13 }, stream.Listener, "protocol_version", true},
	} {
		client, server := configs(test.version)
		test.change(client, server)
		c := failToConverse(client, server)
		want := stream.HandshakeFailure{From: test.from, Alert: test.alert}
		if got := failureOf(keysOf(c.keyLog), stream.Closed, c.writes); got != want {
			t.Errorf("%x with keys: got %+v, want %+v", test.version, got, want)
		}
		if !test.readable {
			want = stream.HandshakeFailure{From: test.from, Detail: "the handshake ended in an encrypted alert"}
		}
		if got := failureOf(nil, stream.Closed, c.writes); got != want {
			t.Errorf("%x: got %+v, want %+v", test.version, got, want)
		}
	}
}

func TestOnlyACloseCutsAHandshakeOff(t *testing.T) {
	for _, version := range versions {
		start := talk(t, version).writes[:2]
		if got := failureOf(nil, stream.Closed, start); !strings.Contains(got.Detail, "cut off") || got.From != stream.Listener {
			t.Errorf("%x, closed: %+v", version, got)
		}
		if got := failureOf(nil, stream.Abandoned, start); got.Detail != "" {
			t.Errorf("%x, at the capture's end: %+v", version, got)
		}
	}
}

// discarding is a Sink that keeps nothing.
type discarding struct{ stream.Sink }

func (discarding) Open(stream.Info, stream.Mark) stream.Stream { return discardingStream{} }

type discardingStream struct{ stream.Stream }

func (discardingStream) Note(stream.Note, stream.Mark) {}

func TestCountingRecordsAllocatesNothing(t *testing.T) {
	record := append([]byte{23, 3, 3, 0, 100}, make([]byte, 100)...)
	for _, version := range versions {
		s := tlsdecrypt.New(discarding{}, nil).Open(stream.Info{FromStart: true}, stream.Mark{})
		feed(s, talk(t, version).writes)
		if n := testing.AllocsPerRun(100, func() { s.Data(stream.Dialer, record, stream.Mark{}) }); n > 0 {
			t.Errorf("%x: %v allocations a record", version, n)
		}
	}
}
