// Package tlskey is the cryptography of TLS records: it derives keys, opens
// records, and finds the number of a record in mid-stream.
package tlskey

import (
	"bytes"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"slices"
)

// Suite is the number of a cipher suite.
type Suite uint16

// One suite for each cipher. Those that differ only in their key exchange
// protect records in the same way.
const (
	AES128TLS13 Suite = 0x1301
	AES256TLS13 Suite = 0x1302
	ChaChaTLS13 Suite = 0x1303
	AES128TLS12 Suite = 0xc02f
	AES256TLS12 Suite = 0xc030
	ChaChaTLS12 Suite = 0xcca8
)

// algorithms is the symmetric half of a suite. It is zero for an unknown suite.
type algorithms struct {
	keySize int
	hash    func() hash.Hash
	isGCM   bool
}

// algorithms knows TLS 1.3's suites, and TLS 1.2's with RSA, DHE and ECDHE.
func (s Suite) algorithms() algorithms {
	switch s {
	case AES128TLS13, AES128TLS12, 0x009c, 0x009e, 0x00a2, 0xc02b:
		return algorithms{keySize: 16, hash: sha256.New, isGCM: true}
	case AES256TLS13, AES256TLS12, 0x009d, 0x009f, 0x00a3, 0xc02c:
		return algorithms{keySize: 32, hash: sha512.New384, isGCM: true}
	case ChaChaTLS13, ChaChaTLS12, 0xcca9, 0xccaa:
		return algorithms{keySize: 32, hash: sha256.New}
	}
	return algorithms{}
}

// Known reports whether the suite's records can be opened.
func (s Suite) Known() bool { return s.algorithms().hash != nil }

// IsTLS13 is false for a suite of TLS 1.2.
func (s Suite) IsTLS13() bool { return s>>8 == 0x13 }

// explicitSize is the bytes of the nonce that each record carries.
func (s Suite) explicitSize() int {
	if s.algorithms().isGCM && !s.IsTLS13() {
		return 8
	}
	return 0
}

// Split expands the master secret of a known suite of TLS 1.2 (RFC 5246,
// sections 5 and 6.3).
func (s Suite) Split(master, clientRandom, serverRandom []byte) (client, server Secret) {
	uses := s.algorithms()
	mac := hmac.New(uses.hash, master)
	sum := func(parts ...[]byte) []byte {
		mac.Reset()
		mac.Write(slices.Concat(parts...))
		return mac.Sum(nil)
	}
	seed := slices.Concat([]byte("key expansion"), serverRandom, clientRandom)
	ivSize := nonceSize - s.explicitSize()
	var block bytes.Buffer
	for a := sum(seed); block.Len() < 2*(uses.keySize+ivSize); a = sum(a) {
		block.Write(sum(a, seed))
	}
	client = Secret{Suite: s, Material: string(block.Next(uses.keySize))}
	server = Secret{Suite: s, Material: string(block.Next(uses.keySize))}
	client.IV = string(block.Next(ivSize))
	server.IV = string(block.Next(ivSize))
	return client, server
}

// expand is HKDF-Expand-Label without a context (RFC 8446, section 7.1).
func (s Suite) expand(secret, label string, size int) ([]byte, error) {
	label = "tls13 " + label
	info := string([]byte{0, byte(size), byte(len(label))}) + label + "\x00"
	return hkdf.Expand(s.algorithms().hash, []byte(secret), info, size)
}
