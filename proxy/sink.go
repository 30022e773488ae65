package proxy

import "kafkatap/decode/stream"

// These let a program outside the module write a Sink. They are the same types
// as package capture's, so one Sink serves both.
type (
	// Sink receives the proxy's connections, from many goroutines.
	Sink = stream.Sink
	// Stream receives one connection's bytes, one call at a time.
	Stream = stream.Stream
	// Info describes a connection.
	Info = stream.Info
	// Side is 0 for the client and 1 for the broker.
	Side = stream.Side
	// Mark says when something was seen.
	Mark = stream.Mark
	// Note is a fact that is not bytes.
	Note = stream.Note
	// Cause says why bytes were not seen.
	Cause = stream.Cause
	// End describes the end of a connection.
	End = stream.End
)
