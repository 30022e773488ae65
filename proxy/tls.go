package proxy

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"kafkatap/decode/stream"
)

func (p *Proxy) explainTLS(err error) error {
	if p.cfg.ExplainTLS == nil {
		return rootCause(err)
	}
	return p.cfg.ExplainTLS(rootCause(err))
}

// explainAlert explains err if it is a TLS alert. TLS 1.3 refuses a client's
// certificate only after the handshake.
func (p *Proxy) explainAlert(err error) error {
	if isAlert(err) {
		return p.explainTLS(err)
	}
	return err
}

func isAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

func tlsNote(c *tls.Conn) stream.Note {
	state := c.ConnectionState()
	return stream.Note{TLS: &stream.TLS{
		Client:     stream.Dialer,
		Version:    strings.TrimPrefix(tls.VersionName(state.Version), "TLS "),
		ServerName: state.ServerName,
		Answered:   true,
		Decrypted:  true,
	}}
}
