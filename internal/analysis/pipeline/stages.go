// Package pipeline is the one place where the stages are put together:
//
//	source ─ tlsdecrypt ─ decode ─║─ track ─ diagnose ─ consumer
//
// In a Pipeline the stages before the ║ run where the bytes arrive, and those
// after it on one goroutine, in order. Inline runs them all on the caller's.
package pipeline

import (
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/track"
)

// Options configure the stages.
type Options struct {
	Decode   decode.Options
	Track    track.Options
	Diagnose diagnose.Options
	// FactsOnly leaves out the diagnosis.
	FactsOnly bool

	// IgnoredClientID, if set, makes a Pipeline leave out that client's exchanges.
	IgnoredClientID string
	// Drained is called on a Pipeline's goroutine whenever it has caught up.
	Drained func()
}

// decoding joins the stages before the queue. With nil keys, TLS is not looked for.
func decoding(handler decode.Handler, keys *tlsdecrypt.KeyLog, options Options) stream.Sink {
	decoder := decode.New(handler, options.Decode)
	if keys == nil {
		return decoder
	}
	return tlsdecrypt.New(decoder, keys)
}

// analysis joins the stages after the queue.
func analysis(out event.Consumer, options Options) *track.Tracker {
	if !options.FactsOnly {
		out = diagnose.New(out, options.Diagnose)
	}
	return track.New(out, options.Track)
}

// Inline is the stages without a queue, for a source on one goroutine.
type Inline struct {
	options Options
	tracker *track.Tracker
}

// NewInline returns stages that call out before the source's call returns.
func NewInline(out event.Consumer, options Options) *Inline {
	return &Inline{options: options, tracker: analysis(out, options)}
}

// Sink is where the source writes. keys may be nil. Call it once.
func (in *Inline) Sink(keys *tlsdecrypt.KeyLog) stream.Sink {
	return decoding(in.tracker.Handler(), keys, in.options)
}

// Exchange takes an exchange that is decoded already.
func (in *Inline) Exchange(x *decode.Exchange) { in.tracker.Exchange(x) }

// Notice takes anything else that is decoded already.
func (in *Inline) Notice(n *decode.Notice) { in.tracker.Notice(n) }

// Close sends what was still held, and ends the consumer.
func (in *Inline) Close() { in.tracker.End() }
