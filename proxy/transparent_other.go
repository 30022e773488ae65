//go:build !linux

package proxy

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
)

var errNoTransparent = errors.New("transparent mode needs Linux's connection tracking: set Config.Bootstrap, or watch with `tcpdump -w - | kafkatap read -`")

func originalDestination(*net.TCPConn) (netip.AddrPort, error) {
	return netip.AddrPort{}, errNoTransparent
}

func setMark(syscall.RawConn, uint32) error { return errors.ErrUnsupported }
