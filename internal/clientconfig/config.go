// Package clientconfig reads the TLS and SASL settings of a Kafka client's
// properties file, Java's or librdkafka's. No error from it holds a secret.
package clientconfig

import (
	"crypto/tls"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"

	"kafkatap/internal/text"
)

// Config says how to reach a cluster. The zero value is plaintext without a login.
type Config struct {
	// TLS is nil for plaintext. Its ServerName is empty: a dialer sets it on a
	// clone for each broker, as tls.Dialer and kgo.DialTLSConfig do.
	TLS *tls.Config
	// SASL is nil for no login. All connections may share it.
	SASL sasl.Mechanism

	producer producerSettings
}

// HasCredentials reports whether a connection made with c is authenticated,
// by SASL or by a client certificate. c may be nil.
func (c *Config) HasCredentials() bool {
	return c != nil && (c.SASL != nil || c.hasClientKey())
}

func (c *Config) hasClientKey() bool { return c.TLS != nil && len(c.TLS.Certificates) > 0 }

// Load reads a properties file and the keys and certificates that it names. It makes no connection.
func Load(path string) (*Config, error) {
	p, err := loadProperties(path, "it should set security.protocol, and a plaintext cluster needs no file")
	if err != nil {
		return nil, err
	}
	c, err := p.config()
	// A value in the wrong encoding is the likely cause of any other error.
	if encodingErr := p.checkUsedValues(); encodingErr != nil {
		return nil, encodingErr
	}
	return c, err
}

// loadProperties takes the advice for a file that is empty.
func loadProperties(path, ifEmpty string) (p properties, err error) {
	data, err := readFile(path)
	if err != nil {
		return p, fmt.Errorf("cannot read %s: %w; give the path of a Kafka client's properties file", path, err)
	}
	content := decodeText(data)
	if strings.TrimSpace(content) == "" { // as a failed export or a missing secret leaves it
		return p, fmt.Errorf("%s is empty; %s", path, ifEmpty)
	}
	const nameTheStore = "if it holds a key or certificates, name it in one, by ssl.keystore.location or ssl.truststore.location"
	if strings.ContainsRune(content, 0) {
		return p, fmt.Errorf("%s is not a properties file in UTF-8; if it is text, %s; %s", path, text.SaveAsUTF8, nameTheStore)
	}
	if strings.HasPrefix(content, "-----BEGIN") {
		return p, fmt.Errorf("%s is not a properties file; %s", path, nameTheStore)
	}
	p = parseProperties(path, content)
	return p, p.checkKeys()
}

func (p properties) config() (*Config, error) {
	protocol := p.get("security.protocol")
	c := Config{producer: p.producerSettings()}
	var err error
	name := strings.ToUpper(protocol.value)
	switch name {
	case "":
		return &c, p.requirePlaintextIsMeant()
	case "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL":
	default:
		return nil, protocol.notOneOf("PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	if strings.HasPrefix(name, "SASL") {
		if c.SASL, err = p.mechanism(); err != nil {
			return nil, err
		}
	}
	if strings.HasSuffix(name, "SSL") {
		if c.TLS, err = p.tlsConfig(); err != nil {
			return nil, err
		}
	}
	return &c, nil
}

var securityWord = regexp.MustCompile(`(?i)security[._-]?protocol|(^|[._"])(ssl|sasl)[._]|LoginModule`)

// requirePlaintextIsMeant catches a file whose security settings would all be
// ignored: one that lacks security.protocol, prefixes its keys, or is JSON, YAML or JAAS.
func (p properties) requirePlaintextIsMeant() error {
	for _, s := range p.settings {
		if securityWord.MatchString(s.key + "=" + s.value) {
			return p.get("security.protocol").errorf("not set, though line %d is about security; write key=value lines without prefixes or quotes, "+
				"and set it to SSL, SASL_SSL or SASL_PLAINTEXT (or PLAINTEXT to ignore the rest)", s.line)
		}
	}
	return nil
}
