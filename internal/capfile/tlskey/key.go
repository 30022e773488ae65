package tlskey

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	headerSize = 5
	nonceSize  = 12
	// TagSize is what every cipher adds to a record.
	TagSize = 16
)

// Key opens one direction's records during one epoch. It is for one goroutine.
type Key struct {
	secret Secret
	aead   cipher.AEAD
	// block is set for AES-GCM.
	block    cipher.Block
	iv       [nonceSize]byte
	explicit int
	// nonce and header are kept here so that opening a record does not allocate.
	nonce  [nonceSize]byte
	header [13]byte
}

// Key derives the key.
func (s Secret) Key() (*Key, error) {
	if !s.fits() {
		return nil, errors.New("its secrets do not have the size that its cipher suite needs")
	}
	material, iv, err := s.expand()
	if err != nil {
		return nil, err
	}
	k := &Key{secret: s, explicit: s.Suite.explicitSize()}
	copy(k.iv[:], iv)
	if !s.Suite.algorithms().isGCM {
		k.aead, err = chacha20poly1305.New(material)
		return k, err
	}
	k.block, err = aes.NewCipher(material)
	if err != nil {
		return nil, err
	}
	k.aead, err = cipher.NewGCM(k.block)
	return k, err
}

func (s Secret) expand() (material, iv []byte, err error) {
	if !s.Suite.IsTLS13() {
		return []byte(s.Material), []byte(s.IV), nil
	}
	material, err = s.Suite.expand(s.Material, "key", s.Suite.algorithms().keySize)
	if err != nil {
		return nil, nil, err
	}
	iv, err = s.Suite.expand(s.Material, "iv", nonceSize)
	return material, iv, err
}

// IsTLS13 is false for a key of TLS 1.2.
func (k *Key) IsTLS13() bool { return k.secret.Suite.IsTLS13() }

// Updated returns the key that follows a KeyUpdate of TLS 1.3.
func (k *Key) Updated() (*Key, error) {
	next, err := k.secret.Suite.expand(k.secret.Material, "traffic upd", len(k.secret.Material))
	if err != nil {
		return nil, err
	}
	return Secret{Suite: k.secret.Suite, Material: string(next)}.Key()
}

// Open decrypts a whole record into room, if it has this sequence number.
func (k *Key) Open(room, record []byte, seq uint64) (kind byte, plain []byte, ok bool) {
	if !k.canHold(record) {
		return 0, nil, false
	}
	sealed, additional := k.prepare(record, seq)
	plain, err := k.aead.Open(room[:0], k.nonce[:], sealed, additional)
	if err != nil || !k.IsTLS13() {
		return record[0], plain, err == nil
	}
	// TLS 1.3 ends the plaintext with its real type, and then padding.
	plain = bytes.TrimRight(plain, "\x00")
	if len(plain) == 0 {
		return 0, nil, true
	}
	return plain[len(plain)-1], plain[:len(plain)-1], true
}

func (k *Key) canHold(record []byte) bool { return len(record) >= headerSize+k.explicit+TagSize }

// prepare sets the nonce, and returns the cipher's other two inputs.
func (k *Key) prepare(record []byte, seq uint64) (sealed, additional []byte) {
	sealed = record[headerSize:]
	k.nonce = k.iv
	binary.BigEndian.PutUint64(k.nonce[4:], binary.BigEndian.Uint64(k.iv[4:])^seq)
	if k.IsTLS13() {
		return sealed, record[:headerSize]
	}
	copy(k.nonce[nonceSize-k.explicit:], sealed)
	sealed = sealed[k.explicit:]
	additional = k.header[:]
	binary.BigEndian.PutUint64(additional, seq)
	copy(additional[8:], record[:3])
	binary.BigEndian.PutUint16(additional[11:], uint16(len(sealed)-TagSize))
	return sealed, additional
}
