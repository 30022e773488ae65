//go:build integration

package tlsdecrypt_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/stream"
)

type openssl struct {
	*exec.Cmd
	t     *testing.T
	input io.WriteCloser
	lines *bufio.Scanner
}

func startOpenSSL(t *testing.T, dir, args string) *openssl {
	o := &openssl{Cmd: exec.CommandContext(t.Context(), "openssl", strings.Fields(args)...), t: t}
	output, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	o.Dir, o.Stdout, o.Stderr, o.input, o.lines = dir, writer, writer, must(o.StdinPipe()), bufio.NewScanner(output)
	if err := o.Start(); err != nil {
		t.Fatalf("this test needs openssl: %v", err)
	}
	t.Cleanup(func() { _, _ = o.Wait(), output.Close() })
	return o
}

// await returns the rest of the next line that contains text.
func (o *openssl) await(text string) string {
	o.t.Helper()
	for o.lines.Scan() {
		if _, rest, found := strings.Cut(o.lines.Text(), text); found {
			return rest
		}
	}
	o.t.Fatalf("%v never printed %q", o.Args, text)
	return ""
}

// relay records one connection to address.
func relay(address string) (front string, recorded func() []write) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var w wire
	var copies sync.WaitGroup
	copies.Go(func() {
		defer listener.Close()
		client, server := must(listener.Accept()), must(net.Dial("tcp", address))
		defer client.Close()
		defer server.Close()
		copies.Go(func() { _, _ = io.Copy(tapped{client, &w, stream.Listener}, server) })
		_, _ = io.Copy(tapped{server, &w, stream.Dialer}, client)
	})
	return listener.Addr().String(), func() []write { copies.Wait(); return w.writes }
}

// Each case is a fresh session and then a resumed one, against a server that
// reverses lines. Under TLS 1.3 both sides update their keys twice.
func TestOpenSSL(t *testing.T) {
	dir, cert := t.TempDir(), certificate()
	save(t, filepath.Join(dir, "server.pem"), append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey))})...))
	address := startOpenSSL(t, dir, "s_server -accept 127.0.0.1:0 -rev -groups P-256").await("ACCEPT ")
	for i, args := range []string{
		"-tls1_3 -groups P-256 -ciphersuites TLS_AES_128_GCM_SHA256",
		"-tls1_3 -groups P-256 -ciphersuites TLS_AES_256_GCM_SHA384",
		"-tls1_3 -groups X25519:P-256 -ciphersuites TLS_CHACHA20_POLY1305_SHA256", // a HelloRetryRequest
		"-tls1_2 -cipher ECDHE-RSA-AES128-GCM-SHA256",
		"-tls1_2 -cipher ECDHE-RSA-AES256-GCM-SHA384 -no_ticket",
		"-tls1_2 -cipher ECDHE-RSA-CHACHA20-POLY1305",
		"-tls1_2 -cipher AES256-GCM-SHA384",
	} {
		keys, is13 := new(tlsdecrypt.KeyLog), strings.HasPrefix(args, "-tls1_3")
		for _, session := range []struct{ flag, says string }{{"-sess_out", "New, "}, {"-sess_in", "Reused, "}} {
			front, recorded := relay(address)
			client := startOpenSSL(t, dir, fmt.Sprintf("s_client -connect %s -keylogfile keys%d %s session %s", front, i, session.flag, args))
			client.await(session.says)
			if strings.Contains(args, "-no_ticket") {
				// The form that Java agents write.
				keys.Add(fmt.Appendf(nil, "RSA Session-ID:%s Master-Key:%s", client.await("Session-ID: "), client.await("Master-Key: ")))
			}
			for round := range 3 {
				if round > 0 && is13 {
					fmt.Fprintln(client.input, "K")
					client.await("KEYUPDATE")
				}
				fmt.Fprintf(client.input, "abc%d\n", round)
				client.await(fmt.Sprintf("%dcba", round))
			}
			client.input.Close()
			writes := recorded()
			// A resumed TLS 1.2 session must be found through the first one's secret.
			if is13 || session.flag == "-sess_out" && !strings.Contains(args, "-no_ticket") {
				keys.Add(must(os.ReadFile(filepath.Join(dir, fmt.Sprint("keys", i)))))
			}
			if r := play(keys, true, writes); string(r.out[0]) != "abc0\nabc1\nabc2\n" || string(r.out[1]) != "0cba\n1cba\n2cba\n" {
				t.Errorf("%s %s: %q, %+v", args, session.flag, r.out, r.notes)
			}
			if is13 && !strings.Contains(args, "CHACHA") {
				expectUpdatesFollowedInMidStream(t, must(os.ReadFile(filepath.Join(dir, fmt.Sprint("keys", i)))), writes)
			}
		}
	}
}
