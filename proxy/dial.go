package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
)

var errOwnPort = errors.New("that is this proxy's own port")

// upstream is a connection to a broker, ready for requests.
type upstream struct {
	socket
	target   string
	observer *observer
	// asked counts the proxy's own requests.
	asked int32
}

// connect reaches a broker for a client, or for the probe when client is nil.
// Its error is a whole message.
func (p *Proxy) connect(ctx context.Context, to destination, client *socket) (*upstream, error) {
	info := stream.Info{FromStart: true, Target: to.target, Expected: !p.cfg.Transparent}
	start := time.Now()
	if client != nil {
		info.Addrs[stream.Dialer] = netaddr.Of(client.tcp.RemoteAddr())
	}
	dialer := net.Dialer{Timeout: p.cfg.DialTimeout, KeepAlive: p.keepAlive(), Control: p.control}
	dialled, err := dialer.DialContext(ctx, "tcp", netaddr.Mapped(p.cfg.DialMap, to.target))
	if err != nil {
		how, tried := netaddr.DialFailure(err)
		info.Addrs[stream.Listener] = tried
		if ctx.Err() == nil && !outOfDescriptors(err) {
			p.observe(info, start).close(stream.End{How: how, Detail: rootCause(err).Error()})
		}
		return nil, fmt.Errorf("cannot reach %s: %w%s", to, rootCause(err), p.dialAdvice(to, err))
	}
	tcp := dialled.(*net.TCPConn)
	p.rememberDial(tcp)
	info.Addrs[stream.Listener] = netaddr.Of(tcp.RemoteAddr())
	if client == nil {
		info.Addrs[stream.Dialer] = netaddr.Of(tcp.LocalAddr())
	}
	up := &upstream{socket: newSocket(tcp), target: to.target, observer: p.observe(info, start)}
	if end, err := p.prepare(ctx, up, to, client); err != nil {
		up.close()
		p.forgetDial(tcp)
		if ctx.Err() != nil {
			end = stream.End{How: stream.Abandoned}
		}
		up.observer.close(end)
		return nil, fmt.Errorf("cannot use %s: %w", to, err)
	}
	return up, nil
}

func (d destination) String() string {
	if d.id == unknownBroker {
		return d.target
	}
	return fmt.Sprintf("broker %d at %s", d.id, d.target)
}

// control runs on each outgoing socket before it connects.
func (p *Proxy) control(_, address string, raw syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err == nil && p.isOwn(to) {
		return errOwnPort
	}
	if p.cfg.Mark != 0 {
		if err := setMark(raw, p.cfg.Mark); err != nil && !p.markFailed.Swap(true) {
			p.log.infof("cannot mark the proxy's own connections (%v), so the redirect rules must exempt its user: kafkatap redirect --exempt-uid", err)
		}
	}
	return nil
}

// isOwn reports whether dialling an address would reach this proxy.
func (p *Proxy) isOwn(to netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	ip := to.Addr().Unmap()
	return slices.ContainsFunc(p.listeners, func(l *net.TCPListener) bool {
		own := netaddr.Of(l.Addr())
		return own.Port() == to.Port() &&
			(own.Addr() == ip || ip.IsUnspecified() || own.Addr().IsUnspecified() && isLocal(ip))
	})
}

func isLocal(ip netip.Addr) bool {
	// Without the list, loopback is still recognised.
	addrs, _ := net.InterfaceAddrs()
	return ip.IsLoopback() || slices.ContainsFunc(addrs, func(a net.Addr) bool {
		prefix, ok := a.(*net.IPNet)
		return ok && prefix.IP.Equal(ip.AsSlice())
	})
}

func (p *Proxy) dialAdvice(to destination, err error) string {
	switch actual := netaddr.Mapped(p.cfg.DialMap, to.target); {
	case errors.Is(err, errOwnPort):
		return "; if the brokers advertise the proxy, use Config.NoRewrite"
	case outOfDescriptors(err):
		return descriptorAdvice(err)
	case p.cfg.Transparent:
		return ""
	case actual != to.target:
		return "; Config.DialMap sent it to " + actual
	case slices.Contains(p.cfg.Bootstrap, to.target):
		return "; check Config.Bootstrap and that the broker is up"
	}
	return fmt.Sprintf("; if it is up but has another address from here, add the Config.DialMap entry %s=HOST:PORT", to.target)
}

// prepare shakes hands and runs the hooks. With an error it says how the
// connection ended.
func (p *Proxy) prepare(ctx context.Context, up *upstream, to destination, client *socket) (stream.End, error) {
	defer context.AfterFunc(ctx, func() { up.tcp.Close() })()
	defer up.setDeadline(time.Time{})

	if p.cfg.BrokerTLS != nil {
		config := p.cfg.BrokerTLS.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(to.target)
		}
		if err := up.handshake(tls.Client(up.tcp, config), p.cfg.DialTimeout); err != nil {
			err = fmt.Errorf("TLS handshake: %w", p.explainTLS(err))
			return stream.End{How: stream.TLSFailed, Detail: err.Error()}, err
		}
		up.observer.note(tlsNote(up.tls))
	} else if client != nil && client.tls != nil {
		up.observer.note(tlsNote(client.tls))
	}

	ctx, cancel := context.WithTimeout(ctx, p.cfg.DialTimeout)
	defer cancel()
	up.setDeadline(time.Now().Add(p.cfg.DialTimeout))
	for _, hook := range p.cfg.Hooks {
		wrapped, err := hook(ctx, &Link{
			Conn: up.conn, BrokerID: to.id, Target: to.target, Probe: client == nil,
			Ask: up.ask, Note: up.observer.note,
			Warn: func(err error) { p.log.warnf("%v", err) },
		})
		if err != nil {
			return endOfAsking(err), p.explainAlert(err)
		}
		up.conn = wrapped
	}
	return stream.End{}, nil
}
