package proxy

import (
	"crypto/tls"
	"net"
	"time"
)

// layeredBuffer is the most that one read of TLS returns.
const layeredBuffer = 16 << 10

// socket is one side of a proxied connection, with its layers.
type socket struct {
	tcp *net.TCPConn
	// tls is nil for plaintext.
	tls *tls.Conn
	// conn is the top layer: one of those two, or a hook's.
	conn net.Conn
}

func newSocket(tcp *net.TCPConn) socket { return socket{tcp: tcp, conn: tcp} }

// Setting a deadline or closing fails only on a connection that has ended,
// which its next read or write reports.

func (s *socket) setDeadline(t time.Time) { _ = s.tcp.SetDeadline(t) }

// flush sends what a hook has held back.
func (s *socket) flush() {
	if hook, ok := s.conn.(interface{ Flush() error }); ok {
		_ = hook.Flush()
	}
}

func (s *socket) closeWrite() {
	if s.tls != nil {
		_ = s.tls.CloseWrite()
	}
	_ = s.tcp.CloseWrite()
}

// close starts at the bottom, so that no layer can block on a last word.
func (s *socket) close() {
	s.tcp.Close()
	s.conn.Close()
}

func (s *socket) reset() {
	_ = s.tcp.SetLinger(0)
	s.close()
}

func (s *socket) handshake(c *tls.Conn, timeout time.Duration) error {
	s.tls = c
	s.conn = c
	s.setDeadline(time.Now().Add(timeout))
	defer s.setDeadline(time.Time{})
	return c.Handshake()
}

// transport moves the bytes of one socket. One goroutine may read while
// another writes.
type transport interface {
	// read waits for bytes. They are valid until release, which must be called
	// before the next read.
	read() ([]byte, error)
	release()
	write([]byte) error
}

func (s *socket) transport() transport {
	if s.conn == net.Conn(s.tcp) {
		return newTCPTransport(s.tcp)
	}
	return newLayered(s.conn)
}

// layered is the transport for a connection that cannot be waited on without a
// buffer, and so keeps a small one.
type layered struct {
	conn net.Conn
	buf  []byte
	// err came together with bytes, which went first.
	err error
}

func newLayered(conn net.Conn) transport {
	return &layered{conn: conn, buf: make([]byte, layeredBuffer)}
}

func (l *layered) read() ([]byte, error) {
	for l.err == nil {
		var n int
		n, l.err = l.conn.Read(l.buf)
		if n > 0 {
			return l.buf[:n], nil
		}
	}
	return nil, l.err
}

func (*layered) release() {}

func (l *layered) write(b []byte) error {
	_, err := l.conn.Write(b)
	return err
}
