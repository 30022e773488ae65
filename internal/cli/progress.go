package cli

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
)

// progressAfter keeps the bar from flashing for a short file.
const progressAfter = 500 * time.Millisecond

// progress draws a bar on a terminal while files are read.
type progress struct {
	stderr  io.Writer
	started time.Time
	bar     *progressbar.ProgressBar
}

func newProgress(cmd *cobra.Command) *progress {
	return &progress{stderr: cmd.ErrOrStderr(), started: time.Now()}
}

func (p *progress) update(done, total int64) {
	if p.bar == nil {
		if total == 0 || time.Since(p.started) < progressAfter {
			return
		}
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(parkedCursor{p.stderr}), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(24))
	}
	// A bar that cannot be drawn is no reason to stop reading.
	_ = p.bar.Set64(done)
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}

// parkedCursor returns to the start of the line after each drawing, so that an
// event, which is longer, overwrites the bar instead of following it.
type parkedCursor struct{ io.Writer }

func (w parkedCursor) Write(drawing []byte) (int, error) {
	_, err := w.Writer.Write(append(drawing[:len(drawing):len(drawing)], '\r'))
	return len(drawing), err
}
