package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kafkatap/capture"
	"kafkatap/internal/source/keys"
	"kafkatap/internal/text"
)

// pidList is a flag such as 4242,4243.
type pidList []int

func (*pidList) Type() string { return "ids" }

func (p *pidList) String() string {
	var ids []string
	for _, pid := range *p {
		ids = append(ids, strconv.Itoa(pid))
	}
	return strings.Join(ids, ",")
}

func (p *pidList) Set(list string) error {
	for part := range strings.SplitSeq(list, ",") {
		pid, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if err != nil || pid < 1 {
			return fmt.Errorf("%q is not the id of a process", part)
		}
		*p = append(*p, int(pid))
	}
	return nil
}

// newWatcher saves keys to savePath, unless that is empty.
func newWatcher(cmd *cobra.Command, savePath string) (watcher *keys.Watcher, closeAll func(), err error) {
	options := keys.Options{Say: func(message string) { say(cmd.ErrOrStderr(), message) }}
	var saved *os.File
	if savePath != "" {
		saved, err = createPrivate(savePath)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot save keys: %w", err)
		}
		options.Save = saved
	}
	watcher, err = keys.New(options)
	if err != nil {
		closeSaved(saved)
		return nil, nil, err
	}
	return watcher, func() {
		watcher.Close()
		closeSaved(saved)
	}, nil
}

// closeSaved removes a file without keys, which would be in the way of the next try.
func closeSaved(file *os.File) {
	info, err := file.Stat()
	file.Close()
	if err == nil && info.Size() == 0 {
		_ = os.Remove(file.Name())
	}
}

// createPrivate makes a new file, since somebody may have an old one open.
func createPrivate(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists: remove it, or choose another name", path)
	}
	return file, err
}

// usualPorts are those that brokers commonly listen on.
var usualPorts = portList{{First: 9092, Last: 9099}, {First: 19092, Last: 19099}, {First: 29092, Last: 29099}}

func listProcesses(stdout, stderr io.Writer, ports portList) error {
	if len(ports) == 0 {
		ports = usualPorts
	}
	listed, hidden, err := keys.List(func(port uint16) bool {
		return slices.ContainsFunc(ports, func(r capture.PortRange) bool { return r.First <= port && port <= r.Last })
	})
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PID\tPROCESS\tRUNTIME\tCONNECTIONS\tCAN ATTACH")
	for _, p := range listed {
		verdict := "yes"
		if p.Obstacle != nil {
			verdict = "no: " + p.Obstacle.Error()
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%s\n", p.PID, text.Safe(p.Name), p.Runtime, p.Connections, text.Safe(verdict))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(listed) == 0 {
		say(stderr, "no process seems to talk to Kafka; if the brokers use unusual ports, name them with --port")
	}
	if hidden > 0 {
		say(stderr, fmt.Sprintf("%d of the processes could not be looked into: run as root to see them", hidden))
	}
	return nil
}
