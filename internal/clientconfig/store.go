package clientconfig

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"strings"

	"kafkatap/internal/text"
)

// store is what a key store, a trust store or some PEM holds.
type store struct {
	certs []*x509.Certificate
	keys  []crypto.Signer
}

var (
	errStorePassword = errors.New("wrong store password")
	errKeyPassword   = errors.New("wrong key password")
)

// openStore reads source in the format of its contents, because ssl.*.type is
// often wrong and Java forgives that. A nil keyPassword asks for certificates only.
func openStore(source, password setting, keyPassword *setting) (store, error) {
	data, err := source.contents()
	if err != nil {
		return store{}, err
	}
	var keyPasswords []string
	if keyPassword != nil {
		keyPasswords = keyPassword.readings()
	}
	var s store
	for _, reading := range password.readings() {
		if s, err = readStore(data, reading, keyPasswords); !errors.Is(err, errStorePassword) {
			break
		}
	}
	switch {
	case errors.Is(err, errStorePassword):
		return s, passwordError(password, source)
	case errors.Is(err, errKeyPassword):
		blamed := *keyPassword
		if blamed.key != "ssl.key.password" { // the store's password stood in for it
			blamed = setting{file: source.file, key: "ssl.key.password"}
		}
		return s, passwordError(blamed, source)
	case err != nil:
		return s, source.errorf("%w", err)
	}
	return s, nil
}

func passwordError(password, source setting) error {
	if !password.isSet() {
		return password.errorf("not set, but %s needs it; add it", source.key)
	}
	return password.errorf("it does not open %s; check the password, and that the file is whole", source.key)
}

// readStore reads keys only if there are keyPasswords to try. The empty one counts.
func readStore(data []byte, password string, keyPasswords []string) (store, error) {
	if bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) {
		return readJKS(data, password, keyPasswords)
	}
	if bytes.HasPrefix(data, []byte{0xce, 0xce, 0xce, 0xce}) {
		return store{}, errors.New("JCEKS is not supported; convert it with keytool -importkeystore -deststoretype PKCS12")
	}
	if content := decodeText(data); strings.Contains(content, "-----BEGIN") {
		return readPEM(content, keyPasswords)
	}
	const asn1Sequence = 0x30
	if len(data) == 0 || data[0] != asn1Sequence {
		return store{}, errors.New("it is not PEM, DER, PKCS12 or JKS; check that it is the right file, and not empty or still in base64; if it is PEM, " + text.SaveAsUTF8)
	}
	if certs, err := x509.ParseCertificates(data); err == nil {
		return store{certs: certs}, nil
	}
	var s store
	if key, ok := parseKey(data); ok {
		return s, s.addKey(key)
	}
	return readPKCS12(data, password)
}

func (s *store) addKey(key crypto.PrivateKey) error {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return errKeyType
	}
	s.keys = append(s.keys, signer)
	return nil
}

var errKeyType = errors.New("its private key is damaged or of an unsupported type; use an RSA, ECDSA or Ed25519 key")

func parseKey(der []byte) (crypto.PrivateKey, bool) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, true
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, true
	}
	key, err := x509.ParseECPrivateKey(der)
	return key, err == nil
}
