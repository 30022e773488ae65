package cli

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// awaitPipeReader waits if -w names a pipe that nobody reads yet, since opening
// that cannot be interrupted. The pipe stays open until release, or its reader
// would take the pause for the end.
func awaitPipeReader(cmd *cobra.Command, path string) (release func(), err error) {
	if info, _ := os.Stat(path); info == nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return func() {}, nil
	}
	say(cmd.ErrOrStderr(), "waiting until something reads the pipe "+path)
	var pipe *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		pipe, err = os.OpenFile(path, os.O_WRONLY, 0)
		opened <- err
	}()
	select {
	case err = <-opened:
		return func() { pipe.Close() }, err
	case <-cmd.Context().Done():
		return nil, fmt.Errorf("nothing read the pipe %s: start its reader, such as wireshark -k -i %[1]s", path)
	}
}
