package netaddr

import (
	"strings"
	"testing"
)

var sources = map[string]string{
	"PROXY TCP4 192.0.2.1 192.0.2.2 4000 9092\r\n":     "192.0.2.1:4000",
	"PROXY TCP6 2001:db8::1 2001:db8::2 4000 9092\r\n": "[2001:db8::1]:4000",
	"PROXY UNKNOWN\r\n": "invalid AddrPort",
	v2Signature + "\x21\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02\x0f\xa0\x23\x84":                                         "192.0.2.1:4000",
	v2Signature + "\x21\x21\x00\x24" + strings.Repeat("\x00", 15) + "\x01" + strings.Repeat("\x00", 16) + "\x0f\xa0\x23\x84": "[::1]:4000",
	v2Signature + "\x20\x00\x00\x00":         "invalid AddrPort",
	v2Signature + "\x21\x11\x00\x02\xc0\x00": "invalid AddrPort",
}

func TestHeaders(t *testing.T) {
	for header, want := range sources {
		if size, decided := ProxyHeaderSize([]byte(header + "more")); size != len(header) || !decided {
			t.Errorf("%q has size %d, decided %v", header, size, decided)
		}
		if got := ProxyHeaderSource([]byte(header)).String(); got != want {
			t.Errorf("%q names %s, want %s", header, got, want)
		}
	}
}

func FuzzMoreBytesChangeNoDecision(f *testing.F) {
	for header := range sources {
		f.Add([]byte(header), uint8(len(header)-1))
	}
	f.Fuzz(func(t *testing.T, start []byte, cut uint8) {
		size, _ := ProxyHeaderSize(start)
		if early, decided := ProxyHeaderSize(start[:min(int(cut), len(start))]); decided && early != size {
			t.Errorf("the size was %d, and then %d", early, size)
		}
		if size > 0 && size <= len(start) {
			ProxyHeaderSource(start[:size])
		}
	})
}
