// Package netaddr reads and maps the host:port addresses of brokers and
// clients, so that the proxy, the probe and the reports treat them the same.
package netaddr

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"kafkatap/decode/stream"
)

// Valid reports whether an address has a host and a port that can be dialled.
func Valid(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0 && host != ""
}

// Split is net.SplitHostPort, but takes an address without a port for a host.
func Split(address string) (host, port string) {
	colon := strings.LastIndexByte(address, ':')
	if colon < 0 || address[0] != '[' && strings.IndexByte(address, ':') != colon {
		return address, ""
	}
	return strings.Trim(address[:colon], "[]"), address[colon+1:]
}

// Host is the first half of Split.
func Host(address string) string {
	host, _ := Split(address)
	return host
}

// Mapped applies --dial-map, either side of which may be a bare host.
func Mapped(dialMap map[string]string, target string) string {
	host, port, _ := net.SplitHostPort(target)
	actual := cmp.Or(dialMap[target], dialMap[host], target)
	if _, _, err := net.SplitHostPort(actual); err != nil {
		return net.JoinHostPort(strings.Trim(actual, "[]"), port)
	}
	return actual
}

// Of returns a TCP address with IPv4 in its plain form, and any other as invalid.
func Of(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	both := tcp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

// DialFailure says how a dial ended, and at which address if its name resolved.
func DialFailure(err error) (how stream.Ending, tried netip.AddrPort) {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		tried = Of(op.Addr)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return stream.DNSFailed, tried
	}
	if timed, ok := errors.AsType[net.Error](err); ok && timed.Timeout() {
		return stream.TimedOut, tried
	}
	// A refusal would mean that the host is up.
	if errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH) {
		return stream.TimedOut, tried
	}
	return stream.Refused, tried
}

// IsLoopback reports whether a host:port is on this machine's own loopback.
func IsLoopback(address string) bool {
	host := Host(address)
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
