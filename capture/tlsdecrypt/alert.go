package tlsdecrypt

import (
	"cmp"
	"strconv"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile/tlskey"
)

// The alerts that are no error.
const (
	alertCloseNotify  = 0
	alertUserCanceled = 90
)

// alertNames are those of IANA's registry. crypto/tls has only phrases for them.
var alertNames = map[byte]string{
	10: "unexpected_message", 20: "bad_record_mac", 21: "decryption_failed", 22: "record_overflow",
	30: "decompression_failure", 40: "handshake_failure", 41: "no_certificate", 42: "bad_certificate",
	43: "unsupported_certificate", 44: "certificate_revoked", 45: "certificate_expired", 46: "certificate_unknown",
	47: "illegal_parameter", 48: "unknown_ca", 49: "access_denied", 50: "decode_error", 51: "decrypt_error",
	60: "export_restriction", 70: "protocol_version", 71: "insufficient_security", 80: "internal_error",
	86: "inappropriate_fallback", 100: "no_renegotiation", 109: "missing_extension", 110: "unsupported_extension",
	111: "certificate_unobtainable", 112: "unrecognized_name", 113: "bad_certificate_status_response",
	114: "bad_certificate_hash_value", 115: "unknown_psk_identity", 116: "certificate_required",
	120: "no_application_protocol", 121: "ech_required",
}

type alert struct {
	from stream.Side
	// code is valid if the alert is readable.
	code     byte
	readable bool
	at       time.Time
	// record is the alert as it was on the wire, while it is not readable.
	record []byte
}

// gather adds to the record until it is whole.
func (a *alert) gather(data []byte) {
	if len(a.record) >= headerSize {
		size, _ := recordSize(a.record)
		a.record = append(a.record, data[:min(len(data), headerSize+size-len(a.record))]...)
	}
}

// openClientAlert reads the alert of a TLS 1.3 client that refused the server.
// Its key log has the handshake's secrets only, so the session stayed opaque.
func (s *session) openClientAlert(a *alert) {
	client := s.hellos[s.note.Client]
	server := s.hellos[s.note.Client.Other()]
	if client == nil || server == nil || server.version != tls13 || !s.suite.Known() || len(a.record) < leastRecord {
		return
	}
	secret := s.sink.keys.lookup(client, server).secrets[clientHandshakeSecret]
	if secret == nil {
		return
	}
	k, err := tlskey.Secret{Suite: s.suite, Material: string(secret)}.Key()
	if err != nil {
		return
	}
	kind, plain, ok := k.Open(make([]byte, len(a.record)), a.record, 0)
	if ok && kind == recordAlert && len(plain) == 2 {
		a.code = plain[1]
		a.readable = true
	}
}

func (a *alert) isError() bool {
	return a.readable && a.code != alertCloseNotify && a.code != alertUserCanceled
}

// noteAlert keeps the first alert, or what it says once it is decrypted.
func (o *outline) noteAlert(a *alert) {
	if o.accepted {
		return
	}
	if o.alert == nil || a.readable && !o.alert.isError() && (a.from == o.alert.from || a.isError()) {
		o.alert = a
	}
}

// handshakeFailure returns why a connection ended within its handshake, or nil.
func (s *session) handshakeFailure(end stream.End) *stream.HandshakeFailure {
	// In TLS 1.3 a server refuses a client's certificate after the client has
	// finished. Much later than that, it only closes an idle connection.
	const refusalWait = 5 * time.Second
	o := &s.outline
	a := o.alert
	if a != nil && !a.readable && !o.established && a.from == s.note.Client {
		s.openClientAlert(a)
	}
	switch {
	case o.accepted:
		return nil
	case a != nil && a.isError():
		name := cmp.Or(alertNames[a.code], "alert_"+strconv.Itoa(int(a.code)))
		return &stream.HandshakeFailure{From: a.from, Alert: name}
	case o.blind:
		return nil
	case a != nil && !a.readable && (!o.established || a.from != s.note.Client && a.at.Sub(s.began) < refusalWait):
		return &stream.HandshakeFailure{From: a.from, Detail: "the handshake ended in an encrypted alert"}
	case o.established || end.How != stream.Closed:
		return nil
	case !s.note.Answered:
		return &stream.HandshakeFailure{From: end.By, Detail: "the handshake was cut off before the ClientHello was answered"}
	}
	return &stream.HandshakeFailure{From: end.By, Detail: "the handshake was cut off before it finished"}
}
