package proxy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"

	"kafkatap/internal/netaddr"
)

var errNoTransparent error

// originalDestination asks connection tracking for the address that a client
// dialled. x/sys has no call for it, so two options of the same size stand in.
func originalDestination(c *net.TCPConn) (netip.AddrPort, error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return netip.AddrPort{}, err
	}
	var to netip.AddrPort
	controlErr := raw.Control(func(fd uintptr) {
		if netaddr.Of(c.LocalAddr()).Addr().Is4() {
			var v *unix.IPv6Mreq
			if v, err = unix.GetsockoptIPv6Mreq(int(fd), unix.SOL_IP, unix.SO_ORIGINAL_DST); err == nil {
				to = netip.AddrPortFrom(netip.AddrFrom4([4]byte(v.Multiaddr[4:8])), binary.BigEndian.Uint16(v.Multiaddr[2:]))
			}
			return
		}
		// IP6T_SO_ORIGINAL_DST has the same number.
		var v *unix.IPv6MTUInfo
		if v, err = unix.GetsockoptIPv6MTUInfo(int(fd), unix.SOL_IPV6, unix.SO_ORIGINAL_DST); err == nil {
			port := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, v.Addr.Port))
			to = netip.AddrPortFrom(netip.AddrFrom16(v.Addr.Addr), port)
		}
	})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOPROTOOPT) {
		return to, errNotRedirected
	}
	if err = errors.Join(controlErr, err); err != nil {
		return to, fmt.Errorf("cannot tell where a connection was going: %w", err)
	}
	return to, nil
}

func setMark(raw syscall.RawConn, mark uint32) error {
	var err error
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_MARK, int(mark))
	})
	return errors.Join(controlErr, err)
}
