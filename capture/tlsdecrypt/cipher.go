package tlsdecrypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"hash"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	nonceSize = 12
	tagSize   = 16
)

// suite is the symmetric half of a cipher suite.
type suite struct {
	keySize int
	hash    func() hash.Hash
	aead    func(key []byte) (cipher.AEAD, error)
	// explicit is the bytes of the nonce that a TLS 1.2 record carries.
	explicit int
}

func gcm(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

// suiteOf knows TLS 1.3's suites, and TLS 1.2's with RSA, DHE and ECDHE.
func suiteOf(id uint16) (suite, bool) {
	switch id {
	case 0x1301, 0x009c, 0x009e, 0x00a2, 0xc02b, 0xc02f:
		return suite{16, sha256.New, gcm, 8}, true
	case 0x1302, 0x009d, 0x009f, 0x00a3, 0xc02c, 0xc030:
		return suite{32, sha512.New384, gcm, 8}, true
	case 0x1303, 0xcca8, 0xcca9, 0xccaa:
		return suite{32, sha256.New, chacha20poly1305.New, 0}, true
	}
	return suite{}, false
}

// key opens one direction's records during one epoch.
type key struct {
	suite
	cipher cipher.AEAD
	iv     [nonceSize]byte
	// secret is set under TLS 1.3.
	secret []byte
	// handshake is true of the key that protects only TLS 1.3's handshake.
	handshake bool
	// nonce and header are kept here so that opening a record does not allocate.
	nonce  [nonceSize]byte
	header [13]byte
}

func (s suite) newKey(material, iv []byte) (*key, error) {
	aead, err := s.aead(material)
	k := &key{suite: s, cipher: aead}
	copy(k.iv[:], iv)
	return k, err
}

// keys12 expands a master secret (RFC 5246, sections 5 and 6.3).
func (s suite) keys12(master []byte, client, server random) (clientKey, serverKey *key, err error) {
	sum := func(parts ...[]byte) []byte {
		mac := hmac.New(s.hash, master)
		mac.Write(slices.Concat(parts...))
		return mac.Sum(nil)
	}
	seed := slices.Concat([]byte("key expansion"), server[:], client[:])
	ivSize := nonceSize - s.explicit
	var block bytes.Buffer
	for a := sum(seed); block.Len() < 2*(s.keySize+ivSize); a = sum(a) {
		block.Write(sum(a, seed))
	}
	clientMaterial := block.Next(s.keySize)
	serverMaterial := block.Next(s.keySize)
	if clientKey, err = s.newKey(clientMaterial, block.Next(ivSize)); err != nil {
		return nil, nil, err
	}
	serverKey, err = s.newKey(serverMaterial, block.Next(ivSize))
	return clientKey, serverKey, err
}

// expand is HKDF-Expand-Label without a context (RFC 8446, section 7.1).
func (s suite) expand(secret []byte, label string, size int) ([]byte, error) {
	label = "tls13 " + label
	return hkdf.Expand(s.hash, secret, string([]byte{0, byte(size), byte(len(label))})+label+"\x00", size)
}

func (s suite) key13(secret []byte) (*key, error) {
	material, err := s.expand(secret, "key", s.keySize)
	if err != nil {
		return nil, err
	}
	iv, err := s.expand(secret, "iv", nonceSize)
	if err != nil {
		return nil, err
	}
	k, err := s.newKey(material, iv)
	k.secret = secret
	return k, err
}

// updated returns the key that follows a KeyUpdate.
func (k *key) updated() (*key, error) {
	secret, err := k.expand(k.secret, "traffic upd", len(k.secret))
	if err != nil {
		return nil, err
	}
	return k.key13(secret)
}

// open decrypts a whole record into room, if it has this sequence number.
func (k *key) open(room, record []byte, seq uint64) (kind byte, plain []byte, ok bool) {
	kind = record[0]
	sealed := record[headerSize:]
	additional := record[:headerSize]
	k.nonce = k.iv
	binary.BigEndian.PutUint64(k.nonce[4:], binary.BigEndian.Uint64(k.iv[4:])^seq)
	if k.secret == nil {
		if len(sealed) < k.explicit+tagSize {
			return 0, nil, false
		}
		copy(k.nonce[nonceSize-k.explicit:], sealed)
		sealed = sealed[k.explicit:]
		additional = k.header[:]
		binary.BigEndian.PutUint64(additional, seq)
		copy(additional[8:], record[:3])
		binary.BigEndian.PutUint16(additional[11:], uint16(len(sealed)-tagSize))
	}
	plain, err := k.cipher.Open(room[:0], k.nonce[:], sealed, additional)
	if err != nil || k.secret == nil {
		return kind, plain, err == nil
	}
	// TLS 1.3 ends the plaintext with its real type, and then padding.
	plain = bytes.TrimRight(plain, "\x00")
	if len(plain) == 0 {
		return 0, nil, true
	}
	return plain[len(plain)-1], plain[:len(plain)-1], true
}
