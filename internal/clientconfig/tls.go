package clientconfig

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strconv"
	"strings"
)

func (p properties) tlsConfig() (*tls.Config, error) {
	if err := p.refuse("ssl.", "ssl.crl.location", "ssl.engine.factory.class", "ssl.engine.location"); err != nil {
		return nil, err
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	for _, apply := range []func(*tls.Config) error{p.setTrust, p.setIdentity, p.setVersions, p.setCipherSuites} {
		if err := apply(c); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (p properties) setTrust(c *tls.Config) (err error) {
	if s := p.get("enable.ssl.certificate.verification"); s.isSet() {
		verify, err := strconv.ParseBool(s.value)
		if err != nil {
			return s.notOneOf("true or false")
		}
		if !verify {
			c.InsecureSkipVerify = true
			return nil
		}
	}
	source := p.get("ssl.truststore.certificates", "ssl.truststore.location", "ssl.ca.pem", "ssl.ca.location")
	if c.RootCAs, err = certPool(source, p.get("ssl.truststore.password")); err != nil {
		return err
	}
	s := p.get("ssl.endpoint.identification.algorithm")
	switch algorithm := strings.ToLower(s.value); {
	case s.line == 0, algorithm == "https":
	case algorithm == "", algorithm == "none", algorithm == `""`:
		c.InsecureSkipVerify = true
		c.VerifyConnection = verifyChainOnly(c.RootCAs)
	default:
		return s.notOneOf("https, or none to skip the check of host names")
	}
	return nil
}

// verifyChainOnly does the check that InsecureSkipVerify turned off, less the host name.
func verifyChainOnly(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		chain := state.PeerCertificates // never empty on a client
		if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: poolOf(chain[1:])}); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
}

func (p properties) setVersions(c *tls.Config) error {
	s := p.get("ssl.enabled.protocols")
	v12 := strings.Contains(s.value, "TLSv1.2")
	v13 := strings.Contains(s.value, "TLSv1.3")
	switch {
	case v12 && !v13:
		c.MaxVersion = tls.VersionTLS12
	case v13 && !v12:
		c.MinVersion = tls.VersionTLS13
	case s.isSet() && !v12:
		return s.notOneOf("TLSv1.2, TLSv1.3 or both")
	}
	return nil
}

func (p properties) setCipherSuites(c *tls.Config) error {
	s := p.get("ssl.cipher.suites")
	if !s.isSet() {
		return nil
	}
	names := strings.FieldsFunc(s.value, func(r rune) bool { return strings.ContainsRune(",: ", r) })
	for _, suite := range tls.CipherSuites() {
		if slices.Contains(names, suite.Name) {
			c.CipherSuites = append(c.CipherSuites, suite.ID)
		}
	}
	if c.CipherSuites == nil {
		return s.errorf("names no supported suite; use standard names such as TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, or remove it")
	}
	return nil
}
