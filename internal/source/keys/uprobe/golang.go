package uprobe

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"errors"
	"slices"

	"kafkatap/internal/capfile/tlskey"
)

// goTLS has only entry probes. A return probe changes the stack, which ends a Go program.
var goTLS = kind{
	name:     "Go",
	register: registerAX,
	// The chain is the record layer's cipher, the AEAD inside it, and before Go 1.24 its round keys.
	shape: shape{structSize: 832, blockSize: 48, links: []int{24, 0}},
	functions: [moments][]string{
		atStart: {"crypto/tls.(*Conn).clientHandshake"},
		atUse:   {"crypto/tls.(*Conn).Read", "crypto/tls.(*Conn).Write"},
		atEnd:   {"crypto/tls.(*Conn).Close"},
	},
	secrets: goSecrets,
}

// findGo returns the addresses of the functions, or nil without Go's crypto/tls.
// It uses the runtime's own table, which stripping leaves in.
func findGo(file *elf.File) (map[string]uint64, error) {
	section := file.Section(".gopclntab")
	if section == nil {
		section = file.Section(".data.rel.ro.gopclntab")
	}
	text := file.Section(".text")
	if section == nil || text == nil {
		return nil, nil
	}
	content, err := section.Data()
	if err != nil {
		return nil, err
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(content, textStart(file, section.Addr, text)))
	if err != nil {
		return nil, err
	}
	addresses := map[string]uint64{}
	for _, name := range goTLS.allFunctions() {
		function := table.LookupFunc(name)
		if function == nil {
			continue
		}
		// A breakpoint in the middle of an instruction would crash the program.
		if !hasStackCheck(text, function.Entry) {
			return nil, errors.New("its Go code does not begin as that of Go 1.17 or later does, so a probe would not be safe")
		}
		addresses[name] = function.Entry
	}
	if addresses[goTLS.functions[atUse][0]] == 0 {
		return nil, nil
	}
	return addresses, nil
}

// textStart returns where Go's code begins. With cgo, C code comes before it.
// The runtime's description of the module says where, and begins with the table's address.
func textStart(file *elf.File, table uint64, text *elf.Section) uint64 {
	const textField = 22 * wordSize
	for _, name := range []string{".go.module", ".noptrdata"} {
		section := file.Section(name)
		if section == nil {
			continue
		}
		content, _ := section.Data() // without it, the stack checks will not be found
		for at := 0; at+textField+wordSize <= len(content); at += wordSize {
			start := wordAt(content, at+textField)
			if wordAt(content, at) == table && start >= text.Addr && start < text.Addr+text.Size {
				return start
			}
		}
	}
	return text.Addr
}

// hasStackCheck reports whether an address holds what a Go function begins with.
func hasStackCheck(text *elf.Section, address uint64) bool {
	const (
		compareSP    = "\x49\x3b\x66\x10" // CMPQ SP, 16(R14)
		compareR12   = "\x4d\x3b\x66\x10" // CMPQ R12, 16(R14)
		loadNearEdge = "\x4c\x8d\x64\x24" // LEAQ n(SP), R12, with one byte of n
		loadFarEdge  = "\x4c\x8d\xa4\x24" // the same with four
	)
	var code [12]byte
	if _, err := text.ReadAt(code[:], int64(address-text.Addr)); err != nil {
		return false
	}
	has := func(at int, instruction string) bool { return bytes.HasPrefix(code[at:], []byte(instruction)) }
	return has(0, compareSP) || has(0, loadNearEdge) && has(5, compareR12) || has(0, loadFarEdge) && has(8, compareR12)
}

// goSecrets finds pairs, since a tls.Conn has the half that reads just before the half that writes.
func goSecrets(s snapshot) (pairs [][]tlskey.Secret) {
	last := map[tlskey.Suite]tlskey.Secret{}
	for word := range s.words() - 1 {
		chain := s.chain(word)
		length := wordAt(s.fields(), (word+1)*wordSize)
		for _, secret := range slices.Concat(goTrafficSecrets(chain, length), goWriteKeys(chain)) {
			if previous, ok := last[secret.Suite]; ok {
				pairs = append(pairs, []tlskey.Secret{previous, secret})
			}
			last[secret.Suite] = secret
		}
	}
	return pairs
}

// goTrafficSecrets takes a slice of a hash's size for a secret of TLS 1.3.
func goTrafficSecrets(chain [][]byte, length uint64) []tlskey.Secret {
	if len(chain) == 0 || length != 32 && length != 48 || !looksRandom(chain[0][:length]) {
		return nil
	}
	material := string(chain[0][:length])
	if length == 48 {
		return []tlskey.Secret{{Suite: tlskey.AES256TLS13, Material: material}}
	}
	return []tlskey.Secret{{Suite: tlskey.AES128TLS13, Material: material}, {Suite: tlskey.ChaChaTLS13, Material: material}}
}

// goWriteKeys reads a cipher of TLS 1.2: its IV, and then the AEAD as an interface.
// AES's round keys begin with the key itself.
func goWriteKeys(chain [][]byte) []tlskey.Secret {
	if len(chain) < 2 || binary.LittleEndian.Uint32(chain[0][12:]) != 0 || !isPointer(wordAt(chain[0], 16)) {
		return nil
	}
	iv := chain[0]
	aead := chain[1]
	rounds := wordAt(aead, 0)
	roundKeys := aead[wordSize:]
	if len(chain) == 3 {
		rounds = wordAt(aead, wordSize)/4 - 1 // the length of a slice of 32-bit words
		roundKeys = chain[2]
	}
	switch {
	case rounds == 10:
		return []tlskey.Secret{{Suite: tlskey.AES128TLS12, Material: string(roundKeys[:16]), IV: string(iv[:4])}}
	case rounds == 14:
		return []tlskey.Secret{{Suite: tlskey.AES256TLS12, Material: string(roundKeys[:32]), IV: string(iv[:4])}}
	case !isPointer(wordAt(aead, 0)) && looksRandom(aead[:32]):
		return []tlskey.Secret{{Suite: tlskey.ChaChaTLS12, Material: string(aead[:32]), IV: string(iv[:12])}}
	}
	return nil
}
