//go:build integration

package clientconfig

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/lab"
)

func connect(t *testing.T, c *Config, addr string) (ask func() error) {
	t.Helper()
	opts := []kgo.Opt{kgo.SeedBrokers(addr)}
	if c.TLS != nil {
		opts = append(opts, kgo.DialTLSConfig(c.TLS))
	}
	if c.SASL != nil {
		opts = append(opts, kgo.SASL(c.SASL))
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return func() error {
		_, err := client.SeedBrokers()[0].Request(t.Context(), kmsg.NewPtrMetadataRequest())
		return err
	}
}

func TestAgainstRealKafka(t *testing.T) {
	cluster := lab.New(t, lab.Options{Brokers: 1, Secure: true, Properties: []string{
		"listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER",
		"listener.name.sasl.sasl.oauthbearer.expected.audience=somebody-else",
	}})
	for _, command := range []string{
		"openssl pkcs12 -export -inkey client.key -in client.pem -passout pass:store-secret -out client.p12",
		"keytool -importkeystore -srckeystore client.p12 -srcstorepass store-secret -destkeystore client.jks -deststoretype JKS -deststorepass store-secret",
	} {
		argv := strings.Fields(command)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir = cluster.Path("")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	trust := "ssl.truststore.type=PEM\nssl.truststore.location=" + cluster.Path("ca.pem") + "\n"
	ssl, saslSSL, saslPlain := tlsHead+trust, "security.protocol=SASL_SSL\n"+trust, "security.protocol=SASL_PLAINTEXT\n"
	keyStore := func(name string) string {
		return "ssl.keystore.password=store-secret\nssl.keystore.location=" + cluster.Path(name)
	}
	login := func(mechanism, password string) string {
		return fmt.Sprintf("sasl.mechanism=%s\nsasl.jaas.config=M required username=%q password=%q;", mechanism, lab.User, password)
	}
	oauth := func(secret string) string {
		return fmt.Sprintf("sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=%s\nsasl.jaas.config=M required clientId=%q clientSecret=%q;", cluster.Tokens.URL, lab.ClientID, secret)
	}

	for _, tc := range []struct {
		name string
		port lab.Port
		text string
		want string // in the explanation; empty for success
	}{
		{"TLS", lab.TLS, ssl, ""},
		{"TLS 1.2", lab.TLS, ssl + "ssl.enabled.protocols=TLSv1.2", ""},
		{"mutual TLS, PEM", lab.MutualTLS, ssl + "ssl.key.location=" + cluster.Path("client.key") + "\nssl.certificate.location=" + cluster.Path("client.pem"), ""},
		{"mutual TLS, PKCS12", lab.MutualTLS, ssl + keyStore("client.p12"), ""},
		{"mutual TLS, JKS", lab.MutualTLS, ssl + keyStore("client.jks"), ""},
		{"PLAIN", lab.SASL, saslPlain + login("PLAIN", lab.Password), ""},
		{"SCRAM-SHA-256", lab.SASL, saslPlain + login("SCRAM-SHA-256", lab.Password), ""},
		{"PLAIN over TLS", lab.SASLTLS, saslSSL + login("PLAIN", lab.Password), ""},
		{"SCRAM-SHA-256 over TLS", lab.SASLTLS, saslSSL + login("SCRAM-SHA-256", lab.Password), ""},
		{"SCRAM-SHA-512 over TLS", lab.SASLTLS, saslSSL + login("SCRAM-SHA-512", lab.Password), ""},
		{"OAUTHBEARER over TLS", lab.SASLTLS, saslSSL + oauth(lab.ClientSecret), ""},

		{"wrong CA", lab.TLS, tlsHead + "ssl.ca.location=testdata/ca.pem", `signed by "CN=kafka-lab-ca"`},
		{"TLS to plaintext", lab.Plaintext, ssl, "does not speak TLS"},
		{"plaintext to TLS", lab.TLS, "security.protocol=PLAINTEXT", "expects TLS"},
		{"no client certificate", lab.MutualTLS, ssl, "requires a client certificate"},
		{"no client certificate, TLS 1.2", lab.MutualTLS, ssl + "ssl.enabled.protocols=TLSv1.2", "requires a client certificate"},
		{"a stranger's certificate", lab.MutualTLS, ssl + "ssl.keystore.location=testdata/openssl.p12\nssl.keystore.password=store-secret", "the client certificate"},
		{"no login", lab.SASL, "security.protocol=PLAINTEXT", "requires a login; set security.protocol to SASL_PLAINTEXT"},
		{"no login over TLS", lab.SASLTLS, ssl, "requires a login; set security.protocol to SASL_SSL"},
		{"a login that nobody asked for", lab.Plaintext, saslPlain + login("PLAIN", lab.Password), "does not use SASL"},
		{"wrong PLAIN password", lab.SASL, saslPlain + login("PLAIN", "bad-secret"), "refused the user name or password"},
		{"wrong SCRAM password", lab.SASLTLS, saslSSL + login("SCRAM-SHA-512", "bad-secret"), "refused the user name or password"},
		{"mechanism not enabled", lab.SASL, saslPlain + login("SCRAM-SHA-512", lab.Password), "has not enabled SCRAM-SHA-512"},
		{"wrong client secret", lab.SASLTLS, saslSSL + oauth("bad-secret"), "invalid_client"},
		{"token for another audience", lab.SASL, saslPlain + oauth(lab.ClientSecret), "refused the token"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := mustLoad(t, tc.text)
			err := connect(t, c, cluster.Addr(1, tc.port))()
			got := c.Explain(err)
			t.Logf("%v\n%s", err, got)
			if (err == nil) != (tc.want == "") || !strings.Contains(got, tc.want) {
				t.Errorf("want %q", tc.want)
			}
		})
	}

	t.Run("a connection outlives its session and its token", func(t *testing.T) {
		const lifetime = 6 * time.Second
		cluster.Tokens.SetLifetime(lifetime)
		before := cluster.Tokens.Issued()
		ask := connect(t, mustLoad(t, saslSSL+oauth(lab.ClientSecret)), cluster.Addr(1, lab.Reauth))
		for end := time.Now().Add(lifetime + 2*time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
			if err := ask(); err != nil {
				t.Fatal(err)
			}
		}
		if used := cluster.Tokens.Issued() - before; used < 2 {
			t.Errorf("%d tokens were used", used)
		}
	})
}
