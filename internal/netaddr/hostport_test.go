package netaddr

import "testing"

func TestMapped(t *testing.T) {
	dialMap := map[string]string{"a:1": "b:2", "a": "c", "six": "::1", "bracketed": "[::1]"}
	for target, want := range map[string]string{
		"a:1": "b:2", "a:3": "c:3", "other:1": "other:1", "six:1": "[::1]:1", "bracketed:1": "[::1]:1",
	} {
		if got := Mapped(dialMap, target); got != want {
			t.Errorf("%s is dialled at %s, want %s", target, got, want)
		}
	}
}

func TestHostAndValid(t *testing.T) {
	for address, want := range map[string]struct {
		host  string
		valid bool
	}{
		"a:1": {"a", true}, "[::1]:1": {"::1", true}, "a": {"a", false}, "::1": {"::1", false},
		":1": {"", false}, "a:0": {"a", false}, "a:65536": {"a", false}, "": {"", false},
	} {
		if Host(address) != want.host || Valid(address) != want.valid {
			t.Errorf("%q: host %q, valid %t", address, Host(address), Valid(address))
		}
	}
}
