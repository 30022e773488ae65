// Package capture turns packets, from files or an interface, into ordered TCP
// byte streams with their times and gaps. It knows nothing of Kafka: for events
// and findings, use package kafkatap.
//
// [Read] takes pcap and pcapng files, compressed or not, and merges them by time:
//
//	stats, err := capture.Read(ctx, []string{"a.pcap", "b.pcapng.gz"}, sink, capture.Options{})
//
// [Live] does the same for a network interface on Linux, until ctx ends.
//
// The [Sink] may be a decode.Decoder, a tlsdecrypt sink before one, or your own.
// It gets each connection's bytes once and in order, whatever was sent again or
// arrived early. What the capture missed is a gap of known size. [Stats] accounts
// for every packet that reached no stream.
//
// A Sink is called from one goroutine, and the same input always gives the
// same calls in the same order. Memory is bounded: see [Options].
package capture
