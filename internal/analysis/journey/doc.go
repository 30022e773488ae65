// Package journey follows records from their writers to their readers.
//
// A Tracer needs record events, and gives one trace event for each record that
// matches, with all its steps:
//
//	tracer := journey.NewTracer(func(record *event.Event) bool { return record.Key.Is("order-17") }, draw)
//	tap := kafkatap.New(tracer, kafkatap.Options{Records: true})
//
// A Meter needs only exchanges, and gives the time from write to read.
package journey
