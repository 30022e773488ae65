//go:build integration && linux

package endtoend

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2/clientcredentials"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

const wrongSecret = "not-the-right-secret"

var mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"}

// secureSite writes the files for --command-config.
type secureSite struct {
	*site
	topic, tokenURL string
}

func newSecureSite(t *testing.T) secureSite {
	s := secureSite{site: newSite(t)}
	s.topic = s.createTopic(t, "secure", 1)
	// The token server is in the test's namespace, out of the proxy's reach.
	tokens := must(url.Parse(s.Tokens.URL))
	relay := &httptest.Server{Listener: s.host.listen(t, "127.0.0.1:0"), Config: &http.Server{
		Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: tokens.Scheme, Host: tokens.Host}),
	}}
	relay.Start()
	t.Cleanup(relay.Close)
	s.tokenURL = relay.URL + tokens.Path
	return s
}

func (s secureSite) protocol(name string) string {
	return "security.protocol=" + name + "\nssl.ca.location=" + s.Path("ca.pem") + "\n"
}

func (s secureSite) login(mechanism string, right bool) string {
	password, secret := lab.Password, lab.ClientSecret
	if !right {
		password, secret = wrongSecret, wrongSecret
	}
	if mechanism == "OAUTHBEARER" {
		return fmt.Sprintf("sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=%s\nsasl.oauthbearer.client.id=%s\nsasl.oauthbearer.client.secret=%s\n", s.tokenURL, lab.ClientID, secret)
	}
	return fmt.Sprintf("sasl.mechanism=%s\nsasl.username=%s\nsasl.password=%s\n", mechanism, lab.User, password)
}

func identity(cert, key string) string {
	return "ssl.certificate.location=" + cert + "\nssl.key.location=" + key + "\n"
}

// open starts a proxy that prints and saves all it can, and searches that for secrets when the test ends.
func (s secureSite) open(t *testing.T, port lab.Port, properties string, flags ...string) (proxy *process, address string) {
	if properties != "" {
		flags = append(flags, "--command-config", writeFile(t, properties))
	}
	address = listenAddress("127.0.0.1")
	saved := filepath.Join(t.TempDir(), "saved.pcapng")
	proxy = s.proxy(t, address, port, append(flags, "-V", "-w", saved)...)
	t.Cleanup(func() {
		proxy.stop()
		expectAllDecoded(t, proxy.events())
		expectNoSecret(t, proxy.stdout.String()+proxy.stderr.String()+string(must(os.ReadFile(saved))))
	})
	return proxy, address
}

func expectNoSecret(t *testing.T, output string) {
	// The last two begin every token, and every SCRAM proof.
	for _, secret := range []string{lab.Password, lab.ClientSecret, wrongSecret, "eyJhbGciOiJSUzI1NiIs", "c=biws,r="} {
		forms := []string{secret}
		for shift := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[shift:][:(len(secret)-shift)/3*3])))
		}
		for _, form := range forms {
			if strings.Contains(output, form) {
				t.Errorf("the output holds %q, as %q", secret, form)
			}
		}
	}
}

func awaitLogin(proxy *process, mechanism string, ok bool) {
	proxy.t.Helper()
	proxy.awaitEvent("the login", func(e event.Event) bool {
		return e.Kind == event.Auth && e.Mechanism == mechanism && e.OK == event.Some(ok)
	})
}

// strangersCertificate is self-signed, and valid for 127.0.0.1.
func strangersCertificate(t *testing.T) (cert, key string) {
	dir := t.TempDir()
	cert, key = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	run(t, exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN=stranger", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key))
	return cert, key
}

func TestProxySpeaksTLSAndLogsIn(t *testing.T) {
	s := newSecureSite(t)
	try := func(name string, port lab.Port, properties, mechanism string) {
		t.Run(name, func(t *testing.T) {
			before := s.Tokens.Issued()
			proxy, address := s.open(t, port, properties)
			roundTrip(t, newClient(t, s.host, address), s.topic)
			proxy.awaitEvent("the write", func(e event.Event) bool { return e.API == "Produce" && e.Records.Value == 1 })
			if mechanism != "" {
				awaitLogin(proxy, mechanism, true)
			}
			if tokens := s.Tokens.Issued() - before; mechanism == "OAUTHBEARER" && tokens != 1 {
				t.Errorf("the connections used %d tokens, want 1", tokens)
			}
		})
	}
	try("TLS", lab.TLS, s.protocol("SSL"), "")
	try("mutual TLS", lab.MutualTLS, s.protocol("SSL")+identity(s.Path("client.pem"), s.Path("client.key")), "")
	for _, m := range mechanisms {
		try(m, lab.SASL, s.protocol("SASL_PLAINTEXT")+s.login(m, true), m)
		try(m+" over TLS", lab.SASLTLS, s.protocol("SASL_SSL")+s.login(m, true), m)
	}
}

func TestClientsOwnLoginPassesThrough(t *testing.T) {
	s := newSecureSite(t)
	grant := clientcredentials.Config{ClientID: lab.ClientID, ClientSecret: lab.ClientSecret, TokenURL: s.Tokens.URL}
	user := scram.Auth{User: lab.User, Pass: lab.Password}
	for _, m := range []sasl.Mechanism{
		plain.Auth{User: lab.User, Pass: lab.Password}.AsMechanism(), user.AsSha256Mechanism(), user.AsSha512Mechanism(),
		oauth.Auth{Token: must(grant.Token(context.Background())).AccessToken}.AsMechanism(),
	} {
		try := func(name string, port lab.Port, properties string) {
			t.Run(name, func(t *testing.T) {
				proxy, address := s.open(t, port, properties)
				roundTrip(t, newClient(t, s.host, address, kgo.SASL(m)), s.topic)
				awaitLogin(proxy, m.Name(), true)
			})
		}
		try(m.Name(), lab.SASL, "")
		try(m.Name()+" with the proxy's TLS", lab.SASLTLS, s.protocol("SSL"))
	}
	t.Run("kcat", func(t *testing.T) {
		proxy, address := s.open(t, lab.SASL, "")
		kcat := func(password string) *process {
			return start(t, s.host.command("kcat", "-b", address, "-C", "-t", s.topic, "-e", "-m", "180", "-X", "security.protocol=SASL_PLAINTEXT",
				"-X", "sasl.mechanism=PLAIN", "-X", "sasl.username="+lab.User, "-X", "sasl.password="+password))
		}
		kcat(lab.Password).succeed()
		awaitLogin(proxy, "PLAIN", true)
		kcat(wrongSecret).await("Invalid username or password")
		awaitLogin(proxy, "PLAIN", false)
	})
}

func TestProxyNamesWhyItWasRefused(t *testing.T) {
	s := newSecureSite(t)
	cert, key := strangersCertificate(t)
	for _, tc := range []struct {
		name             string
		port             lab.Port
		properties, want string
	}{
		{"wrong CA", lab.TLS, "security.protocol=SSL\nssl.ca.location=" + cert, `signed by "CN=kafka-lab-ca", which is not a trusted CA`},
		{"no client certificate", lab.MutualTLS, s.protocol("SSL"), "requires a client certificate"},
		{"a stranger's certificate", lab.MutualTLS, s.protocol("SSL") + identity(cert, key), "the client certificate"},
		{"TLS to plaintext", lab.Plaintext, s.protocol("SSL"), "does not speak TLS"},
		{"plaintext to TLS", lab.TLS, "", "TLS.*--command-config"},
		{"wrong PLAIN password", lab.SASL, s.protocol("SASL_PLAINTEXT") + s.login("PLAIN", false), "Invalid username or password"},
		{"wrong SCRAM password", lab.SASLTLS, s.protocol("SASL_SSL") + s.login("SCRAM-SHA-512", false), "invalid credentials"},
		{"wrong client secret", lab.SASLTLS, s.protocol("SASL_SSL") + s.login("OAUTHBEARER", false), "invalid_client"},
		{"a login that nobody wants", lab.Plaintext, s.protocol("SASL_PLAINTEXT") + s.login("PLAIN", true), "expects no login"},
		{"no login", lab.SASL, "", "before a login"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			proxy, address := s.open(t, tc.port, tc.properties)
			t.Log(proxy.await(".*" + tc.want + ".*"))
			c, err := s.host.Dial("tcp", address)
			if err == nil {
				defer c.Close()
				err = askBrokers(c, "refused")
			}
			if err == nil || os.IsTimeout(err) {
				t.Errorf("a client's request ends with %v, want a closed connection", err)
			}
		})
	}
}

// The broker hangs up on a request that comes after its session's end.
func TestProxyRenewsItsSessions(t *testing.T) {
	s := newSecureSite(t)
	const sessionLife, tokenLife = 3 * time.Second, 6 * time.Second
	s.Tokens.SetLifetime(tokenLife)
	t.Cleanup(func() { s.Tokens.SetLifetime(time.Hour) })
	for _, m := range []string{"SCRAM-SHA-512", "OAUTHBEARER"} {
		t.Run(m, func(t *testing.T) {
			t.Parallel()
			_, address := s.open(t, lab.Reauth, s.protocol("SASL_SSL")+s.login(m, true))
			// A machine that stalls for a second can miss a renewal, so one
			// connection that outlives two sessions and its token is enough.
			eventually(t, func() error {
				c, err := s.host.Dial("tcp", address)
				if err != nil {
					return err
				}
				defer c.Close()
				end := time.Now().Add(tokenLife + time.Second)
				for tick := time.Tick(50 * time.Millisecond); err == nil && time.Now().Before(end); <-tick {
					err = askBrokers(c, "steady")
				}
				if err == nil {
					time.Sleep(sessionLife) // An idle connection lets its session lapse.
					err = askBrokers(c, "steady")
				}
				if err != nil {
					t.Log(err)
				}
				return err
			})
		})
	}
}

func TestProxyServesTLS(t *testing.T) {
	s := newSecureSite(t)
	cert, key := writeFile(t, string(must(os.ReadFile(s.Path("server.pem"))))), writeFile(t, string(must(os.ReadFile(s.Path("server.key")))))
	proxy, address := s.open(t, lab.SASLTLS, s.protocol("SASL_SSL")+s.login("SCRAM-SHA-256", true),
		"--tls-cert", cert, "--tls-key", key, "--tls-client-ca", s.Path("ca.pem"))
	member := func(ca string) *tls.Config {
		config := trusting(ca)
		config.ServerName = "127.0.0.1"
		config.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(s.Path("client.pem"), s.Path("client.key")))}
		return config
	}
	dial := func(config *tls.Config) *tls.Conn {
		c := tls.Client(must(s.host.Dial("tcp", address)), config)
		t.Cleanup(func() { c.Close() })
		return c
	}

	run(t, s.host.command("kcat", "-b", address, "-C", "-t", s.topic, "-e", "-m", "180", "-X", "security.protocol=SSL",
		"-X", "ssl.ca.location="+s.Path("ca.pem"), "-X", "ssl.certificate.location="+s.Path("client.pem"), "-X", "ssl.key.location="+s.Path("client.key")))
	anonymous := member(s.Path("ca.pem"))
	anonymous.Certificates = nil
	if askBrokers(dial(anonymous), "anonymous") == nil {
		t.Error("a client without a certificate was served")
	}
	proxy.await("didn't provide a certificate")

	old := dial(member(s.Path("ca.pem")))
	check(askBrokers(old, "old"))
	newCert, newKey := strangersCertificate(t)
	check(os.Rename(newCert, cert))
	if err := askBrokers(dial(member(s.Path("ca.pem"))), "halfway"); err != nil {
		t.Errorf("with only the certificate replaced: %v", err)
	}
	check(os.Rename(newKey, key))
	roundTrip(t, newClient(t, s.host, address, s.host.dialTLS(member(cert))), s.topic)
	if err := askBrokers(old, "old"); err != nil {
		t.Errorf("a connection from before the new certificate: %v", err)
	}
}
