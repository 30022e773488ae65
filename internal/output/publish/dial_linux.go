package publish

import (
	"cmp"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepare marks a socket and binds it, so that its port is known before a
// capture can see its first packet.
func prepare(raw syscall.RawConn, mark uint32) (port uint16, err error) {
	controlErr := raw.Control(func(fd uintptr) {
		if mark != 0 {
			// Without the privilege, the rules exempt the user, as for the proxy.
			_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_MARK, int(mark))
		}
		port, err = bindAnyPort(int(fd))
	})
	return port, cmp.Or(controlErr, err)
}

func bindAnyPort(fd int) (uint16, error) {
	// An unbound socket's name is its family's wildcard.
	name, err := unix.Getsockname(fd)
	if err == nil {
		err = unix.Bind(fd, name)
	}
	if err == nil {
		name, err = unix.Getsockname(fd)
	}
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		return uint16(name.Port), err
	case *unix.SockaddrInet6:
		return uint16(name.Port), err
	}
	return 0, err
}
