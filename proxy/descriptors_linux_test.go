package proxy

import (
	"net"
	"syscall"
	"testing"
)

func TestRunningOutOfDescriptorsIsSurvived(t *testing.T) {
	r, cluster := startScripted(t, Config{})
	r.brokerAddr(t, 1)
	client, broker := cluster.join(r.Addr().String())

	var limit syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	restore := func() { must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
	defer restore()
	// The limit falls when this dial already has its socket.
	dialer := net.Dialer{Control: func(string, string, syscall.RawConn) error {
		return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max})
	}}
	waiting := newPeer(t, must(dialer.Dial("tcp", r.Addr().String())))
	r.awaitLog(t, "raise the limit")
	tellMetadata(client, broker)

	restore()
	tellMetadata(waiting, cluster.accept())
}
