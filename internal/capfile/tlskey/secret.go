package tlskey

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// Secret is what protects one direction of a connection at present.
type Secret struct {
	Suite Suite
	// Material is the traffic secret of TLS 1.3, or the write key of TLS 1.2.
	Material string
	// IV is set under TLS 1.2.
	IV string
}

// Ends are a connection's two addresses, the lower one first.
type Ends [2]netip.AddrPort

// EndsOf takes the addresses in either order.
func EndsOf(a, b netip.AddrPort) Ends {
	a = netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
	b = netip.AddrPortFrom(b.Addr().Unmap().WithZone(""), b.Port())
	if a.Compare(b) > 0 {
		return Ends{b, a}
	}
	return Ends{a, b}
}

// Label begins a key log's line that gives a Secret. The usual lines name a
// session by its ClientHello, which a capture in mid-stream does not have.
const Label = "KAFKATAP_CURRENT_KEY"

// Line returns the Secret as a line of a key log.
func (s Secret) Line(ends Ends) string {
	line := fmt.Sprintf("%s %s %s %04x %x %x", Label, ends[0], ends[1], uint16(s.Suite), s.Material, s.IV)
	return strings.TrimSpace(line) + "\n"
}

// ParseLine reads the fields that follow the Label.
func ParseLine(fields []string) (Ends, Secret, bool) {
	if len(fields) < 2 {
		return Ends{}, Secret{}, false
	}
	a, errA := netip.ParseAddrPort(fields[0])
	b, errB := netip.ParseAddrPort(fields[1])
	secret, ok := ParseSecret(fields[2:])
	return EndsOf(a, b), secret, ok && errA == nil && errB == nil
}

// ParseSecret reads a suite, the material and, for TLS 1.2, an IV, all in hex.
func ParseSecret(fields []string) (Secret, bool) {
	if len(fields) < 2 || len(fields) > 3 {
		return Secret{}, false
	}
	suite, suiteErr := strconv.ParseUint(fields[0], 16, 16)
	material, materialErr := hex.DecodeString(fields[1])
	iv, ivErr := hex.DecodeString(strings.Join(fields[2:], ""))
	secret := Secret{Suite: Suite(suite), Material: string(material), IV: string(iv)}
	return secret, suiteErr == nil && materialErr == nil && ivErr == nil && secret.fits()
}

// fits reports whether the sizes are those of the suite.
func (s Secret) fits() bool {
	switch {
	case !s.Suite.Known():
		return false
	case s.Suite.IsTLS13():
		return len(s.Material) == s.Suite.algorithms().hash().Size() && s.IV == ""
	}
	return len(s.Material) == s.Suite.algorithms().keySize && len(s.IV) == nonceSize-s.Suite.explicitSize()
}
