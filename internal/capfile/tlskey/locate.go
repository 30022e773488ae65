package tlskey

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

// CanLocate is true for AES-GCM. With ChaCha20-Poly1305, a record's number can
// only be found by trial.
func (k *Key) CanLocate() bool { return k.block != nil }

// Locate computes a record's sequence number from its tag. With the wrong key
// it fails, but for a chance of one in 2^64. It overwrites room, which must be
// as large as the record.
func (k *Key) Locate(room, record []byte) (seq uint64, ok bool) {
	switch {
	case !k.CanLocate() || !k.canHold(record):
		return 0, false
	case k.IsTLS13():
		return k.locateInNonce(room, record)
	}
	return k.locateInHeader(room, record)
}

// Find is Locate for a key of any cipher. Where the number cannot be computed,
// it tries those from first up to, but not including, end.
func (k *Key) Find(room, record []byte, first, end uint64) (seq uint64, ok bool) {
	if k.CanLocate() {
		return k.Locate(room, record)
	}
	for seq := first; seq < end; seq++ {
		_, _, opens := k.Open(room, record, seq)
		if opens {
			return seq, true
		}
	}
	return 0, false
}

// tagAs returns the tag that the record's ciphertext would have as number seq.
func (k *Key) tagAs(room, record []byte, seq uint64) [TagSize]byte {
	sealed, additional := k.prepare(record, seq)
	size := len(sealed) - TagSize
	// GCM encrypts by XOR, so sealing twice gives the same ciphertext back.
	plain := k.aead.Seal(room[:0], k.nonce[:], sealed[:size], nil)[:size]
	return [TagSize]byte(k.aead.Seal(room[:0], k.nonce[:], plain, additional)[size:])
}

// locateInNonce is for TLS 1.3. A tag is a hash of the ciphertext, XORed with
// AES(nonce, counter 1). The tag under a known nonce gives that hash, and so
// the true tag gives the true nonce.
func (k *Key) locateInNonce(room, record []byte) (seq uint64, ok bool) {
	const counter = "\x00\x00\x00\x01"
	known := k.tagAs(room, record, 0)
	block := append(k.iv[:], counter...)
	k.block.Encrypt(block, block)
	subtle.XORBytes(block, block, known[:])
	subtle.XORBytes(block, block, record[len(record)-TagSize:])
	k.block.Decrypt(block, block)
	seq = binary.BigEndian.Uint64(block[4:]) ^ binary.BigEndian.Uint64(k.iv[4:])
	return seq, bytes.Equal(block[:4], k.iv[:4]) && string(block[nonceSize:]) == counter
}

// locateInHeader is for TLS 1.2, where the number is in the hashed header. Each
// of its bits changes the tag by a fixed amount, so Gaussian elimination finds
// the bits that explain the true tag.
func (k *Key) locateInHeader(room, record []byte) (seq uint64, ok bool) {
	zero := changeOf(k.tagAs(room, record, 0), 0)
	var basis basis
	bit := changeOf(k.tagAs(room, record, 1<<63), 1<<63).plus(zero)
	for ; bit.seq != 0; bit = bit.next() {
		basis.add(bit)
	}
	actual := changeOf([TagSize]byte(record[len(record)-TagSize:]), 0)
	rest := basis.reduce(actual.plus(zero))
	return rest.seq, rest.isZero()
}

// change is what setting the bits of seq does to a tag.
type change struct{ high, low, seq uint64 }

func changeOf(tag [TagSize]byte, seq uint64) change {
	return change{high: binary.BigEndian.Uint64(tag[:]), low: binary.BigEndian.Uint64(tag[8:]), seq: seq}
}

func (c change) plus(other change) change {
	return change{high: c.high ^ other.high, low: c.low ^ other.low, seq: c.seq ^ other.seq}
}

// next is the change for the next lower bit: a product with x in GCM's field.
func (c change) next() change {
	const polynomial = 0xe1 << 56
	return change{high: c.high>>1 ^ (c.low&1)*polynomial, low: c.low>>1 | c.high<<63, seq: c.seq >> 1}
}

func (c change) isZero() bool { return c.high == 0 && c.low == 0 }

func (c change) leadingBit() int {
	if c.high != 0 {
		return bits.LeadingZeros64(c.high)
	}
	return 64 + bits.LeadingZeros64(c.low)
}

// basis holds changes by their leading bit.
type basis [128]change

func (b *basis) add(c change) {
	c = b.reduce(c)
	if !c.isZero() {
		b[c.leadingBit()] = c
	}
}

func (b *basis) reduce(c change) change {
	for !c.isZero() && !b[c.leadingBit()].isZero() {
		c = c.plus(b[c.leadingBit()])
	}
	return c
}
