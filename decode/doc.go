// Package decode turns TCP byte streams into Kafka exchanges: each request
// paired with its response. It recognises Kafka by content, works out which
// side is the broker, and finds its way back after missing bytes. For events
// and findings instead, use package kafkatap.
//
// A [Decoder] is the sink that packages capture and proxy write to:
//
//	decoder := decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
//		fmt.Println(x.ClientID, x.APIKey, x.Outcome)
//	}}, decode.Options{})
//	stats, err := capture.Read(ctx, paths, decoder, capture.Options{})
//
// An [Exchange] holds its two frames as bytes, and a [Parser] decodes them into
// kmsg's structs. It is borrowed until the handler returns: [Exchange.Clone]
// keeps one. The records in large frames are left out unless
// Options.KeepRecords is set.
//
// All else, such as a connection's end or bytes that were missed, is a [Notice].
//
// The package does no I/O, reads no clock and starts no goroutine, so bytes
// may come from anywhere: see [Decoder.Open].
package decode
