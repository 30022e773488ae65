package netaddr

import (
	"bytes"
	"encoding/binary"
	"net"
	"net/netip"
	"strings"
)

// A load balancer may put a PROXY protocol header before a client's first bytes.
// The libraries for it block on a reader, and a capture has only the bytes so far.

const (
	v1Signature = "PROXY "
	v1MaxSize   = 107
	v2Signature = "\r\n\r\n\x00\r\nQUIT\n"
	// Version 2 has a command, a family and a length before its addresses.
	v2FamilyAt, v2LengthAt, v2AddressesAt = 13, 14, 16
)

// ProxyHeaderSize returns the size of the header that start begins with, which may be
// more than len(start), or 0 if there is none. It is not decided while start is
// too short to tell.
func ProxyHeaderSize(start []byte) (size int, decided bool) {
	switch {
	case beginsLike(start, v1Signature):
		if end := bytes.Index(start[:min(len(start), v1MaxSize)], []byte("\r\n")); end >= 0 {
			return end + 2, true
		}
		return 0, len(start) >= v1MaxSize
	case !beginsLike(start, v2Signature):
		return 0, true
	case len(start) < v2AddressesAt:
		return 0, false
	}
	return v2AddressesAt + int(binary.BigEndian.Uint16(start[v2LengthAt:])), true
}

// ProxyHeaderSource returns the client that a whole header names, if it names one.
func ProxyHeaderSource(header []byte) (source netip.AddrPort) {
	if !beginsLike(header, v2Signature) {
		if words := strings.Fields(string(header)); len(words) == 6 {
			source, _ = netip.ParseAddrPort(net.JoinHostPort(words[2], words[4]))
		}
		return source
	}
	width := map[byte]int{1: 4, 2: 16}[header[v2FamilyAt]>>4]
	addresses := header[v2AddressesAt:]
	if width == 0 || len(addresses) < 2*width+2 {
		return source
	}
	addr, _ := netip.AddrFromSlice(addresses[:width])
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(addresses[2*width:]))
}

// beginsLike is true if data and signature agree as far as both go.
func beginsLike(data []byte, signature string) bool {
	n := min(len(data), len(signature))
	return string(data[:n]) == signature[:n]
}
