package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kafkatap/decode/stream"
	"kafkatap/internal/capfile"
	"kafkatap/internal/intercept/pcapwriter"
	"kafkatap/internal/sidecar"
)

// saveFlags are the proxy's -w.
type saveFlags struct {
	path        string
	rotateSize  byteSize
	rotateCount limit
	flags       *pflag.FlagSet
}

func (f *saveFlags) add(flags *pflag.FlagSet) {
	f.rotateCount = 10
	f.flags = flags
	flags.StringVarP(&f.path, "write", "w", "", "also save the decrypted traffic to this pcapng `FILE`: secrets are blanked, records are not")
	flags.Var(&f.rotateSize, "rotate-size", "with -w, begin a new file at this size, such as 100MiB")
	flags.Var(&f.rotateCount, "rotate-count", "with --rotate-size, files to keep")
	flags.Lookup("rotate-size").DefValue = ""
}

func (f *saveFlags) check() error {
	// Each rotation renames every file.
	const smallest, most = 4 << 10, 1000
	switch {
	case f.path == "-":
		return errors.New("-w needs a file or a named pipe, since standard output carries the events")
	case f.rotateSize > 0 && f.path == "":
		return errors.New("--rotate-size needs -w FILE")
	case f.rotateSize == 0 && f.flags.Changed("rotate-count"):
		return errors.New("--rotate-count needs --rotate-size")
	case f.rotateSize > 0 && f.rotateSize < smallest:
		return errors.New("--rotate-size must be at least 4KiB; give it a unit, as in 100MiB")
	case f.rotateCount > most:
		return fmt.Errorf("--rotate-count can be %d at most; raise --rotate-size instead", most)
	}
	return nil
}

func (f *saveFlags) recorder(w *watch, next stream.Sink) *pcapwriter.Recorder {
	r := pcapwriter.New(next, pcapwriter.Options{
		Path:        f.path,
		RotateBytes: int64(f.rotateSize),
		RotateCount: int(f.rotateCount),
		Failed: func(err error) {
			say(w.cmd.ErrOrStderr(), fmt.Sprintf("warning: cannot save the traffic: %v; the file has a hole until that is fixed, and traffic goes on", err))
		},
	})
	w.sidecar.ReportLoss(sidecar.Loss{Metric: "recorded_bytes", Unit: sidecar.Bytes, Description: "of traffic could not be saved to " + f.path, Total: r.Dropped})
	return r
}

// awaitPipeReader waits if -w names a pipe that nobody reads yet, since opening
// that cannot be interrupted. The pipe stays open until release, or its reader
// would take the pause for the end.
func awaitPipeReader(cmd *cobra.Command, path string) (release func(), err error) {
	if info, _ := os.Stat(path); info == nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return func() {}, nil
	}
	say(cmd.ErrOrStderr(), "waiting until something reads the pipe "+path)
	var pipe *os.File
	var openErr error
	err = capfile.UnlessCancelled(cmd.Context(), func() { pipe, openErr = os.OpenFile(path, os.O_WRONLY, 0) })
	if err != nil {
		return nil, fmt.Errorf("nothing read the pipe %s: start its reader, such as wireshark -k -i %[1]s", path)
	}
	return func() { pipe.Close() }, openErr
}
