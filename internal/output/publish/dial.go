package publish

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

const (
	dialTimeout = 10 * time.Second
	// afterlife lets a capture get to a closed connection's last packets.
	afterlife = 5 * time.Second
)

// Dialer makes a Publisher's connections, and knows them in a capture.
type Dialer struct {
	tls  *tls.Config
	mark uint32

	mu  sync.Mutex
	own map[ends]int
}

// ends has no local address, which is chosen only as the first packet is sent.
type ends struct {
	localPort uint16
	remote    netip.AddrPort
}

func endsOf(localPort uint16, remote netip.AddrPort) ends {
	return ends{localPort, netip.AddrPortFrom(remote.Addr().Unmap().WithZone(""), remote.Port())}
}

// Owns reports whether a connection is the Publisher's, on Linux. The two ends
// may come in either order.
func (d *Dialer) Owns(a, b netip.AddrPort) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.own[endsOf(a.Port(), b)] > 0 || d.own[endsOf(b.Port(), a)] > 0
}

func (d *Dialer) count(e ends, change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.own == nil {
		d.own = map[ends]int{}
	}
	d.own[e] += change
	if d.own[e] == 0 {
		delete(d.own, e)
	}
}

func (d *Dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	// A name with several addresses makes several attempts, some at once.
	life, end := context.WithCancel(context.Background())
	plain := &net.Dialer{Timeout: dialTimeout, Control: func(_, to string, raw syscall.RawConn) error {
		remote, err := netip.ParseAddrPort(to)
		if err != nil {
			return err
		}
		port, err := prepare(raw, d.mark)
		if err != nil {
			return err
		}
		own := endsOf(port, remote)
		d.count(own, 1)
		context.AfterFunc(life, func() { time.AfterFunc(afterlife, func() { d.count(own, -1) }) })
		return nil
	}}
	dial := plain.DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: d.tls}).DialContext
	}
	conn, err := dial(ctx, network, address)
	if err != nil {
		end()
		return nil, err
	}
	return &ownConn{conn, end}, nil
}

type ownConn struct {
	net.Conn
	end context.CancelFunc
}

func (c *ownConn) Close() error {
	c.end()
	return c.Conn.Close()
}
