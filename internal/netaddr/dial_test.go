package netaddr_test

import (
	"net"
	"os"
	"syscall"
	"testing"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
)

func TestAHostWithoutARouteHasNotRefused(t *testing.T) {
	for errno, want := range map[syscall.Errno]stream.Ending{
		syscall.ECONNREFUSED: stream.Refused,
		syscall.EHOSTUNREACH: stream.TimedOut,
		syscall.ENETUNREACH:  stream.TimedOut,
	} {
		got, _ := netaddr.DialFailure(&net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)})
		if got != want {
			t.Errorf("%v: got %s, want %s", errno, got, want)
		}
	}
}
