package clientconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// credentialError wraps nothing, so that trouble with a token server, a KDC or
// AWS is never taken for a broker's.
type credentialError struct{ text string }

func (e *credentialError) Error() string { return e.text }

// Explain turns an error from connecting or logging in with c into a sentence
// that names the cause and the property to check. It returns "" for an error
// that c has no bearing on, such as a refused dial. c may be nil.
//
// It reads the errors of crypto/tls, kerr and kgo through any wrapping. It takes a
// hang-up for a refusal, so ask only about a connection's first exchanges.
func (c *Config) Explain(err error) string {
	if err == nil {
		return ""
	}
	if c == nil {
		c = &Config{}
	}
	if failure, ok := errors.AsType[*credentialError](err); ok {
		return failure.text
	}
	for _, explain := range []func(error) string{explainCertificate, c.explainTLS, c.explainSASL, c.explainHangUp} {
		if sentence := explain(err); sentence != "" {
			return sentence
		}
	}
	return ""
}

func explainCertificate(err error) string {
	if e, ok := errors.AsType[x509.HostnameError](err); ok {
		names := append([]string(nil), e.Certificate.DNSNames...)
		for _, ip := range e.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		return fmt.Sprintf("the broker's certificate is not for %q (its alternative names are %q); connect by one of those, "+
			"or set ssl.endpoint.identification.algorithm=none to skip this check", e.Host, names[:min(len(names), 8)])
	}
	if e, ok := errors.AsType[x509.CertificateInvalidError](err); ok && e.Reason == x509.Expired {
		return fmt.Sprintf("the certificate of %q is valid only from %s to %s; renew it, or check this machine's clock",
			e.Cert.Subject, e.Cert.NotBefore.Format(time.RFC3339), e.Cert.NotAfter.Format(time.RFC3339))
	}
	const fix = "name the broker's CA in ssl.truststore.location or ssl.ca.location"
	if e, ok := errors.AsType[x509.UnknownAuthorityError](err); ok && e.Cert != nil {
		return fmt.Sprintf("the broker's certificate was signed by %q, which is not a trusted CA; %s", e.Cert.Issuer, fix)
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("the broker's certificate cannot be trusted: %q; %s", e.Err, fix)
	}
	return ""
}

func (c *Config) explainTLS(err error) string {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "this port does not speak TLS; " + c.dropTLS()
	}
	// Neither crypto/tls nor kgo has a type for an alert that it received.
	text := err.Error()
	if c.TLS == nil && strings.Contains(text, "tls alert") {
		return "this port expects TLS; set security.protocol to " + c.protocol(true) + " in --command-config, or use a plaintext listener's port"
	}
	_, alert, ok := strings.Cut(text, "remote error: tls: ")
	switch {
	case !ok:
		return ""
	case strings.Contains(alert, "certificate"):
		return c.clientCertificateAdvice()
	}
	return fmt.Sprintf("the broker refused the TLS handshake (%s); check ssl.enabled.protocols and ssl.cipher.suites, and whether it requires a client certificate (ssl.keystore.location)", alert)
}

func (c *Config) clientCertificateAdvice() string {
	if !c.hasClientKey() {
		return "the broker requires a client certificate; set ssl.keystore.location, or ssl.certificate.location and ssl.key.location"
	}
	return "the broker refused the client certificate; check that the one in ssl.keystore.location or ssl.certificate.location has not expired, and that the broker trusts its CA"
}

func (c *Config) explainSASL(err error) string {
	switch {
	case c.SASL == nil:
		return ""
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "this listener has not enabled " + c.SASL.Name() + "; set sasl.mechanism to one of the broker's sasl.enabled.mechanisms"
	case errors.Is(err, kerr.IllegalSaslState):
		return "this listener does not use SASL; set security.protocol to PLAINTEXT or SSL, or use a SASL listener's port"
	case !errors.Is(err, kerr.SaslAuthenticationFailed):
		return ""
	case c.SASL.Name() == "AWS_MSK_IAM":
		return fmt.Sprintf("the broker refused the AWS identity (%q); check that its policy allows kafka-cluster:Connect, and this machine's clock", err)
	case c.SASL.Name() == "GSSAPI":
		return "the broker refused the Kerberos ticket; check that its keytab is current and is for the name that was dialled, and both clocks"
	case c.SASL.Name() == "OAUTHBEARER":
		return "the broker refused the token; check that sasl.oauthbearer.token.endpoint.url and sasl.oauthbearer.scope give the issuer and audience that it expects"
	}
	return "the broker refused the user name or password for " + c.SASL.Name() + "; check sasl.jaas.config, or sasl.username and sasl.password"
}

// explainHangUp lists the possible causes, since a broker closes without an error when it gets the wrong protocol.
func (c *Config) explainHangUp(err error) string {
	op, isOp := errors.AsType[*net.OpError](err)
	reset := isOp && (op.Op == "read" || op.Op == "write") && !op.Timeout() && !errors.Is(err, net.ErrClosed)
	if !reset && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return ""
	}
	const hungUp = "the broker hung up, as it does when "
	switch {
	case c.SASL == nil && strings.Contains(err.Error(), "is SASL missing"): // kgo saw ApiVersions answered
		return hungUp + "a listener requires a login; set security.protocol to SASL_" + c.protocol(c.TLS != nil) + ", with sasl.mechanism and credentials, in --command-config"
	case c.TLS == nil:
		return hungUp + "a listener expects TLS or a login that it did not get; check security.protocol in --command-config, and that this is not a controller's port"
	case reset && !c.hasClientKey():
		return hungUp + "it requires a client certificate (ssl.keystore.location), or when a port does not speak TLS (security.protocol)"
	}
	return hungUp + "a port does not speak TLS; " + c.dropTLS()
}

func (c *Config) dropTLS() string {
	return "set security.protocol to " + c.protocol(false) + ", or use a TLS listener's port"
}

// protocol is the security.protocol that keeps c's login, with or without TLS.
func (c *Config) protocol(withTLS bool) string {
	name := "PLAINTEXT"
	if withTLS {
		name = "SSL"
	}
	if c.SASL != nil {
		return "SASL_" + name
	}
	return name
}
