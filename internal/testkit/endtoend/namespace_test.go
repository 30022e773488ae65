//go:build integration && linux

package endtoend

import (
	"context"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// namespace is the path of a network namespace. The empty one is the test's own.
type namespace string

// newNamespace has no name, so it goes with the test process however that ends.
func newNamespace(t *testing.T) namespace {
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return namespace("/proc/" + strconv.Itoa(start(t, holder).cmd.Process.Pid) + "/ns/net")
}

func (ns namespace) command(argv ...string) *exec.Cmd {
	if ns != "" {
		argv = append([]string{"nsenter", "--net=" + string(ns)}, argv...)
	}
	return exec.Command(argv[0], argv[1:]...)
}

func (ns namespace) ip(t *testing.T, commands ...string) {
	cmd := ns.command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	run(t, cmd)
}

// inside calls f in the namespace, where the sockets that it opens stay. The
// thread goes back rather than ending, which would kill the processes it started.
func (ns namespace) inside(f func()) {
	if ns != "" {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		home, there := must(os.Open("/proc/thread-self/ns/net")), must(os.Open(string(ns)))
		defer home.Close()
		defer there.Close()
		check(unix.Setns(int(there.Fd()), unix.CLONE_NEWNET))
		defer func() { check(unix.Setns(int(home.Fd()), unix.CLONE_NEWNET)) }()
	}
	f()
}

func (ns namespace) DialContext(ctx context.Context, network, address string) (c net.Conn, err error) {
	ns.inside(func() { c, err = (&net.Dialer{Timeout: waitLimit}).DialContext(ctx, network, address) })
	return c, err
}

func (ns namespace) Dial(network, address string) (net.Conn, error) {
	return ns.DialContext(context.Background(), network, address)
}

func (ns namespace) listen(t testing.TB, address string) (l net.Listener) {
	ns.inside(func() { l = must(net.Listen("tcp", address)) })
	t.Cleanup(func() { l.Close() })
	return l
}
