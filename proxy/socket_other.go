//go:build !linux

package proxy

import "net"

// newTCPTransport keeps a buffer for each socket: only the Linux build waits
// without one.
func newTCPTransport(tcp *net.TCPConn) transport { return newLayered(tcp) }

// undelivered is known only on Linux.
func undelivered(*net.TCPConn) int { return 0 }
