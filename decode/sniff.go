package decode

import (
	"bytes"
	"net/netip"
	"strings"

	"kafkatap/internal/layout"
)

const (
	speaksKafka   = "kafka"
	speaksTLS     = "tls"
	speaksHTTP    = "http"
	speaksSASL    = "sasl"
	speaksUnknown = "unknown"
)

var httpStarts = []string{"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC", "CONN", "PRI ", "HTTP"}

// sniff names the protocols that people send to Kafka ports by mistake.
func sniff(first []byte) string {
	const tlsAlert, tlsHandshake = 21, 22
	switch {
	case len(first) < 4:
	case (first[0] == tlsAlert || first[0] == tlsHandshake) && first[1] == 3:
		return speaksTLS
	case first[0] == 0 && len(first) > 4 && first[4] == gssapiTag:
		// Clients of Kafka 0.9 open with a Kerberos token and no handshake.
		return speaksSASL
	case first[0] >= 'A':
		for _, start := range httpStarts {
			if string(first[:4]) == start {
				return speaksHTTP
			}
		}
	}
	return speaksUnknown
}

const (
	proxyV1Signature = "PROXY "
	proxyV1MaxSize   = 107
	proxyV2Signature = "\r\n\r\n\x00\r\nQUIT\n"
)

// parseProxyHeader reads the PROXY protocol header that a load balancer may
// put before a client's first bytes.
func parseProxyHeader(start []byte) (size int, source netip.AddrPort, found verdict) {
	switch {
	case beginsLike(start, proxyV1Signature):
		line, _, whole := bytes.Cut(start[:min(len(start), proxyV1MaxSize)], []byte("\r\n"))
		if !whole {
			return 0, source, maybeIf(len(start) < proxyV1MaxSize)
		}
		if words := strings.Fields(string(line)); len(words) == 6 {
			source, _ = netip.ParseAddrPort(words[2] + ":" + words[4])
			if !source.IsValid() {
				source, _ = netip.ParseAddrPort("[" + words[2] + "]:" + words[4])
			}
		}
		return len(line) + 2, source, yes
	case beginsLike(start, proxyV2Signature):
		r := layout.Reader{Rest: start}
		r.Span(len(proxyV2Signature) + 1)
		family := r.Int8() >> 4
		addresses := layout.Reader{Rest: r.Span(int(uint16(r.Int16())))}
		if r.Failed {
			return 0, source, maybe
		}
		width := map[int8]int{1: 4, 2: 16}[family]
		addr, _ := netip.AddrFromSlice(addresses.Span(width))
		addresses.Span(width)
		return len(start) - len(r.Rest), netip.AddrPortFrom(addr, uint16(addresses.Int16())), yes
	}
	return 0, source, no
}

// beginsLike is true if data and signature agree as far as both go.
func beginsLike(data []byte, signature string) bool {
	n := min(len(data), len(signature))
	return string(data[:n]) == signature[:n]
}
