package proxy

import (
	"errors"
	"net"
	"net/netip"

	"kafkatap/internal/hostport"
)

var (
	errNotRedirected = errors.New("refused a connection made straight to the transparent port: clients should dial the brokers, with the rules of `kafkatap redirect` in place")
	errLooped        = errors.New("refused one of the proxy's own connections, which was redirected back to it: the rules must exempt its mark or its user (see `kafkatap redirect`)")
)

// redirectedTo returns where a redirected client was going.
func (p *Proxy) redirectedTo(client *net.TCPConn) ([]destination, error) {
	to, err := originalDestination(client)
	if err != nil {
		return nil, err
	}
	if to == hostport.Of(client.LocalAddr()) {
		return nil, errNotRedirected
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, own := p.dialled[[2]netip.AddrPort{hostport.Of(client.RemoteAddr()), to}]; own {
		return nil, errLooped
	}
	return []destination{{unknownBroker, to.String()}}, nil
}

// ends identifies an outgoing connection in Proxy.dialled.
func ends(c *net.TCPConn) [2]netip.AddrPort {
	return [2]netip.AddrPort{hostport.Of(c.LocalAddr()), hostport.Of(c.RemoteAddr())}
}
