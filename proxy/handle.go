package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
)

var errNotRedirected = errors.New("refused a connection made straight to the transparent port: clients should dial the brokers, with the rules of `kafkatap redirect` in place")

// handle connects a new client to b, or to any broker when b is nil. It calls
// admitted when the client has been turned away, or has had its first answer.
func (p *Proxy) handle(tcp *net.TCPConn, b *broker, admitted func()) {
	client := newSocket(tcp)
	if !p.greet(&client) {
		client.close()
		admitted()
		return
	}
	up := p.connectFor(&client, b)
	if up == nil {
		// A reset is the nearest thing to the refusal that the client would
		// have met, and sends it to another broker at once.
		client.reset()
		admitted()
		return
	}
	c := newConn(p, client, up)
	c.admitted = admitted
	if b == nil && !p.cfg.Transparent {
		c.chosen = up.target
	}
	p.mu.Lock()
	p.conns[c] = struct{}{}
	p.mu.Unlock()
	if p.alive.Err() != nil {
		c.abandon()
	}
	// Both are new goroutines: dialling has grown this one's stack.
	p.tasks.Go(c.forwardRequests)
	p.tasks.Go(c.forwardResponses)
}

func (p *Proxy) forget(c *conn) {
	p.forgetDial(c.sockets[stream.Listener].tcp)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c)
}

// greet ends a client's TLS. It comes before dialling, so that a stranger
// cannot make the proxy log in.
func (p *Proxy) greet(client *socket) bool {
	if p.cfg.ClientTLS == nil {
		return true
	}
	defer context.AfterFunc(p.accepting, func() { client.tcp.Close() })()
	err := client.handshake(tls.Server(client.tcp, p.cfg.ClientTLS), 2*p.cfg.DialTimeout)
	// Health checks connect and leave.
	if err != nil && !errors.Is(err, io.EOF) && p.accepting.Err() == nil {
		p.log.warnf("TLS handshake with a client at %s failed: %v", netaddr.Of(client.tcp.RemoteAddr()).Addr(), rootCause(err))
	}
	return err == nil
}

// candidates returns where a client may be sent, in the order to try.
func (p *Proxy) candidates(client *net.TCPConn, b *broker) ([]destination, error) {
	// With an error the address is invalid, and matches none of the proxy's dials.
	original, err := originalDestination(client)
	switch looped := p.refuseLoop(client, original); {
	case looped != nil:
		return nil, looped
	case !p.cfg.Transparent:
		return p.destinations(b), nil
	case err != nil:
		return nil, err
	case original == netaddr.Of(client.LocalAddr()):
		return nil, errNotRedirected
	}
	return []destination{{unknownBroker, original.String()}}, nil
}

func (p *Proxy) connectFor(client *socket, b *broker) *upstream {
	candidates, err := p.candidates(client.tcp, b)
	if err != nil {
		p.log.warnf("%v", err)
		return nil
	}
	for _, to := range candidates {
		up, err := p.connect(p.accepting, to, client)
		if err == nil {
			if b == nil {
				p.prefer(to.target)
			}
			return up
		}
		if p.accepting.Err() != nil {
			return nil
		}
		p.log.warnf("%v", err)
	}
	select {
	case p.stale <- struct{}{}:
	default:
	}
	return nil
}

// advertisedTo returns the host by which a client reaches the proxy.
func (p *Proxy) advertisedTo(client *socket) string {
	var name string
	if client.tls != nil {
		// The certificate was checked against this name, not an address.
		name = client.tls.ConnectionState().ServerName
	}
	if len(name) > maxHostLen {
		name = ""
	}
	return cmp.Or(p.cfg.Advertise, name, netaddr.Of(client.tcp.LocalAddr()).Addr().WithZone("").String())
}
