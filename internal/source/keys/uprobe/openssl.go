package uprobe

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"

	"kafkatap/internal/capfile/tlskey"
)

// openSSL covers versions 1.1.1 and 3, whose SSL struct is over 5 KiB and has
// its secrets in the first 3.
var openSSL = kind{
	name:     "OpenSSL",
	register: registerDI,
	shape:    shape{structSize: 3072, blockSize: 224},
	functions: [moments][]string{
		atStart: {"SSL_set_connect_state", "SSL_connect"},
		atUse:   {"SSL_read", "SSL_write", "SSL_read_ex", "SSL_write_ex"},
		atEnd:   {"SSL_free"},
	},
	secrets: openSSLSecrets,
}

// findOpenSSL returns the addresses of the functions, or nil without OpenSSL.
func findOpenSSL(file *elf.File) (map[string]uint64, error) {
	// A file may lack either table. Linked in, the functions are often only in the second.
	exported, _ := file.DynamicSymbols()
	local, _ := file.Symbols()
	wanted := openSSL.allFunctions()
	addresses := map[string]uint64{}
	for _, symbol := range append(exported, local...) {
		defined := elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF
		if defined && slices.Contains(wanted, symbol.Name) {
			addresses[symbol.Name] = symbol.Value
		}
	}
	switch {
	case addresses["SSL_read"] == 0:
		return nil, nil
	case addresses["SSL_read_ex"] == 0 || addresses["SSL_free"] == 0:
		return nil, errors.New("its TLS library is not OpenSSL 1.1.1 or later")
	}
	return addresses, nil
}

// openSSLSecrets needs no offsets for TLS 1.3, since few parts of the struct look random.
func openSSLSecrets(s snapshot) [][]tlskey.Secret {
	return slices.Concat(
		masterSecrets(s),
		trafficSecrets(s.fields(), tlskey.AES256TLS13, 48),
		trafficSecrets(s.fields(), tlskey.AES128TLS13, 32),
		trafficSecrets(s.fields(), tlskey.ChaChaTLS13, 32),
	)
}

// trafficSecrets finds pairs: the client's secret and the server's are in
// adjacent arrays, which zeros fill up.
func trafficSecrets(fields []byte, suite tlskey.Suite, size int) (pairs [][]tlskey.Secret) {
	const arraySize, alignment = 64, 4
	isSecret := func(array []byte) bool {
		return looksRandom(array[:size]) && isZero(array[size:arraySize])
	}
	for at := 0; at+2*arraySize <= len(fields); at += alignment {
		first := fields[at:]
		second := fields[at+arraySize:]
		if isSecret(first) && isSecret(second) {
			pairs = append(pairs, []tlskey.Secret{
				{Suite: suite, Material: string(first[:size])},
				{Suite: suite, Material: string(second[:size])},
			})
		}
	}
	return pairs
}

// masterSecrets derives the keys of TLS 1.2 from the session that the struct points to.
func masterSecrets(s snapshot) (pairs [][]tlskey.Secret) {
	const masterSize, randomSize = 48, 32
	var masters, elsewhere [][]byte
	for word := range s.words() {
		for _, block := range s.chain(word) {
			if bytes.HasPrefix(block, []byte("\x03\x03\x00\x00")) { // a session begins with its version
				masters = append(masters, randomRuns(block, masterSize)...)
			}
			elsewhere = append(elsewhere, randomRuns(block, 2*randomSize)...)
		}
	}
	// The server's random is followed by the client's. Version 1.1.1 has them behind a pointer.
	randoms := append(randomRuns(s.fields(), 2*randomSize), elsewhere...)
	for _, master := range masters {
		for _, both := range randoms {
			for _, suite := range []tlskey.Suite{tlskey.AES256TLS12, tlskey.AES128TLS12, tlskey.ChaChaTLS12} {
				client, server := suite.Split(master, both[randomSize:], both[:randomSize])
				pairs = append(pairs, []tlskey.Secret{client, server})
			}
		}
	}
	return pairs
}

// randomRuns returns the runs of random-looking words that have just this size.
func randomRuns(content []byte, size int) (runs [][]byte) {
	start := 0
	for at := 0; at <= len(content); at += wordSize {
		if at < len(content) && isRandomWord(wordAt(content, at)) {
			continue
		}
		if at-start == size {
			runs = append(runs, content[start:at])
		}
		start = at + wordSize
	}
	return runs
}

// isRandomWord is false for zeros, sizes and flags. It fails for one random word in 2^31.
func isRandomWord(word uint64) bool { return word>>32 != 0 && uint32(word) != 0 }

func looksRandom(content []byte) bool {
	for at := 0; at < len(content); at += wordSize {
		if !isRandomWord(wordAt(content, at)) {
			return false
		}
	}
	return true
}

func isZero(content []byte) bool { return len(bytes.TrimLeft(content, "\x00")) == 0 }
