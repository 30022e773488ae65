package clientconfig

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"slices"
)

// setIdentity loads the client's key and certificate, if the file names any.
func (p properties) setIdentity(c *tls.Config) error {
	keySource := p.get("ssl.keystore.key", "ssl.keystore.location", "ssl.key.pem", "ssl.key.location")
	certSource := p.get("ssl.keystore.certificate.chain", "ssl.certificate.pem", "ssl.certificate.location")
	if !keySource.isSet() {
		if certSource.isSet() {
			return certSource.errorf("the certificate has no key; set ssl.key.location or ssl.keystore.key")
		}
		return nil
	}
	password := p.get("ssl.keystore.password")
	keyPassword := p.get("ssl.key.password", "ssl.keystore.password")
	s, err := openStore(keySource, password, &keyPassword)
	if err != nil {
		return err
	}
	if len(s.keys) == 0 {
		return keySource.errorf("it holds no private key; if it is a CA, name it in ssl.truststore.location or ssl.ca.location instead")
	}
	if certSource.isSet() {
		more, err := openStore(certSource, password, nil)
		if err != nil {
			return err
		}
		s.certs = append(more.certs, s.certs...)
	}
	for _, key := range s.keys {
		if identity, ok := pair(key, s.certs); ok {
			c.Certificates = append(c.Certificates, identity)
		}
	}
	if len(c.Certificates) == 0 {
		return keySource.errorf("no certificate matches this key; give its own in the same file, in ssl.certificate.location or in ssl.keystore.certificate.chain")
	}
	return nil
}

// pair finds key's certificate and its issuers among certs, in whatever order they are stored.
func pair(key crypto.Signer, certs []*x509.Certificate) (tls.Certificate, bool) {
	public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	i := slices.IndexFunc(certs, func(c *x509.Certificate) bool { return ok && public.Equal(c.PublicKey) })
	if i < 0 {
		return tls.Certificate{}, false
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: certs[i]}
	unused := slices.Clone(certs)
	for i >= 0 {
		cert := unused[i]
		identity.Certificate = append(identity.Certificate, cert.Raw)
		unused = slices.DeleteFunc(unused, cert.Equal)
		i = slices.IndexFunc(unused, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, cert.RawIssuer) })
	}
	return identity, true
}
