package tlskey

import (
	"bytes"
	"crypto/rand"
	"math"
	"strings"
	"testing"
)

func newKey(t *testing.T, suite Suite) *Key {
	random := strings.Repeat(rand.Text(), 3)
	secret := Secret{Suite: suite, Material: random[:suite.algorithms().hash().Size()]}
	if !suite.IsTLS13() {
		secret, _ = suite.Split([]byte(random), nil, nil)
	}
	key, err := secret.Key()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// seal gives TLS 1.2 an explicit nonce that is not the number, as OpenSSL does.
func seal(k *Key, size int, seq uint64) []byte {
	length := k.explicit + size + TagSize
	record := append([]byte{23, 3, 3, byte(length >> 8), byte(length)}, bytes.Repeat([]byte{7}, length)...)
	sealed, additional := k.prepare(record, seq)
	k.aead.Seal(sealed[:0], k.nonce[:], sealed[:size], additional)
	return record
}

func TestLocateFindsAnyNumberOnlyWithTheRightKey(t *testing.T) {
	room := make([]byte, 1<<15)
	for _, suite := range []Suite{AES128TLS12, AES256TLS12, AES128TLS13, AES256TLS13} {
		key := newKey(t, suite)
		other := newKey(t, suite)
		for _, size := range []int{0, 1, 16, 1000, 1 << 14} {
			for _, want := range []uint64{0, 1, 1 << 33, 0x0123456789abcdef, math.MaxUint64} {
				record := seal(key, size, want)
				if got, ok := key.Locate(room, record); !ok || got != want {
					t.Errorf("%x, %d bytes: got %d, %t, want %d", suite, size, got, ok, want)
				}
				if _, ok := other.Locate(room, record); ok {
					t.Errorf("%x, %d bytes: the wrong key passed", suite, size)
				}
				if _, ok := key.Locate(room, record[:headerSize+TagSize-1]); ok {
					t.Errorf("%x: a record without a tag passed", suite)
				}
			}
		}
	}
}

func TestParseLineRefusesWhatDoesNotFit(t *testing.T) {
	key := strings.Repeat("ab", 16)
	for line, want := range map[string]bool{
		"1.2.3.4:1 1.2.3.4:2 c02f " + key + " 01020304": true,
		"1.2.3.4:1 1.2.3.4:2 1301 " + key + key:         true,
		"1.2.3.4:1 1.2.3.4:2 c02f " + key:               false,
		"1.2.3.4:1 1.2.3.4:2 1302 " + key + key:         false,
		"1.2.3.4:1 1.2.3.4:2 002f " + key + key:         false,
		"1.2.3.4 1.2.3.4:2 1301 " + key + key:           false,
		"1.2.3.4:1 1.2.3.4:2":                           false,
	} {
		if _, _, got := ParseLine(strings.Fields(line)); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}
