package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap/capture"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/output/printer"
)

// pace says what a source does when its events cannot be printed in time.
type pace int

const (
	// waits is for files: nothing is lost, and a failed write ends the run.
	waits pace = iota
	// drops is for an interface: events are dropped and counted, and a failed
	// write ends the run.
	drops
	// neverStops is for the proxy: events are dropped and counted, whatever
	// happens to the output.
	neverStops
)

// watch is everything between a source and the printed events.
type watch struct {
	*pipeline.Pipeline
	// ctx ends when the user interrupts, or there is no point in going on.
	ctx       context.Context
	cancel    context.CancelFunc
	cmd       *cobra.Command
	pace      pace
	level     event.Level
	printer   *printer.Printer
	tally     tally
	selection *selection
}

// watch starts a pipeline that prints, and also feeds the given consumers. The
// caller must call finish.
func (f *eventFlags) watch(cmd *cobra.Command, pace pace, others ...event.Consumer) (*watch, error) {
	printing, err := f.printing(cmd)
	if err != nil {
		return nil, err
	}
	options, err := f.tracking()
	if err != nil {
		return nil, err
	}
	w := &watch{selection: f.selection, cmd: cmd, pace: pace, level: printing.Level}
	w.ctx, w.cancel = context.WithCancel(cmd.Context())
	printing.Lossy = pace != waits
	printing.Failed = w.writeFailed
	w.printer = printer.NewPrinter(cmd.OutOrStdout(), printing)

	options.Lossy = pace != waits
	options.Drained = w.printer.Flush
	w.Pipeline = pipeline.New(diagnose.New(append(event.Tee{event.Func(w.tally.count), event.Func(w.selection.judge), w.printer}, others...)), options)
	return w, nil
}

func (w *watch) writeFailed(err error) {
	if w.pace == neverStops {
		say(w.cmd.ErrOrStderr(), fmt.Sprintf("cannot write events: %v; they are dropped until that is mended, and traffic goes on", err))
	} else {
		w.cancel()
	}
}

// finish drains the pipeline and writes the closing line. stats is nil for a
// source without packets, and sourceErr is the source's error, if any.
func (w *watch) finish(stats *capture.Stats, sourceErr error) error {
	defer w.cancel()
	w.Close()
	if err := w.printer.Err(); err != nil && w.pace != neverStops {
		return fmt.Errorf("cannot write events: %w", err)
	}
	if sourceErr != nil {
		return sourceErr
	}
	// A screenful of events, or more, is not little.
	const little = 25
	w.tally.dropped = w.printer.Dropped()
	w.selection.sayNotes(w.cmd.ErrOrStderr())
	w.tally.close(w.cmd.ErrOrStderr(), stats, w.level > event.Debug && w.printer.Printed() < little)
	return nil
}
