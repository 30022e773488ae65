package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"kafkatap/internal/intercept/pcapwriter"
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

// recorder returns nil without -w.
func (f *saveFlags) recorder(s *sidecar) *pcapwriter.Recorder {
	if f.path == "" {
		return nil
	}
	r := pcapwriter.New(s.Sink(), pcapwriter.Options{
		Path: f.path, RotateBytes: int64(f.rotateSize), RotateCount: int(f.rotateCount),
		Failed: func(err error) {
			say(s.cmd.ErrOrStderr(), fmt.Sprintf("warning: cannot save the traffic: %v; the file has a hole until that is mended, and traffic goes on", err))
		},
	})
	s.addLoss(&loss{metric: "recorded_bytes", noun: "byte", fate: "of traffic could not be saved to " + f.path, total: r.Dropped})
	return r
}
