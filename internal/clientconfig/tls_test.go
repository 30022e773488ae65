package clientconfig

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// handshake meets a server called broker.test, which trusts only the root CA, so a client must send its chain.
func handshake(t *testing.T, c *Config, host string, auth tls.ClientAuthType) error {
	t.Helper()
	identity, err := tls.LoadX509KeyPair("testdata/server.pem", "testdata/server.key")
	if err != nil {
		t.Fatal(err)
	}
	ca, err := readPEM(fixture(t, "ca.pem"), nil)
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	go func() {
		if conn, err := l.Accept(); err == nil {
			defer conn.Close()
			// The client learns of any failure from its own read.
			_, _ = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{identity}, ClientCAs: poolOf(ca.certs), ClientAuth: auth}).Write([]byte{1})
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	config := c.TLS.Clone()
	config.ServerName = host
	conn, err := tls.Dial("tcp", l.Addr().String(), config)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

func inline(t *testing.T, name, lineEnd string) string {
	return strings.ReplaceAll(strings.TrimSpace(fixture(t, name)), "\n", lineEnd) + "\n"
}

func TestTrustStores(t *testing.T) {
	const password = "\nssl.truststore.password=store-secret"
	for name, text := range map[string]string{
		"PEM":                  "ssl.truststore.type=PEM\nssl.truststore.location=testdata/ca.pem",
		"PEM in place":         "ssl.truststore.certificates=" + inline(t, "ca.pem", " \\\n  "),
		"PEM on one line":      "ssl.ca.pem=" + inline(t, "ca.pem", `\n`),
		"DER":                  "ssl.ca.location=testdata/ca.der",
		"directory":            "ssl.ca.location=testdata",
		"JKS":                  "ssl.truststore.location=testdata/trust.jks" + password,
		"JKS without password": "ssl.truststore.location=testdata/trust.jks",
		"PKCS12 called JKS":    "ssl.truststore.type=JKS\nssl.truststore.location=testdata/trust.p12" + password,
		"PKCS12 key store":     "ssl.truststore.location=testdata/keytool.p12" + password,
		"PKCS12 without MAC":   "ssl.truststore.location=testdata/no-mac.p12" + password,
		"no MAC, no password":  "ssl.truststore.location=testdata/no-mac.p12",
		"negative serial":      "ssl.truststore.location=testdata/negative-serial.p12" + password,
		"Windows path":         `ssl.truststore.location="testdata\trust.jks"`,
	} {
		c := mustLoad(t, tlsHead+text)
		if err := handshake(t, c, "broker.test", tls.NoClientCert); err != nil || c.HasCredentials() {
			t.Errorf("%s: %v, credentials: %v", name, err, c.HasCredentials())
		}
	}
}

func TestACAWithANegativeSerialIsTrusted(t *testing.T) {
	for _, name := range []string{"negative.pem", "negative-serial.p12"} {
		s, err := readStore([]byte(fixture(t, name)), "store-secret", nil)
		if err != nil || !slices.ContainsFunc(s.certs, func(cert *x509.Certificate) bool { return cert.SerialNumber.Sign() < 0 }) {
			t.Errorf("%s: the CA is not among the %d read: %v", name, len(s.certs), err)
		}
	}
}

func TestPathBesideTheFile(t *testing.T) {
	path := write(t, tlsHead+"ssl.ca.location=beside.pem")
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "beside.pem"), []byte("\ufeff"+inline(t, "ca.pem", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	if c, err := Load(path); err != nil || c.TLS.RootCAs == nil {
		t.Errorf("no CA was loaded: %v", err)
	}
}

func TestKeyStores(t *testing.T) {
	const (
		storePassword = "\nssl.keystore.password=store-secret"
		keyPassword   = "\nssl.key.password=key-secret"
		chain         = "\nssl.certificate.location=testdata/chain.pem"
	)
	for name, text := range map[string]string{
		"key":             "ssl.key.location=testdata/client.key" + chain,
		"PKCS8":           "ssl.key.location=testdata/pkcs8.key" + chain + keyPassword,
		"traditional":     "ssl.key.location=testdata/traditional.key" + chain + keyPassword,
		"PEM store":       "ssl.keystore.location=testdata/keystore.pem" + keyPassword,
		"Java in place":   "ssl.keystore.key=" + inline(t, "pkcs8.key", "\\\n") + "ssl.keystore.certificate.chain=" + inline(t, "chain.pem", `\n`) + keyPassword,
		"librdkafka line": "ssl.key.pem=" + inline(t, "traditional.key", `\n`) + "ssl.certificate.pem=" + inline(t, "chain.pem", "") + keyPassword,
		"openssl PKCS12":  "ssl.keystore.location=testdata/openssl.p12" + storePassword,
		"keytool PKCS12":  "ssl.keystore.location=testdata/keytool.p12" + storePassword,
		"JKS":             "ssl.keystore.location=testdata/keytool.jks" + storePassword + keyPassword,
		"legacy, escaped": "ssl.keystore.location=testdata/legacy.p12\n" + `ssl.keystore.password=back\\slash-secret`,
		"legacy, literal": "ssl.keystore.location=testdata/legacy.p12\n" + `ssl.keystore.password=back\slash-secret`,
	} {
		c := mustLoad(t, tlsHead+"ssl.truststore.location=testdata/ca.pem\n"+text)
		if err := handshake(t, c, "broker.test", tls.RequireAndVerifyClientCert); err != nil || !c.HasCredentials() {
			t.Errorf("%s: %v, credentials: %v", name, err, c.HasCredentials())
		}
	}
}

func TestVerification(t *testing.T) {
	const (
		right   = "ssl.ca.location=testdata/ca.pem\n"
		wrong   = "ssl.ca.location=testdata/stranger.pem\n"
		anyName = "ssl.endpoint.identification.algorithm="
	)
	for _, tc := range []struct {
		text, host string
		auth       tls.ClientAuthType
		want       string // in the explanation; empty for success
	}{
		{text: "", host: "broker.test", want: "ssl.ca.location"},
		{text: wrong, host: "broker.test", want: `signed by "CN=ca"`},
		{text: right, host: "other.test", want: `not for "other.test" (its alternative names are ["broker.test"])`},
		{text: right + anyName, host: "other.test"},
		{text: right + anyName + "none", host: "other.test"},
		{text: wrong + anyName, host: "broker.test", want: "not a trusted CA"},
		{text: wrong + "enable.ssl.certificate.verification=false", host: "other.test"},
		{text: right, host: "broker.test", auth: tls.RequireAndVerifyClientCert, want: "requires a client certificate"},
		{
			text: right + "ssl.key.location=testdata/stranger.key\nssl.certificate.location=testdata/stranger.pem",
			host: "broker.test", auth: tls.RequireAndVerifyClientCert, want: "refused the client certificate",
		},
	} {
		c := mustLoad(t, tlsHead+tc.text)
		err := handshake(t, c, tc.host, tc.auth)
		if got := c.Explain(err); (err == nil) != (tc.want == "") || !strings.Contains(got, tc.want) {
			t.Errorf("%q to %s: %v\n got %s\nwant %s", tc.text, tc.host, err, got, tc.want)
		}
	}
}

func TestVersionsAndSuitesAreKept(t *testing.T) {
	c := mustLoad(t, tlsHead+"ssl.enabled.protocols=TLSv1.2,TLSv1.1\nssl.cipher.suites=TLS_DHE_X, TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384").TLS
	if c.MaxVersion != tls.VersionTLS12 || len(c.CipherSuites) != 1 || c.CipherSuites[0] != tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 {
		t.Errorf("got up to version %x with the suites %x", c.MaxVersion, c.CipherSuites)
	}
}

func TestExplainLeavesOtherErrorsAlone(t *testing.T) {
	for _, err := range []error{nil, &net.OpError{Op: "dial", Err: os.ErrPermission}, &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}} {
		if got := (*Config)(nil).Explain(err); got != "" {
			t.Errorf("%v: %s", err, got)
		}
	}
}
