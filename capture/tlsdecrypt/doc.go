// Package tlsdecrypt turns TLS streams into the streams inside them, given
// their secrets. Other connections pass through unchanged.
//
// It stands between a source and the Sink that wants plaintext:
//
//	var keys tlsdecrypt.KeyLog
//	err := keys.Load("secrets.log")
//	stats, err := capture.Read(ctx, paths, tlsdecrypt.New(decoder, &keys), capture.Options{OnSecrets: keys.Add})
//
// The secrets are those that a client or a broker writes to an SSLKEYLOGFILE, as
// Go's tls.Config.KeyLogWriter does. A private key will not do. OnSecrets adds
// those that are stored in a pcapng file, and [KeyLog.Follow] reads a file that
// is still growing. A log that 'kafkatap live --save-keys' wrote also opens
// connections whose handshake was not captured.
//
// The next Sink gets a stream.TLS note for each TLS connection, which says
// whether it is decrypted, and if not, why.
//
// crypto/tls can only take part in a handshake, not watch one, so the record
// layer of TLS 1.2 and 1.3 is written here over the standard ciphers.
package tlsdecrypt
