package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"kafkatap/decode/stream"
	"kafkatap/internal/netaddr"
)

// dial does TLS itself, so that the recording is of the plaintext.
func (s *session) dial(ctx context.Context, _, target string) (net.Conn, error) {
	if err := s.dialErr.Load(); err != nil {
		return nil, *err
	}
	p := s.probe
	// This ends before connect gives up, so that the failure is a dial's.
	ctx, cancel := context.WithTimeout(ctx, p.connectTimeout()*9/10)
	defer cancel()
	info := stream.Info{FromStart: true, Expected: true, Target: target}
	fail := func(how stream.Ending, detail string, err error) (net.Conn, error) {
		if !errors.Is(err, context.Canceled) {
			s.dialErr.Store(&err)
			p.recorder.failed(info, stream.End{How: how, Detail: detail})
		}
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", netaddr.Mapped(p.DialMap, target))
	if err != nil {
		how, tried := netaddr.DialFailure(err)
		info.Addrs[stream.Listener] = tried
		return fail(how, dialCause(err), err)
	}
	info.Addrs[stream.Dialer] = netaddr.Of(conn.LocalAddr())
	info.Addrs[stream.Listener] = netaddr.Of(conn.RemoteAddr())
	if p.Security.TLS != nil {
		config := p.Security.TLS.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(target)
		}
		secured := tls.Client(conn, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			conn.Close()
			return fail(stream.TLSFailed, p.explain(err, target, ""), err)
		}
		conn = secured
	}
	return p.recorder.record(conn, info), nil
}

// dialCause drops what the net package wraps around a cause.
func dialCause(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name does not resolve (" + dns.Err + ")"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
