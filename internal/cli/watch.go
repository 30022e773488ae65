package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"kafkatap"
	"kafkatap/capture"
	"kafkatap/decode/event"
	"kafkatap/internal/output/explore"
	"kafkatap/internal/output/printer"
	"kafkatap/internal/output/tally"
	"kafkatap/internal/sidecar"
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

// watch joins a tap to the printed events.
type watch struct {
	// options are the tap's. A command may add to them until it calls tap.
	options kafkatap.Options
	// ctx ends when the user interrupts, or there is no point in going on.
	ctx       context.Context
	cancel    context.CancelFunc
	cmd       *cobra.Command
	pace      pace
	level     event.Level
	printer   *printer.Printer
	tally     tally.Tally
	selection *selection
	// attached is set if keys are taken from processes.
	attached bool
	// sidecar is nil for files.
	sidecar *sidecar.Sidecar
	// These are nil without --explore.
	explorer      *explore.Explorer
	exploreServer *explore.Server
}

// watch starts printing. The caller must run a source on tap, and then call finish.
func (f *eventFlags) watch(cmd *cobra.Command, pace pace) (*watch, error) {
	printing, err := f.printing(cmd)
	if err != nil {
		return nil, err
	}
	options, err := f.tapOptions()
	if err != nil {
		return nil, err
	}
	if f.schemas.given() && !f.records {
		say(cmd.ErrOrStderr(), schemasNeedRecords)
	}
	w := &watch{options: options, selection: f.selection, cmd: cmd, pace: pace, level: printing.Level}
	w.ctx, w.cancel = context.WithCancel(cmd.Context())
	printing.Lossy = pace != waits
	printing.Failed = w.writeFailed
	w.printer = printer.NewPrinter(cmd.OutOrStdout(), printing)
	w.options.Idle = w.printer.Flush
	return w, nil
}

func (w *watch) tap() *kafkatap.Tap {
	outputs := append(event.Tee{event.Func(w.tally.Count)}, w.selection.outputs(w.printer)...)
	if w.sidecar == nil {
		return kafkatap.New(outputs, w.options)
	}
	if w.explorer != nil {
		outputs = append(outputs, w.explorer)
	}
	tap := kafkatap.New(teeWithFrames(append(outputs, w.sidecar)...), w.options)
	w.sidecar.CountDrops("exchanges", tap.Dropped)
	return tap
}

func (w *watch) writeFailed(err error) {
	if w.pace == neverStops {
		say(w.cmd.ErrOrStderr(), fmt.Sprintf("cannot write events: %v; they are dropped until that is fixed, and traffic goes on", err))
	} else {
		w.cancel()
	}
}

func (w *watch) closeExplorer() {
	if w.explorer != nil {
		w.exploreServer.Close()
		w.explorer.Close()
	}
}

// finish writes the closing line. stats is nil for a source without packets,
// and sourceErr is the source's error, if any.
func (w *watch) finish(stats *capture.Stats, sourceErr error) error {
	defer w.cancel()
	defer w.closeExplorer()
	if w.sidecar != nil {
		defer w.sidecar.Close()
	}
	if err := w.printer.Err(); err != nil && w.pace != neverStops {
		return fmt.Errorf("cannot write events: %w", err)
	}
	if sourceErr != nil {
		return sourceErr
	}
	// A screenful of events, or more, is not little.
	const little = 25
	w.selection.sayNotes(w.cmd.ErrOrStderr())
	closingLine{
		Tally:          w.tally,
		stats:          stats,
		unprinted:      w.printer.Dropped(),
		attached:       w.attached,
		suggestVerbose: w.level > event.Debug && w.printer.Printed() < little,
	}.say(w.cmd.ErrOrStderr())
	return nil
}
