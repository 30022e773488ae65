package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/output/explore"
)

// liveExploreFlags offer the explorer from live and proxy.
type liveExploreFlags struct {
	on     bool
	port   portNumber
	window byteSize
}

func (f *liveExploreFlags) add(flags *pflag.FlagSet) {
	f.window = explore.DefaultWindowBytes
	flags.BoolVar(&f.on, "explore", false, "serve the explorer on 127.0.0.1, for recent traffic")
	flags.Var(&f.window, "explore-window", "temporary files for the explorer's recent traffic")
	addExplorePort(flags, &f.port)
}

func addExplorePort(flags *pflag.FlagSet, port *portNumber) {
	flags.Var(port, "explore-port", "serve the explorer on this port (default: any free one)")
}

// start leaves the watch without an explorer, unless one was asked for.
func (f *liveExploreFlags) start(w *watch, events *eventFlags) (err error) {
	flags := w.cmd.Flags()
	if !f.on && (flags.Changed("explore-port") || flags.Changed("explore-window")) {
		return usageErrorf("--explore-port and --explore-window need --explore")
	}
	if !f.on {
		return nil
	}
	options := explore.Options{WindowBytes: int64(f.window), Records: events.records, Report: events.reportOptions(), Command: commandLine(w.cmd, w.cmd.Name())}
	if w.cmd.Flags().NArg() > 0 {
		options.Paths = []string{"--", "PROGRAM"} // the arguments of run may hold a password
	}
	w.explorer, w.exploreServer, err = startExplorer(options, f.port)
	if err == nil {
		say(w.cmd.ErrOrStderr(), "serving the explorer at "+w.exploreServer.URL)
	}
	return err
}

func startExplorer(options explore.Options, port portNumber) (*explore.Explorer, *explore.Server, error) {
	explorer, err := explore.New(options)
	if err != nil {
		return nil, nil, err
	}
	server, err := explore.Serve(explorer, int(port))
	if err != nil {
		explorer.Close()
		return nil, nil, fmt.Errorf("cannot serve the explorer: %w; choose another port with --explore-port", err)
	}
	return explorer, server, nil
}

// inputFlags say which traffic is read, and how.
var inputFlags = []string{
	"port", "host", "keylog", "metadata", "name", "records", "interface", "bootstrap-server", "listen", "command-config",
	"schema", "schema-registry", "schema-registry-config", "pid",
}

// urlLogin matches the user and password in a URL, which no page may show.
var urlLogin = regexp.MustCompile(`://[^/]*@`)

// commandLine starts a command that reads the same traffic as cmd.
func commandLine(cmd *cobra.Command, name string) []string {
	words := []string{"kafkatap", name}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(inputFlags, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+flag.Name+"="+urlLogin.ReplaceAllString(value, "://"))
		}
	})
	return words
}

// portNumber is a flag for one TCP port.
type portNumber uint16

func (p *portNumber) String() string { return strconv.Itoa(int(*p)) }
func (*portNumber) Type() string     { return "port" }

func (p *portNumber) Set(text string) error {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return errors.New("use a port from 0 to 65535")
	}
	*p = portNumber(port)
	return nil
}

// framesTee is a Tee that passes frames on to the consumers that want them.
type framesTee struct {
	event.Tee
	wanting []pipeline.FrameConsumer
}

func teeWithFrames(consumers ...event.Consumer) event.Consumer {
	tee := framesTee{Tee: consumers}
	for _, consumer := range consumers {
		if wanting, ok := consumer.(pipeline.FrameConsumer); ok {
			tee.wanting = append(tee.wanting, wanting)
		}
	}
	if tee.wanting == nil {
		return tee.Tee
	}
	return tee
}

func (t framesTee) Frames(x *decode.Exchange) {
	for _, consumer := range t.wanting {
		consumer.Frames(x)
	}
}

func (t framesTee) ZooKeeperFrames(x *decode.Exchange) {
	for _, consumer := range t.wanting {
		consumer.ZooKeeperFrames(x)
	}
}
