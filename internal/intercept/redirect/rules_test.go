package redirect

import (
	"net/netip"
	"strings"
	"testing"
)

func TestScripts(t *testing.T) {
	rules := &Rules{
		Ports: [][2]uint16{{9092, 9094}}, To: 19092, Mark: DefaultMark, UIDs: []uint32{1337}, Inbound: true,
		Networks: []netip.Prefix{netip.MustParsePrefix("10.1.2.3/8")},
	}
	for backend, inOrder := range map[Backend][]string{
		NFTables: {
			"delete table inet kafkatap", "hook output", "meta mark 0x6b74 return", "meta skuid 1337 return",
			"ip daddr 10.0.0.0/8 tcp dport 9092-9094 redirect to :19092", "hook prerouting", "redirect to :19092",
		},
		IPTables: {
			"-X kafkatap-out", "--mark 0x6b74 -j RETURN", "--uid-owner 1337 -j RETURN",
			"-d 10.0.0.0/8 -p tcp --dport 9092:9094 -j REDIRECT --to-ports 19092", "-I OUTPUT", "-I PREROUTING",
		},
	} {
		script := Script(backend.Apply(rules))
		rest := script
		for _, want := range inOrder {
			var found bool
			_, rest, found = strings.Cut(rest, want)
			if !found {
				t.Fatalf("%q is missing or out of order in\n%s", want, script)
			}
		}
		if strings.Contains(rest, "ip6") {
			t.Errorf("an IPv4 network redirects IPv6:\n%s", script)
		}
	}
	if (&Rules{Ports: rules.Ports, To: 19092}).Validate() == nil {
		t.Error("rules that exempt nobody are accepted")
	}
}
