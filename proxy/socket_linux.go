package proxy

import (
	"io"
	"net"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readBuffer is large enough to make system calls a small part of a big
// frame's cost, and small enough to stay in the processor's cache.
const readBuffer = 128 << 10

var readBuffers = sync.Pool{New: func() any { return new([readBuffer]byte) }}

// tcpTransport waits for a socket without holding a buffer, so that an idle
// connection costs none. Its system calls cannot block, so they are made raw:
// announcing each to the scheduler would wake the runtime's monitor thread,
// which then hands the processor away during a long write.
type tcpTransport struct {
	raw syscall.RawConn
	// Binding the methods once saves an allocation on each call.
	tryRead, tryWrite func(fd uintptr) bool

	buf     *[readBuffer]byte
	filled  int
	readErr syscall.Errno

	unsent   []byte
	writeErr syscall.Errno
}

func newTCPTransport(tcp *net.TCPConn) transport {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return newLayered(tcp)
	}
	t := &tcpTransport{raw: raw}
	t.tryRead = t.readOnce
	t.tryWrite = t.writeOnce
	return t
}

func (t *tcpTransport) read() ([]byte, error) {
	if t.filled == readBuffer {
		// A socket that always has more would keep the processor for 10 ms at a
		// time, and a small request would wait that long for each such socket.
		runtime.Gosched()
	}
	err := t.raw.Read(t.tryRead)
	switch {
	case err != nil:
		return nil, err
	case t.readErr != 0:
		return nil, t.readErr
	case t.buf == nil:
		return nil, io.EOF
	}
	return t.buf[:t.filled], nil
}

func (t *tcpTransport) readOnce(fd uintptr) bool {
	t.buf = readBuffers.Get().(*[readBuffer]byte)
	t.filled, t.readErr = transfer(unix.SYS_RECVFROM, fd, t.buf[:], 0)
	if t.filled == 0 {
		t.release()
	}
	return t.readErr != unix.EAGAIN
}

func (t *tcpTransport) release() {
	readBuffers.Put(t.buf)
	t.buf = nil
}

func (t *tcpTransport) write(b []byte) error {
	t.unsent = b
	err := t.raw.Write(t.tryWrite)
	t.unsent = nil
	if err == nil && t.writeErr != 0 {
		return t.writeErr
	}
	return err
}

func (t *tcpTransport) writeOnce(fd uintptr) bool {
	t.writeErr = 0
	for len(t.unsent) > 0 && t.writeErr == 0 {
		var n int
		n, t.writeErr = transfer(unix.SYS_SENDTO, fd, t.unsent, unix.MSG_NOSIGNAL)
		t.unsent = t.unsent[n:]
	}
	return t.writeErr != unix.EAGAIN
}

// transfer calls recvfrom or sendto, which skip the file layer's checks.
func transfer(call, fd uintptr, b []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), flags, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// undelivered counts the bytes that were written and that the peer's host has
// not acknowledged. It is 0 for a connection that has ended.
func undelivered(tcp *net.TCPConn) (bytes int) {
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { bytes, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	}
	return bytes
}
