//go:build linux && amd64

package uprobe

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"debug/elf"
	"io"
	"math/big"
	"net"
	"os"
	"reflect"
	"slices"
	"testing"

	"kafkatap/internal/capfile/tlskey"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recorder keeps the last record that was written.
type recorder struct {
	net.Conn
	last []byte
}

func (r *recorder) Write(p []byte) (int, error) {
	r.last = bytes.Clone(p)
	return r.Conn.Write(p)
}

// This fails when a new release of Go moves what goSecrets looks for.
func TestGoSecretsAreFoundInThisProcess(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := tls.Certificate{Certificate: [][]byte{must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}, PrivateKey: key}
	memory := must(os.Open("/proc/self/mem"))
	defer memory.Close()
	read := func(into []byte, address uint64) (int, error) { return memory.ReadAt(into, int64(address)) }
	for _, suite := range []uint16{0, tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256} {
		config := &tls.Config{Certificates: []tls.Certificate{certificate}, InsecureSkipVerify: true}
		if suite != 0 {
			config.MaxVersion = tls.VersionTLS12
			config.CipherSuites = []uint16{suite}
		}
		near, far := net.Pipe()
		sent := &recorder{Conn: near}
		echoed := &recorder{Conn: far}
		client := tls.Client(sent, config)
		server := tls.Server(echoed, config)
		go func() { _, _ = io.CopyN(server, server, 1) }()
		must(client.Write([]byte("x")))
		must(client.Read(make([]byte, 1)))
		state := must(goTLS.shape.take(read, uint64(reflect.ValueOf(client).Pointer())))
		found := slices.ContainsFunc(goSecrets(state), func(pair []tlskey.Secret) bool {
			return opens(pair[0], echoed.last) && opens(pair[1], sent.last)
		})
		if !found {
			t.Errorf("no pair opens %s", tls.CipherSuiteName(client.ConnectionState().CipherSuite))
		}
		near.Close()
		client.Close()
	}
}

func opens(secret tlskey.Secret, record []byte) bool {
	_, ok := must(secret.Key()).Find(make([]byte, len(record)), record, 0, 4)
	return ok
}

func TestGoFunctionsAreFoundOnlyWhereTheirCodeIs(t *testing.T) {
	content := must(os.ReadFile(must(os.Executable())))
	libraries := must(Inspect(bytes.NewReader(content)))
	if len(libraries) != 1 || len(libraries[0].offsets) != len(goTLS.allFunctions()) {
		t.Fatalf("got %+v", libraries)
	}
	// Moving the code makes every address point into the middle of something.
	text := must(elf.NewFile(bytes.NewReader(content))).Section(".text")
	copy(content[text.Offset+1:], content[text.Offset:][:text.Size-1])
	if libraries, err := Inspect(bytes.NewReader(content)); libraries != nil || err == nil {
		t.Errorf("misplaced code gave %+v, %v", libraries, err)
	}
	for _, size := range []int{0, 10, 64, 4096, len(content) / 2} {
		if libraries, _ := Inspect(bytes.NewReader(content[:size])); libraries != nil {
			t.Errorf("the first %d bytes gave %+v", size, libraries)
		}
	}
}
