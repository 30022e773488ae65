package clientconfig

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"slices"

	keystore "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"golang.org/x/text/encoding/charmap"
)

func readJKS(data []byte, password string, keyPasswords []string) (s store, err error) {
	// Without a password Java does not check the digest, and so neither must we.
	body := data[:max(0, len(data)-sha1.Size)]
	signed := slices.Concat(body, jksDigest(body, password))
	if password != "" && !bytes.Equal(signed, data) {
		return s, errStorePassword
	}
	if !jksLengthsFit(body) {
		return s, errors.New("the JKS store is damaged (an entry is longer than the file); copy it again")
	}
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := jks.Load(bytes.NewReader(signed), latin1(password)); err != nil {
		return s, fmt.Errorf("the JKS store is damaged (%w); copy it again", err)
	}
	for _, alias := range jks.Aliases() {
		if err := s.addJKSEntry(jks, alias, keyPasswords); err != nil {
			return s, err
		}
	}
	return s, nil
}

// jksLengthsFit walks a store, since the library allocates whatever length or
// count a damaged one claims. Other damage is left for the library to name.
func jksLengthsFit(body []byte) bool {
	const privateKey, trustedCertificate, typedCertificates = 1, 2, 2
	r := kbin.Reader{Src: body}
	r.Int32() // magic
	version := r.Int32()
	for entries := r.Uint32(); entries > 0 && r.Ok(); entries-- {
		tag := r.Int32()
		r.Span(int(r.Uint16())) // alias
		r.Int64()               // time
		certificates := uint32(1)
		if tag == privateKey {
			r.Span(int(r.Int32()))
			certificates = r.Uint32()
		} else if tag != trustedCertificate {
			break
		}
		for ; certificates > 0 && r.Ok(); certificates-- {
			if version == typedCertificates {
				r.Span(int(r.Uint16()))
			}
			r.Span(int(r.Int32()))
		}
	}
	return r.Ok()
}

func (s *store) addJKSEntry(jks keystore.KeyStore, alias string, keyPasswords []string) error {
	if entry, err := jks.GetTrustedCertificateEntry(alias); err == nil {
		return s.addCert(entry.Certificate.Content)
	}
	chain, err := jks.GetPrivateKeyEntryCertificateChain(alias)
	for _, cert := range chain {
		err = errors.Join(err, s.addCert(cert.Content))
	}
	if err != nil || keyPasswords == nil {
		return err
	}
	for _, password := range keyPasswords {
		if entry, err := jks.GetPrivateKeyEntry(alias, latin1(password)); err == nil {
			if key, ok := parseKey(entry.PrivateKey); ok {
				return s.addKey(key)
			}
			return errKeyType
		}
	}
	return errKeyPassword
}

// jksDigest is the checksum that ends a store. The phrase is part of the format.
func jksDigest(body []byte, password string) []byte {
	digest := sha1.New()
	for _, b := range latin1(password) {
		digest.Write([]byte{0, b})
	}
	digest.Write([]byte("Mighty Aphrodite"))
	digest.Write(body)
	return digest.Sum(nil)
}

// latin1 suits the library, which takes each byte of a password for one of Java's characters.
func latin1(password string) []byte {
	if encoded, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password)); err == nil {
		return encoded
	}
	return []byte(password)
}
