package proxy

import (
	"errors"
	"net"
	"net/netip"

	"kafkatap/internal/netaddr"
)

// Firewall rules may send the proxy's own connections back to it, and each
// would then cause the next.

var (
	errLooped            = errors.New("refused one of the proxy's own connections, which was redirected back to it: the rules must exempt its mark or its user (see `kafkatap redirect`)")
	errLoopedToBootstrap = errors.New("refused one of the proxy's own connections, which was redirected back to it: use Config.Transparent instead of Config.Bootstrap, or run `kafkatap redirect remove`")
)

// ends identifies an outgoing connection in Proxy.dialled.
func ends(c *net.TCPConn) [2]netip.AddrPort {
	return [2]netip.AddrPort{netaddr.Of(c.LocalAddr()), netaddr.Of(c.RemoteAddr())}
}

func (p *Proxy) rememberDial(c *net.TCPConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialled[ends(c)] = struct{}{}
}

func (p *Proxy) forgetDial(c *net.TCPConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.dialled, ends(c))
}

// refuseLoop fails if a client, which dialled to, is the proxy itself.
func (p *Proxy) refuseLoop(client *net.TCPConn, to netip.AddrPort) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch _, own := p.dialled[[2]netip.AddrPort{netaddr.Of(client.RemoteAddr()), to}]; {
	case !own:
		return nil
	case p.cfg.Transparent:
		return errLooped
	}
	return errLoopedToBootstrap
}
