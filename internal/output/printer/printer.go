// Package printer prints events through zap, as text or JSON.
package printer

import (
	"io"
	"sync/atomic"
	"time"

	"go.uber.org/zap/zapcore"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/text"
)

// Options say what is printed, and how.
type Options struct {
	JSON   bool
	Colour bool
	// Level is the lowest that is printed. Above debug, floods are folded.
	Level event.Level
	// Filter, if set, must accept an event too.
	Filter func(*event.Event) bool
	// Lossy drops events when the output blocks or fails, instead of waiting.
	Lossy bool
	// CallerReportsDrops leaves out the gap that tells of dropped events.
	CallerReportsDrops bool
	// Failed is told, on another goroutine, when writing begins to fail.
	Failed func(error)
}

// Printer is the event.Consumer that prints. End waits for the last write.
type Printer struct {
	options Options
	// core is unsampled, unlike zap's presets, which drop most of a flood.
	core   zapcore.Core
	field  [1]zapcore.Field
	writer *writer
	// encoding is nil while events are encoded on the caller's goroutine.
	encoding             *encoding
	floods, negotiations folder
	now                  time.Time

	printed, reported int64
	dropped           atomic.Int64
}

// NewPrinter returns a Printer that writes to w.
func NewPrinter(w io.Writer, options Options) *Printer {
	p := &Printer{options: options, writer: newWriter(w, options)}
	encoder := newTextEncoder(options.Colour)
	if options.JSON {
		encoder = NewJSONEncoder()
	}
	p.core = zapcore.NewCore(encoder, p.writer, zapcore.DebugLevel)
	p.floods = newFolder(p.print, foldAfter, foldWindow)
	p.negotiations = newFolder(p.print, 1, negotiationWindow)
	if options.Level == event.Debug && !options.Lossy {
		p.encoding = startEncoding(p.encode, p.writer.flush)
	}
	return p
}

// Event implements event.Consumer.
func (p *Printer) Event(e *event.Event) {
	switch {
	case e.Level < p.options.Level, p.options.Filter != nil && !p.options.Filter(e):
	case p.options.Level == event.Debug || !p.absorbs(e):
		p.print(e)
	}
}

func (p *Printer) print(e *event.Event) {
	if p.options.Lossy && !p.writer.hasRoom(e.Level) {
		p.dropped.Add(1)
		return
	}
	p.printed++
	if p.encoding != nil && isCheapToCopy(e) {
		p.encoding.add(e)
		return
	}
	p.finishEncoding()
	p.encode(e)
}

func (p *Printer) finishEncoding() {
	if p.encoding != nil {
		p.encoding.finish()
		p.encoding = nil
	}
}

func (p *Printer) encode(e *event.Event) {
	p.field[0] = Field(e)
	if err := p.core.Write(Entry(e), p.field[:]); err != nil {
		p.writer.fail(err)
	}
}

// Entry and Field are what this package's encoders take for an event. They
// word the message themselves, which spares a string for each.
func Entry(e *event.Event) zapcore.Entry {
	return zapcore.Entry{Level: zapcore.DebugLevel + zapcore.Level(e.Level), Time: e.Time, LoggerName: string(e.Kind)}
}

// Field holds all of an event that its Entry does not.
func Field(e *event.Event) zapcore.Field {
	return zapcore.Field{Type: zapcore.InlineMarshalerType, Interface: e}
}

// Tick implements event.Consumer.
func (p *Printer) Tick(now time.Time) {
	p.now = now
	p.floods.release(now, false)
	p.negotiations.release(now, false)
	p.reportDropped()
}

func (p *Printer) reportDropped() {
	if lost := p.Dropped() - p.reported; lost > 0 && p.writer.isHealthy() && !p.options.CallerReportsDrops {
		p.reported += lost
		p.print(&event.Event{Time: p.now, Level: event.Warn, Kind: event.Gap, Count: event.Some(lost), Problem: event.Problem{Cause: event.Cause(stream.Overload)},
			Msg: text.Counted(lost, "event") + " could not be printed, because the output was blocked or failing"})
	}
}

// Flush starts writing what has been printed, without waiting for it.
func (p *Printer) Flush() {
	if p.encoding != nil {
		p.encoding.handOver(true)
	} else {
		p.writer.flush()
	}
}

// End implements event.Consumer.
func (p *Printer) End() {
	p.floods.release(p.now, true)
	p.negotiations.release(p.now, true)
	p.reportDropped()
	p.finishEncoding()
	p.writer.close()
}

// Printed counts the events that passed the level, the filter and the folding.
func (p *Printer) Printed() int64 { return p.printed }

// Dropped counts the events that a Lossy printer lost. It may be called from
// any goroutine.
func (p *Printer) Dropped() int64 { return p.dropped.Load() + p.writer.lost.Load() }

// Err returns the first error of writing.
func (p *Printer) Err() error { return p.writer.firstError() }
