package clientconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	plainHead = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
	jaasHead  = plainHead + "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	tlsHead   = "security.protocol=SSL\n"
	oauthHead = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n"
)

func write(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.properties")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Load(write(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// firstMessage is what c would send to log in.
func firstMessage(t *testing.T, c *Config) string {
	t.Helper()
	_, message, err := c.SASL.Authenticate(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return string(message)
}

func TestPasswordIsReadAsItsClientReadsIt(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"one line":           {jaasHead + `username="alice" password="a b;c=#//";`, "a b;c=#//"},
		"single quotes":      {jaasHead + `username='alice' password='a"b';`, `a"b`},
		"bare words":         {jaasHead + `username=alice password=a-b_c`, "a-b_c"},
		"continued":          {jaasHead + "\\\n  username=\"alice\" \\  \n\tpassword=\"ab\\\n  c\";", "abc"},
		"escaped twice":      {jaasHead + `username="alice" password="a\\\\b\\"c\\101";`, `a\b"cA`},
		"stored by Java":     {jaasHead + `username\="alice" password\="\u00e4\uD83D\uDE00\:";`, "ä😀:"},
		"comments":           {"# x \\\n! y\n" + jaasHead + `/* who */ username="alice" password="p"; // done`, "p"},
		"other separators":   {"security.protocol : sasl_plaintext\nsasl.mechanisms PLAIN\nsasl.username = alice\nsasl.password==p", "=p"},
		"librdkafka":         {plainHead + "sasl.password=a\\n\\u0041#\\\nsasl.username=alice", `a\n\u0041#\`},
		"last one wins":      {plainHead + "sasl.username=alice\nsasl.password=old\nsasl.password=new", "new"},
		"both dialects":      {jaasHead + "\\\n" + `username="alice" password="a\\\\b";` + "\nsasl.username=alice\nsasl.password=a\\b", `a\b`},
		"stray bytes":        {"# caf\xe9\nclient.id=caf\xe9\nssl.key.password=\xe9\n" + jaasHead + "/* \xe9 */ username=alice password=p;", "p"},
		"unused TLS setting": {plainHead + "ssl.ca.location=missing\nacks=all\nsasl.username=alice\nsasl.password=p", "p"},
	} {
		t.Run(name, func(t *testing.T) {
			c := mustLoad(t, tc.text)
			if got := firstMessage(t, c); got != "\x00alice\x00"+tc.want || c.TLS != nil || !c.HasCredentials() {
				t.Errorf("sends %q, want the password %q and no TLS", got, tc.want)
			}
		})
	}
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const text = jaasHead + "\\\nusername=\"alice\" \\\npassword=\"pä€\";\n"
	same := func(s string) (string, error) { return s, nil }
	for name, encode := range map[string]func(string) (string, error){
		"UTF-8":         same,
		"UTF-8, BOM":    unicode.UTF8BOM.NewEncoder().String,
		"UTF-16LE, BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16BE, BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		for _, end := range []string{"\n", "\r\n", "\r", " \t\r\n", "\r\r\n"} {
			saved, err := encode(strings.ReplaceAll(text, "\n", end))
			if err != nil {
				t.Fatal(err)
			}
			if got := firstMessage(t, mustLoad(t, saved)); got != "\x00alice\x00pä€" {
				t.Errorf("%s with %q: sends %q", name, end, got)
			}
		}
	}
}

func TestPlaintext(t *testing.T) {
	for _, text := range []string{"client.id=x\n# ssl.ca.location=x", "security.protocol=PLAINTEXT\nsasl.mechanism=GSSAPI"} {
		if c := mustLoad(t, text); c.TLS != nil || c.HasCredentials() {
			t.Errorf("%q gives %+v", text, c)
		}
	}
}

// Each password here holds the word secret in a hyphenated form, which no message uses.
var faults = []struct{ text, want string }{
	{"\r\n", "is empty"},
	{plainHead + "sasl.username=a\nsasl.password=caf\xe9-secret", ":4: sasl.password: its value is not UTF-8; save the file as UTF-8"},
	{"\ufeff" + plainHead + "sasl.username=\xe9\nsasl.password=my-secret", ":3: sasl.username: its value is not UTF-8"},
	{jaasHead + "username=a password=\"caf\xe9-secret\";", ":3: sasl.jaas.config: its value is not UTF-8"},
	{jaasHead + "username=a password=caf\xe9-secret;", ":3: sasl.jaas.config: its value is not UTF-8"},
	{tlsHead + "ssl.truststore.location=testdata/trust.p12\nssl.truststore.password=\xe9-secret", "ssl.truststore.password: its value is not UTF-8"},
	{tlsHead + "ssl.ca.location=caf\xe9-secret.pem", "ssl.ca.location: its value is not UTF-8"},
	{tlsHead + "ssl.key.password\xa0my-secret", ":2: ssl.key.password: a stray character touches the key"},
	{tlsHead + "\ufeffssl.ca.location=testdata/ca.pem", ":2: ssl.ca.location: a stray character touches the key"},
	{"s\x00s\x00l\x00", "save the file as UTF-8"},
	{"security.protocol=TLS", ":1: security.protocol: TLS is not supported"},
	{`security.protocol="SSL"`, "without quotes"},
	{"security.protocol=SSL\\\nssl.key.password=key-secret", "security.protocol: must be"},
	{"sasl.username=a\nsasl.password=my-secret", "security.protocol: not set, though line 1"},
	{"producer.security.protocol=SSL", "without prefixes"},
	{`{"security.protocol":"SSL"}`, "write key=value"},
	{"KafkaClient {\n PlainLoginModule required password=\"my-secret\";\n};", "line 2"},
	{"-----BEGIN CERTIFICATE-----", "not a properties file"},
	{"\xfe\xed\xfe\xed\x00\x00\x00\x02", "not a properties file"},
	{strings.Repeat("#", maxFileSize+1), "larger than 4 MiB"},
	{"security.protocol=SASL_SSL", "sasl.mechanism: not set, which means GSSAPI"},
	{"security.protocol=SASL_SSL\nsasl.mechanism=NTLM", "NTLM is not supported"},
	{plainHead + "sasl.username=a", "sasl.password: not set"},
	{plainHead + "sasl.client.callback.handler.class=x.Y", "sasl.client.callback.handler.class: not supported"},
	{jaasHead + "\nusername=\"a\"\npassword=\"my-secret\";", "end each line before it with a backslash"},
	{jaasHead + `username="a" password="my-secret;`, ":3: sasl.jaas.config: a quote is missing"},
	{jaasHead + `username="a" password=“my-secret”;`, "straight quotes"},
	{jaasHead + `username="a" password "my-secret";`, "option 2 is not"},
	{jaasHead + `username="a"; password="my-secret";`, "follows the semicolon"},
	{plainHead + `sasl.jaas.config=password="my-secret";`, "does not start with a login module"},
	{jaasHead + `username="a" password="my-secret";` + "\nsasl.password=other-secret", "sasl.password: differs"},
	{jaasHead + `username="a" password="${file:/x:y}";` + "\nconfig.providers=file", "config providers are not supported"},
	{oauthHead, "sasl.oauthbearer.token.endpoint.url: must be"},
	{oauthHead + "sasl.oauthbearer.token.endpoint.url=https://a:my-secret@[", "must be the https://"},
	{oauthHead + "sasl.oauthbearer.token.endpoint.url=https://idp.test", "sasl.oauthbearer.client.id: not set"},
	{tlsHead + `ssl.truststore.location=C:\users\new\trust.jks`, `cannot read C:\users\new\trust.jks`},
	{tlsHead + "ssl.truststore.location=certs\\\nssl.truststore.password=store-secret", "cannot read the file it names"},
	{tlsHead + "ssl.truststore.location=testdata/trust.p12", "ssl.truststore.password: not set"},
	{tlsHead + "ssl.truststore.location=testdata/trust.jks\nssl.truststore.password=bad-secret", ":3: ssl.truststore.password: it does not open"},
	{tlsHead + "ssl.truststore.location=testdata/trust.jceks", "JCEKS is not supported"},
	{tlsHead + "ssl.ca.location=testdata/client.key", "holds no certificate"},
	{tlsHead + "ssl.ca.location=testdata/make.sh", "not PEM, DER, PKCS12 or JKS"},
	{tlsHead + "ssl.truststore.certificates=-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----", "no END line"},
	{tlsHead + "ssl.keystore.location=testdata/keytool.jks\nssl.keystore.password=store-secret", "ssl.key.password: not set"},
	{tlsHead + "ssl.keystore.location=testdata/keytool.p12\nssl.keystore.password=bad-secret", "ssl.keystore.password: it does not open"},
	{tlsHead + "ssl.keystore.location=testdata/ca.pem", "holds no private key"},
	{tlsHead + "ssl.key.location=testdata/pkcs8.key", "ssl.key.password: not set"},
	{tlsHead + "ssl.key.location=testdata/pkcs8.key\nssl.key.password=bad-secret", "ssl.key.password: it does not open"},
	{tlsHead + "ssl.key.location=testdata/traditional.key\nssl.key.password=bad-secret", "ssl.key.password: it does not open"},
	{tlsHead + "ssl.key.location=testdata/pbes1.key\nssl.key.password=key-secret", "openssl pkcs8 -topk8"},
	{tlsHead + "ssl.key.location=testdata/server.key\nssl.certificate.location=testdata/chain.pem", "no certificate matches"},
	{tlsHead + "ssl.certificate.location=testdata/chain.pem", "has no key"},
	{tlsHead + "ssl.crl.location=x", "ssl.crl.location: not supported"},
	{tlsHead + "enable.ssl.certificate.verification=nope", "true or false"},
	{tlsHead + "ssl.endpoint.identification.algorithm=ldaps", "use https"},
	{tlsHead + "ssl.enabled.protocols=TLSv1.1", "use TLSv1.2"},
	{tlsHead + "ssl.cipher.suites=RC4-MD5", "names no supported suite"},
}

func TestErrorNamesFileAndCauseButNoSecret(t *testing.T) {
	for _, tc := range faults {
		path := write(t, tc.text)
		_, err := Load(path)
		if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "-secret") {
			t.Errorf("%.200q:\n got %v\nwant %s", tc.text, err, tc.want)
		}
	}
}

func FuzzProperties(f *testing.F) {
	for _, tc := range faults {
		if len(tc.text) < 1000 {
			f.Add([]byte(tc.text))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := parseProperties("f", decodeText(data))
		for _, s := range p.settings {
			if _, err := parseJAAS(s); err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error names no place: %v", err)
			}
			_, _ = readPEM(s.value, []string{""}) // must not panic
		}
	})
}
