//go:build !linux

package publish

import "syscall"

// prepare has nothing to do: only Linux has live capture and transparent mode,
// which must tell the publisher's connections from others.
func prepare(syscall.RawConn, uint32) (port uint16, err error) { return 0, nil }
