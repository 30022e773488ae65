package tlsdecrypt_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math/big"
	"net"
	"sync"
	"testing"
	"time"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/stream"
)

// write is one write to the wire, or a hole in its place.
type write struct {
	from stream.Side
	data []byte
	lost bool
}

// wire records a connection.
type wire struct {
	mu     sync.Mutex
	writes []write
}

type tapped struct {
	net.Conn
	wire *wire
	side stream.Side
}

func (c tapped) Write(p []byte) (int, error) {
	c.wire.mu.Lock()
	c.wire.writes = append(c.wire.writes, write{from: c.side, data: bytes.Clone(p)})
	c.wire.mu.Unlock()
	return c.Conn.Write(p)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var certificate = sync.OnceValue(func() tls.Certificate {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour)}
	return tls.Certificate{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))}, PrivateKey: key}
})

// conversation is a real TLS connection in which the server echoes messages.
type conversation struct {
	writes []write
	keyLog []byte
	// sent is what each side said.
	sent  []byte
	state tls.ConnectionState
}

func configs(version uint16, suites ...uint16) (client, server *tls.Config) {
	client = &tls.Config{
		MinVersion: version, MaxVersion: version, CipherSuites: suites, InsecureSkipVerify: true,
		ServerName: "broker.example", NextProtos: []string{"one", "two"}, ClientSessionCache: tls.NewLRUClientSessionCache(1),
	}
	return client, &tls.Config{MinVersion: tls.VersionTLS10, CipherSuites: suites, Certificates: []tls.Certificate{certificate()}}
}

func converse(t testing.TB, client, server *tls.Config) conversation {
	t.Helper()
	var w wire
	var keyLog bytes.Buffer
	client.KeyLogWriter = &keyLog
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var echo sync.WaitGroup
	echo.Go(func() {
		conn := tls.Server(tapped{must(listener.Accept()), &w, stream.Listener}, server)
		defer conn.Close()
		_, _ = io.Copy(conn, conn) // the client reports any failure
	})
	conn := tls.Client(tapped{must(net.Dial("tcp", listener.Addr().String())), &w, stream.Dialer}, client)
	var sent []byte
	for i, repeats := range []int{1, 10, 5000, 1, 300, 2, 1, 1} {
		message := bytes.Repeat(fmt.Appendf(nil, "message %d.", i), repeats)
		must(conn.Write(message))
		must(io.ReadFull(conn, make([]byte, len(message))))
		sent = append(sent, message...)
	}
	conn.Close()
	echo.Wait()
	return conversation{w.writes, keyLog.Bytes(), sent, conn.ConnectionState()}
}

func talk(t testing.TB, version uint16, suites ...uint16) conversation {
	t.Helper()
	client, server := configs(version, suites...)
	return converse(t, client, server)
}

// result is what came out for one connection. A gap shows as a bar.
type result struct {
	out       [2][]byte
	notes     []stream.TLS
	closed    int
	encrypted [2]int64
	failure   *stream.HandshakeFailure
}

func (r *result) Open(stream.Info, stream.Mark) stream.Stream { return r }
func (r *result) Tick(time.Time)                              {}
func (r *result) Close(stream.End, stream.Mark)               { r.closed++ }

func (r *result) Note(note stream.Note, _ stream.Mark) {
	switch {
	case note.TLS != nil:
		r.notes = append(r.notes, *note.TLS)
	case note.HandshakeFailure != nil:
		r.failure = note.HandshakeFailure
	default:
		r.encrypted[note.Encrypted.From] += note.Encrypted.Bytes
	}
}

func (r *result) Data(from stream.Side, data []byte, _ stream.Mark) {
	r.out[from] = append(r.out[from], data...)
}

func (r *result) Gap(from stream.Side, _ int64, _ stream.Cause, _ stream.Mark) {
	r.out[from] = append(r.out[from], '|')
}

func (r *result) note(t testing.TB) stream.TLS {
	t.Helper()
	if len(r.notes) != 1 {
		t.Fatalf("want one note, got %+v", r.notes)
	}
	return r.notes[0]
}

func (r *result) wantBoth(t testing.TB, want []byte) {
	t.Helper()
	for side, got := range r.out {
		if !bytes.Equal(got, want) {
			t.Errorf("side %d: got %d bytes (%.40q), want %d; notes %+v", side, len(got), got, len(want), r.notes)
		}
	}
}

func keysOf(text []byte) *tlsdecrypt.KeyLog {
	keys := new(tlsdecrypt.KeyLog)
	keys.Add(text)
	return keys
}

func feed(s stream.Stream, writes []write) {
	for _, w := range writes {
		if w.lost {
			s.Gap(w.from, int64(len(w.data)), stream.PacketLoss, stream.Mark{})
			continue
		}
		borrowed := bytes.Clone(w.data)
		s.Data(w.from, borrowed, stream.Mark{})
		clear(borrowed)
	}
}

func play(keys *tlsdecrypt.KeyLog, fromStart bool, writes []write) *result {
	r := new(result)
	s := tlsdecrypt.New(r, keys).Open(stream.Info{FromStart: fromStart}, stream.Mark{})
	feed(s, writes)
	s.Close(stream.End{}, stream.Mark{})
	return r
}

// cut splits writes into segments.
func cut(writes []write, size int) (segments []write) {
	for _, w := range writes {
		for ; len(w.data) > size; w.data = w.data[size:] {
			segments = append(segments, write{from: w.from, data: w.data[:size]})
		}
		segments = append(segments, w)
	}
	return segments
}
