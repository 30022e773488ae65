// Package stream is the interface between the sources of bytes (captures, the
// proxy) and what reads them (TLS decryption, the Kafka decoder, your own code).
//
// A source calls [Sink.Open] for each connection, and tells the [Stream] that
// it gets back what happens:
//
//	conn := sink.Open(stream.Info{FromStart: true}, at)
//	conn.Data(stream.Dialer, request, at)
//	conn.Gap(stream.Listener, 1460, stream.PacketLoss, at)
//	conn.Close(stream.End{How: stream.Closed, By: stream.Dialer}, at)
//
// Missing bytes are a gap, not an error, and the stream goes on after them.
// Nothing behind a Sink reads a clock. All time arrives in a [Mark] or a tick,
// so a capture gives the same result on every run.
//
// To add a stage, embed the next Sink and the next Stream, and replace only the
// methods that matter. The example does so.
package stream
