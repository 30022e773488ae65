package clientconfig

import (
	"crypto/x509"
	"errors"
	"fmt"

	"software.sslmate.com/src/go-pkcs12"
)

func readPKCS12(data []byte, password string) (store, error) {
	key, leaf, others, err := pkcs12.DecodeChain(data, password)
	if err == nil {
		s := store{certs: append([]*x509.Certificate{leaf}, others...)}
		return s, s.addKey(key)
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return store{}, errStorePassword
	}
	// A store that needs no password, as the JDK's cacerts, opens in Java with
	// any. The library opens it only with the empty one.
	for _, attempt := range []string{password, ""} {
		if certs, err := pkcs12.DecodeTrustStore(data, attempt); err == nil {
			return store{certs: certs}, nil
		}
	}
	return store{}, fmt.Errorf("it is neither a PKCS12 store with one key nor a trust store as keytool makes them (%w); convert it to PEM with openssl pkcs12 -in", err)
}
